"""Safe with no configuration. The environment variables are listed in docs/running.md."""

from pathlib import Path
from urllib.parse import urlsplit

import environ
from platformdirs import user_data_dir

from studyapp.settings.accounts import *  # noqa: F403
from studyapp.settings.accounts import ACCOUNT_APPS, ACCOUNT_MIDDLEWARE
from studyapp.settings.mail import mail_settings
from studyapp.settings.secret_key import secret_key

env = environ.Env()

DATA_DIR = Path(env.str("METAPHASE_DATA", "") or user_data_dir("metaphase")).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
SECRET_KEY = secret_key(DATA_DIR)
DEBUG = False

REDIS_URL = CELERY_BROKER_URL = env.str("REDIS_URL", "")
# CUDA does not survive a fork, so a worker runs its jobs in its own process, one at a time.
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "cpu"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# How long a silent worker keeps its job before another may take it.
JOB_LEASE_SECONDS = env.int("METAPHASE_JOB_LEASE", 60)
# How often a worker looks for mail that is due, and does the other upkeep.
UPKEEP_SECONDS = env.float("METAPHASE_UPKEEP", 60)

# The address at which readers reach this server, when that is not loopback.
PUBLIC_URL = env.str("METAPHASE_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_NAME = "metaphase_session"
CSRF_COOKIE_NAME = "metaphase_csrf"
CSRF_FAILURE_VIEW = "studyapp.pages.errors.csrf_failure"

# With no host, there is no mail.
EMAIL_HOST, EMAIL_BACKEND = "", "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 60
if env.str("EMAIL_URL", ""):
    vars().update(mail_settings(env.str("EMAIL_URL"), env.str("EMAIL_FROM", "")))

# A folder of images and slides from which researchers may pick, instead of uploading them.
SLIDES_DIR = (
    Path(env.str("METAPHASE_SLIDES")).expanduser().resolve()
    if env.str("METAPHASE_SLIDES", "")
    else None
)
# For one request with files. Slides come in parts that are smaller.
MAX_REQUEST_BYTES = 32 * 2**20

DATABASES = {
    "default": env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "metaphase.sqlite3"}
}
DATABASES["default"]["CONN_MAX_AGE"] = 600
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # With Django's defaults most concurrent writes fail, and a power cut can undo a commit.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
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
    "studyapp.pages.headers.private_by_default",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "studyapp.pages.outages.ExplainOutages",
    *ACCOUNT_MIDDLEWARE,
]
ROOT_URLCONF = "studyapp.urls"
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
            "builtins": ["django.templatetags.static", "studyapp.pages.filters"],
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
        "studyapp.api.authentication.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Metaphase",
    "DESCRIPTION": "A study's readers, readings, marks and events, as JSON pages or streamed CSV.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
