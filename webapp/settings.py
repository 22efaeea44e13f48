"""One set of settings for a laptop and for a cluster. docs/deployment.md lists the environment variables."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import environ
from platformdirs import user_data_dir

import frontend
from webapp.datafolder import private, secret_key

env = environ.Env()

# The data folder may be one that others can read, so all state lies in private folders within it.
DATA_DIR = private(Path(env.str("TROCAR_DATA", "") or user_data_dir("trocar", appauthor=False)).expanduser().resolve())
STATE_DIR = private(DATA_DIR / "state")
S3_URL = env.str("TROCAR_S3_URL", "")
S3_ENDPOINT, S3_REGION = env.str("TROCAR_S3_ENDPOINT", ""), env.str("TROCAR_S3_REGION", "") or "us-east-1"
S3_KEY_ID = env.str("TROCAR_S3_KEY_ID", "")
S3_SECRET = os.environ.get("TROCAR_S3_SECRET", "")  # `env` takes a leading $ for the name of another variable
S3_MACHINE_ROLE = env.bool("TROCAR_S3_MACHINE_ROLE", False)
FILES_DIR = private(DATA_DIR / ("copies" if S3_URL else "files"))  # copies are thrown away, so never among originals
FILE_UPLOAD_TEMP_DIR = private(FILES_DIR / "incoming")  # on the same disk, so that keeping an upload is a rename
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.TemporaryFileUploadHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = 500  # each is held open until the last has come

SECRET_KEY = os.environ.get("TROCAR_SECRET_KEY") or secret_key(STATE_DIR)
DEBUG = env.bool("TROCAR_DEBUG", False)

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db()}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": STATE_DIR / "trocar.sqlite3",
            "OPTIONS": {"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "IMMEDIATE", "timeout": 30},
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

SILENCE = timedelta(seconds=env.float("TROCAR_SILENCE_S", 60))  # after which a worker is presumed dead
CELERY_BROKER_URL = env.str("REDIS_URL", "") or f"sqla+sqlite:///{STATE_DIR / 'broker.sqlite3'}"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker outwaits any outage
CELERY_TASK_PUBLISH_RETRY = False  # a request does not: the sweeper sends lost messages again
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("TROCAR_HOSTS", default=[])]
if PUBLIC_URL := env.str("TROCAR_URL", "").rstrip("/"):
    public = urlsplit(PUBLIC_URL)
    ALLOWED_HOSTS.append(public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "knox",
    "rest_framework",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "webapp.accounts",
    "webapp.audit",
    "webapp.cases",
    "webapp.datasets",
    "webapp.jobs",
    "webapp.registry",
    "webapp.synthetic",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.middleware.keep_private",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "webapp.middleware.check_bodies",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "webapp.audit.trail.keep_trail",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
APPEND_SLASH = False  # the redirect would turn a POST into a GET
ROOT_URLCONF = "webapp.urls"
WSGI_APPLICATION = "webapp.wsgi.application"

FRONTEND_DIR = Path(frontend.__file__).parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND_DIR / "templates"],
        "OPTIONS": {
            "context_processors": ["django.contrib.auth.context_processors.auth"],
            "builtins": ["webapp.filters"],
        },
    }
]
STATIC_URL = "static/"
STATICFILES_DIRS = [FRONTEND_DIR / "static"]
STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder"]
WHITENOISE_USE_FINDERS = True  # no collectstatic step
USE_I18N = False
TIME_ZONE = "UTC"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "cases"
SESSION_COOKIE_AGE = 12 * 3600  # a shift
SESSION_COOKIE_NAME = "trocar_session"  # all ports of a host share their cookies
CSRF_COOKIE_NAME = "trocar_csrf"

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # so that nobody can lock out a colleague
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

REST_KNOX = {"TOKEN_TTL": timedelta(days=90), "AUTO_REFRESH": True, "MIN_REFRESH_INTERVAL": 24 * 3600}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "knox.auth.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["webapp.accounts.permissions.MembersWrite"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "webapp.paging.Paging",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "webapp.errors.as_response",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Trocar",
    "DESCRIPTION": "Finds instruments and bleeding in surgical recordings. Not a medical device.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",  # the JSON Schema that pydantic writes
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}, "workers": {"level": "INFO"}, "ml": {"level": "INFO"}},
}
