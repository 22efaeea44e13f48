"""One set of settings for a laptop and for a cluster. docs/deployment.md lists the environment variables."""

import os
import secrets
import tempfile
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

import drf_spectacular_sidecar as sidecar
import environ
from filelock import FileLock
from platformdirs import user_data_dir

import frontend

env = environ.Env()


def _private_folder(folder: Path) -> Path:
    """Create a folder that only its owner can enter, and return it. An existing folder keeps its permissions."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _load_secret_key(folder: Path) -> str:
    """Return the site's secret key, and create it on first use."""
    path = folder / "secret-key"
    if not path.exists():  # the lock cannot be taken on a read-only disk
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:  # has mode 0600
                    draft.write(secrets.token_urlsafe(50))
                Path(draft.name).replace(path)
    return path.read_text().strip()


# The data folder may be readable by others, so all state is in private subfolders.
_data = env.str("TROCAR_DATA", "") or user_data_dir("trocar", appauthor=False)
DATA_DIR = _private_folder(Path(_data).expanduser().resolve())
STATE_DIR = _private_folder(DATA_DIR / "state")
S3_URL = env.str("TROCAR_S3_URL", "")
S3_ENDPOINT, S3_REGION = env.str("TROCAR_S3_ENDPOINT", ""), env.str("TROCAR_S3_REGION", "") or "us-east-1"
S3_KEY_ID = env.str("TROCAR_S3_KEY_ID", "")
S3_SECRET = os.environ.get("TROCAR_S3_SECRET", "")  # `env` would read a leading $ as a reference to a variable
S3_MACHINE_ROLE = env.bool("TROCAR_S3_MACHINE_ROLE", False)
FILES_DIR = _private_folder(DATA_DIR / ("copies" if S3_URL else "files"))  # keeps the cache apart from originals
FILE_UPLOAD_TEMP_DIR = FILES_DIR / "incoming"  # on the same disk, so that storing an upload is a rename
if os.access(FILES_DIR, os.W_OK):  # a read-only copy of the folder may lack it, and can still be backed up
    _private_folder(FILE_UPLOAD_TEMP_DIR)
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.TemporaryFileUploadHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = 500  # each file stays open until the last one has arrived

SECRET_KEY = os.environ.get("TROCAR_SECRET_KEY") or _load_secret_key(STATE_DIR)
DEBUG = env.bool("TROCAR_DEBUG", False)

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db()}
    if "postgresql" in DATABASES["default"]["ENGINE"]:  # by default libpq waits minutes for a server that is gone
        DATABASES["default"]["OPTIONS"] = {"connect_timeout": 10, "keepalives_idle": 30} | env.db().get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": STATE_DIR / "trocar.sqlite3",
            "OPTIONS": {
                # Without secure_delete, most builds leave a deleted case's name and thumbnail in the file.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

SILENCE = timedelta(seconds=env.float("TROCAR_SILENCE_S", 60))  # a worker silent this long is presumed dead
CELERY_BROKER_URL = env.str("REDIS_URL", "") or f"sqla+sqlite:///{STATE_DIR / 'broker.sqlite3'}"
if CELERY_BROKER_URL.startswith("redis"):  # by default an upload would wait for ever on a Redis that hangs
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "visibility_timeout": SILENCE.total_seconds(),
    }

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("TROCAR_HOSTS", default=[])]
if PUBLIC_URL := env.str("TROCAR_URL", "").rstrip("/"):
    public = urlsplit(PUBLIC_URL)
    ALLOWED_HOSTS.append(public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = True, public.netloc, ["^healthz$"]
        SECURE_HSTS_SECONDS = 180 * 24 * 3600  # too short for browsers' preload list, which is hard to leave
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
TRUSTED_PROXIES = [ip_network(proxy.strip(), strict=False) for proxy in env.list("TROCAR_PROXIES", default=[])]
REQUESTS_A_MINUTE = int(env.str("TROCAR_RATE_LIMIT", "") or 6000)  # API requests per user; 0 is no limit
CLIENT_TIMEOUT_S = float(env.str("TROCAR_CLIENT_TIMEOUT_S", "") or 60)  # for an upload or a download that stalls
LOGINS_A_MINUTE = 100  # from one address, which may be a whole hospital's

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
    # When a case is deleted, the apps' receivers run and take their locks in this order.
    "webapp.accounts",
    "webapp.audit",
    "webapp.jobs",
    "webapp.tus",
    "webapp.cases",
    "webapp.datasets",
    "webapp.reviews",
    "webapp.corrections",
    "webapp.registry",
    "webapp.synthetic",
    "webapp.analyses",
    "webapp.redactions",
    "webapp.training",
    "webapp.ops",
]
MIDDLEWARE = [
    "webapp.core.middleware.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.core.middleware.PrivacyMiddleware",
    "webapp.ops.reserve.release_when_full",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "webapp.core.middleware.RequestCheckMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "webapp.core.queries.QueryMiddleware",
    "webapp.audit.writer.AuditMiddleware",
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
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.template.context_processors.request",
            ],
            "builtins": ["webapp.core.template_filters"],
        },
    }
]
STATIC_URL = "static/"
STATICFILES_DIRS = [
    FRONTEND_DIR / "static",
    ("vendor/swagger-ui", Path(sidecar.__file__).parent / "static/drf_spectacular_sidecar/swagger-ui-dist"),
]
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
CSRF_COOKIE_NAME = "trocar_csrf"  # api.js reads it

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # so that nobody can lock out a colleague
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "webapp.accounts.views.respond_locked_out"
AXES_USERNAME_CALLABLE = "webapp.accounts.views.get_lockout_name"
AXES_DISABLE_ACCESS_LOG = True  # the audit log has the logins

KNOX_TOKEN_MODEL = "knox.AuthToken"  # its default, but migrations look for the setting
REST_KNOX = {"TOKEN_TTL": timedelta(days=90), "AUTO_REFRESH": True}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "webapp.accounts.authentication.TokenAuthentication",
        "webapp.accounts.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["webapp.core.permissions.MembersWrite"],
    "DEFAULT_THROTTLE_CLASSES": ["webapp.accounts.throttling.Throttle"],
    "DEFAULT_PARSER_CLASSES": ["webapp.core.parsers.JsonParser"],
    "DEFAULT_METADATA_CLASS": None,  # the OpenAPI schema replaces OPTIONS metadata
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "webapp.core.pagination.Pagination",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "webapp.core.errors.handle_api_exception",
}
SPECTACULAR_SETTINGS = {
    "ENUM_NAME_OVERRIDES": {"KindEnum": "webapp.jobs.models.kinds", "RedactionKindEnum": ["text", "outside", "manual"]},
    "TITLE": "Trocar",
    "DESCRIPTION": "Finds instruments and bleeding in surgical recordings. Not a medical device.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",  # the JSON Schema that pydantic writes
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "POSTPROCESSING_HOOKS": ["drf_spectacular.hooks.postprocess_schema_enums", "webapp.core.schema.postprocess"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "webapp.core.logs.PrivateFormatter",
            "format": "{asctime} {levelname} {message}",
            "style": "{",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}, "workers": {"level": "INFO"}, "ml": {"level": "INFO"}},
}
