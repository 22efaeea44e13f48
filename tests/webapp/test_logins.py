"""The lockout, and the site behind a TLS proxy."""

import os
import subprocess
import sys
from ipaddress import ip_network

import pytest

from tests.webapp.fixtures import PASSWORD
from webapp.audit.models import Entry

PROXY = "10.0.0.2"
BEHIND_TLS = """
import django
from django.core.management import call_command
from django.test import Client

django.setup()
call_command("check", deploy=True, fail_level="DEBUG")
plain, secure = (
    Client(HTTP_HOST="trocar.example.org").get("/nowhere", headers={"X-Forwarded-Proto": scheme})
    for scheme in ("http", "https")
)
print(plain.status_code, plain["Location"], secure.status_code, "Strict-Transport-Security" in secure)
print(Client(HTTP_HOST="127.0.0.1").get("/healthz").status_code)
"""


@pytest.fixture
def log_in(client):
    def log_in(name, password, address="127.0.0.1", forwarded=""):
        form = {"username": name, "password": password}
        return client.post("/login/", form, REMOTE_ADDR=address, HTTP_X_FORWARDED_FOR=forwarded)

    return log_in


def test_guessing_locks_out_that_user_at_that_address(log_in, admin, member):
    assert [log_in("ada", "guess").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    locked = log_in("ada", PASSWORD)
    assert (locked.status_code, locked["Retry-After"]) == (429, "900")
    assert log_in("max", PASSWORD).status_code == log_in("ada", PASSWORD, "127.0.0.2").status_code == 302


@pytest.mark.parametrize("caller", ["192.0.2.7", PROXY])
def test_a_forged_address_does_not_escape_the_lockout(log_in, admin, settings, caller):
    settings.TRUSTED_PROXIES = [ip_network(PROXY)]
    added_by_proxy = ", 192.0.2.7" if caller == PROXY else ""
    for n in range(5):
        log_in("ada", "guess", caller, f"198.51.100.{n}{added_by_proxy}")
    assert log_in("ada", PASSWORD, caller, f"198.51.100.9{added_by_proxy}").status_code == 429
    assert log_in("ada", PASSWORD, PROXY, "192.0.2.8").status_code == 302


@pytest.mark.parametrize(
    ("caller", "forwarded", "seen"),
    [
        (PROXY, "192.0.2.1, 192.0.2.7, 10.0.0.3", "192.0.2.7"),
        (f"::ffff:{PROXY}", "192.0.2.7:4711", "192.0.2.7"),
        (PROXY, "[2001:db8::7]:4711", "2001:db8::7"),
        (PROXY, "192.0.2.7, unknown", PROXY),
        (PROXY, "", PROXY),
        ("192.0.2.9", "192.0.2.7", "192.0.2.9"),
    ],
)
def test_the_address_is_the_last_that_a_trusted_proxy_saw(log_in, admin, settings, caller, forwarded, seen):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/24")]
    log_in("ada", PASSWORD, caller, forwarded)
    assert Entry.objects.get().address == seen


def test_the_deployment_check_is_clean_behind_a_tls_proxy(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TROCAR_")} | {
        "DJANGO_SETTINGS_MODULE": "webapp.settings",
        "DATABASE_URL": "",
        "TROCAR_DATA": str(tmp_path),
        "TROCAR_URL": "https://trocar.example.org",
    }
    ran = subprocess.run([sys.executable, "-c", BEHIND_TLS], env=environment, capture_output=True, text=True)
    assert ran.stdout.splitlines() == [
        "System check identified no issues (0 silenced).",
        "301 https://trocar.example.org/nowhere 404 True",
        "200",
    ], ran.stderr
