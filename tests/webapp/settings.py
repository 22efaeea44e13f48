"""The site's own settings, kept away from any real site that the environment names."""

import os
import tempfile

_data = tempfile.TemporaryDirectory(prefix="trocar-tests-")
for _name in ("DATABASE_URL", "REDIS_URL", "TROCAR_URL", "TROCAR_HOSTS", "TROCAR_DEBUG"):
    os.environ.pop(_name, None)
os.environ["TROCAR_DATA"] = _data.name

from webapp.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
