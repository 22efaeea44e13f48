"""One real site with its worker, a user of each role, and Chromium."""

import re
import shutil
from functools import cache

import pytest
import requests
from playwright.sync_api import Locator, expect, sync_playwright

from ml.sim2real.settings import VideoSettings
from ml.sim2real.video import render_video
from tests.frontend.browser import DESKTOP, PASSWORD, after_scripts_load, check_page, page_errors, record_errors
from tests.trocar.served import TIMEOUT_S, Served

TIMEOUT_MS = TIMEOUT_S * 1000
ACTIONS = (
    "check",
    "click",
    "dispatch_event",
    "fill",
    "focus",
    "hover",
    "press",
    "select_option",
    "set_input_files",
    "uncheck",
)
USERS = {  # each is added when a test first visits as them
    "ada": ("--team", "theatre", "--admin"),  # the first, and so an admin of the site too
    "max": ("--team", "theatre"),
    "vera": ("--team", "theatre", "--viewer"),
    "olga": ("--team", "elsewhere", "--admin"),
}


@pytest.fixture(scope="session", autouse=True)
def chromium():
    """Return Chromium's path. The headless shell is preferred: it has the same engine, at half the cost."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium") or pytest.skip("needs chromium on PATH")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Start the shared site. Its API helpers, such as `site.get("cases")`, act as the admin ada."""
    with Served(tmp_path_factory.mktemp("site")) as site:
        _add_user(site, "ada")
        site.token = site.run("user", "token", "ada", check=True).stdout.splitlines()[-1]
        site.http.headers["Authorization"] = f"Token {site.token}"
        yield site


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """Render an operation with a bleed from its third second."""
    return render_video(VideoSettings(seconds=8, width=448, height=252), tmp_path_factory.mktemp("film") / "film")


@pytest.fixture(scope="session")
def case(site, film):
    """Upload and analyse the rendered video. All tests share this case, so none may delete it."""
    created = site.upload("cases", "video", film, name="Rendered operation")
    site.succeeded(created["job"])
    return site.get(f"cases/{created['id']}")


@pytest.fixture(scope="module")  # Django's ORM refuses to work in the other tests while Playwright's event loop runs
def browser(chromium):
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def visit(browser, request, monkeypatch):
    """Yield a function that opens a page: logged in for `visit("max")`, anonymous for `visit(None)`.

    The test fails if a page logged an error or contacted another host, or if axe finds violations at the end.
    """
    pages = []
    for action in ACTIONS:
        monkeypatch.setattr(Locator, action, after_scripts_load(getattr(Locator, action)))

    def visit(name, site=None):
        site = site or request.getfixturevalue("site")
        context = browser.new_context(base_url=site.url, viewport=DESKTOP, locale="en-GB", reduced_motion="reduce")
        context.set_default_timeout(TIMEOUT_MS)
        if name:
            context.add_cookies([{"name": key, "value": value, "url": site.url} for key, value in _login(site, name)])
        pages.append(page := context.new_page())
        record_errors(page, site.url)
        return page

    yield visit
    try:
        for page in pages:
            assert not page_errors[page], "\n".join(page_errors[page])
            if not page.is_closed() and page.url.startswith("http"):
                check_page(page)
    finally:
        for page in pages:
            page.context.close()


@cache
def _add_user(site, name):
    site.run("user", "add", name, *USERS[name], input=f"{PASSWORD}\n" * 2, start_new_session=True, check=True)


def _login(site, name):
    _add_user(site, name)
    with requests.Session() as http:
        http.trust_env = False
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(f"{site.url}/login/").text)[1]
        form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert http.post(f"{site.url}/login/", form, allow_redirects=False).is_redirect, f"{name} could not log in"
        return http.cookies.items()
