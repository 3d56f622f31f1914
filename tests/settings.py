"""The product's settings, with a data folder that belongs to this test process alone."""

import atexit
import gc
import os
import shutil
import tempfile
from copy import deepcopy

from tests.waiting import free_port

for name in list(os.environ):
    if name.startswith(("METAPHASE_", "EMAIL_", "DATABASE_URL", "REDIS_URL")):
        del os.environ[name]
os.environ["METAPHASE_DATA"] = tempfile.mkdtemp(prefix="metaphase-test-")
atexit.register(shutil.rmtree, os.environ["METAPHASE_DATA"], ignore_errors=True)
# Test processes run side by side, and would fight over the cores.
os.environ["OMP_NUM_THREADS"] = "1"
# At Python's own 700, a quarter of the tests' time goes on searching for garbage.
gc.set_threshold(50_000)
# Only a power cut could tell, and a test study has 80 files to wait for.
os.fsync = lambda descriptor: None

if os.environ.get("TEST_DATABASE") == "postgresql":
    # tests/conftest.py starts this process's own server there, when a test first needs it.
    os.environ["DATABASE_URL"] = f"postgres://metaphase@127.0.0.1:{free_port()}/metaphase"

from studyapp.settings import *  # noqa: E402, F403
from studyapp.settings import DATABASES  # noqa: E402

# A copy, as tests/reading/test_concurrency.py checks the product's own.
DATABASES = deepcopy(DATABASES)
# Under its own name, so that threads and other processes meet it, and its real locking.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
if "DATABASE_URL" not in os.environ:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
# Or each test client would begin by listing every static file.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
