"""Safe with no configuration. The environment variables are listed in docs/operating.md."""

import re
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_dir

from studyapp.settings import address, stores, variables
from studyapp.settings.logs import logging_settings
from studyapp.settings.mail import mail_settings

variables.tidy()
variables.check_device()

from studyapp.settings.accounts import *  # noqa: E402, F403
from studyapp.settings.accounts import ACCOUNT_APPS, ACCOUNT_MIDDLEWARE  # noqa: E402

DATA_DIR = variables.folder("METAPHASE_DATA") or Path(user_data_dir("metaphase")).resolve()
SECRET_KEY = stores.open_data_folder(DATA_DIR)
DEBUG = False

REDIS_URL = CELERY_BROKER_URL = stores.redis_url(variables.text("REDIS_URL"))
if REDIS_URL.startswith("rediss://"):
    # Celery would accept any certificate.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
# A message only wakes the worker, which runs its jobs in processes of its own.
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "cpu"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# How long a silent worker keeps its job before another may take it.
JOB_LEASE_SECONDS = variables.seconds("METAPHASE_JOB_LEASE", 60)
# How often the scheduler looks for mail that is due, and does the other upkeep.
UPKEEP_SECONDS = variables.seconds("METAPHASE_UPKEEP", 60)

# The address at which readers reach this server, when that is not loopback.
PUBLIC_URL = address.public_url(
    variables.text("METAPHASE_URL"), plain_http=variables.switch("METAPHASE_PLAIN_HTTP")
)
TRUSTED_PROXY = address.trusted_proxy(variables.text("METAPHASE_PROXY"))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(re.sub(r"\.?(:\d+)?$", "", urlsplit(PUBLIC_URL).netloc))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_TLS = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS
SECURE_HSTS_SECONDS = 365 * 86_400 if BEHIND_TLS else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = BEHIND_TLS
SESSION_COOKIE_NAME = "metaphase_session"
CSRF_COOKIE_NAME = "metaphase_csrf"
CSRF_FAILURE_VIEW = "studyapp.studies.pages.errors.csrf_failure"

# With no host, there is no mail.
EMAIL_HOST, EMAIL_BACKEND = "", "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 60
if variables.text("EMAIL_URL"):
    vars().update(mail_settings(variables.text("EMAIL_URL"), variables.text("EMAIL_FROM")))

# A folder of images and slides from which researchers may pick, instead of uploading them.
SLIDES_DIR = variables.folder("METAPHASE_SLIDES")
# Copies of MIDOG++'s repository and images, for a server that cannot reach the authors' own.
MIDOGPP_REPOSITORY = variables.text("METAPHASE_MIDOGPP_REPOSITORY")
MIDOGPP_FILES = variables.text("METAPHASE_MIDOGPP_FILES")
# For one request with files. Slides come in parts that are smaller.
MAX_REQUEST_BYTES = 32 * 2**20

DATABASES = {"default": stores.database(variables.text("DATABASE_URL"), DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "studyapp",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    *ACCOUNT_APPS,
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "studyapp.studies.pages.request_log.log_requests",
    "studyapp.studies.pages.headers.private_by_default",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "studyapp.studies.pages.double_submit.FormsActOnce",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "studyapp.studies.pages.outages.ExplainOutages",
    "studyapp.studies.pages.form_addresses.explain_form_addresses",
    *ACCOUNT_MIDDLEWARE,
]
ROOT_URLCONF = "studyapp.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "studyapp.jobs.filters",
                "studyapp.studies.pages.filters",
            ],
        },
    }
]

# A checkout has static/ at its top; the wheel carries it inside the package.
_PACKAGE_DIR = Path(__file__).resolve().parents[1]
STATICFILES_DIRS = [] if (_PACKAGE_DIR / "static").is_dir() else [_PACKAGE_DIR.parent / "static"]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "studyapp.exports.api.authentication.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Metaphase",
    "DESCRIPTION": "Every table of a study's export as JSON pages or CSV, and its other files. "
    "A token that may write can also create a study and add readers.",
    # So that a file in a request is described as one.
    "COMPONENT_SPLIT_REQUEST": True,
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
}

LOGGING = logging_settings(at_terminal=sys.stderr.isatty())
