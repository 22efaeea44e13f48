"""The site's settings, isolated from any real site that the environment points to."""

import os
import tempfile
from unittest.mock import patch

from tests import services

_data = tempfile.TemporaryDirectory(prefix="trocar-tests-")
for _name in list(os.environ):
    if _name.startswith(("DATABASE_URL", "REDIS_URL", "TROCAR_")) and _name not in (
        services.VARIABLE,
        "TROCAR_FOOTAGE",
        "TROCAR_FUZZ",
        "TROCAR_SHOTS",
    ):
        del os.environ[_name]
os.environ["TROCAR_DATA"] = _data.name

with patch.dict(os.environ, services.variables()):  # only for this process; tests start sites with their own
    from webapp.settings import *  # noqa: F403

if services.variables():
    DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}"}  # noqa: F405
REQUESTS_A_MINUTE = 0  # its occasional query would upset the tests that count them
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
