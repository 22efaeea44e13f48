"""One real site with its worker, a user of each role, and Chromium."""

import re
import shutil
from functools import cache

import pytest
import requests
from playwright.sync_api import Locator, expect, sync_playwright

from ml.sim2real.settings import VideoSettings
from ml.sim2real.video import render_video
from tests.frontend.browser import DESKTOP, PASSWORD, complaints, inspect, listen, once_drawn
from tests.trocar.served import TIMEOUT_S, Served

PATIENCE_MS = TIMEOUT_S * 1000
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
    """The headless shell is the same engine without the browser around it, at half the cost."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium") or pytest.skip("needs chromium on PATH")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Its own requests, such as `site.get("cases")`, are ada's."""
    with Served(tmp_path_factory.mktemp("site")) as site:
        _add(site, "ada")
        site.token = site.run("user", "token", "ada", check=True).stdout.splitlines()[-1]
        site.http.headers["Authorization"] = f"Token {site.token}"
        yield site


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """A rendered operation, with a bleed from its third second."""
    return render_video(VideoSettings(seconds=8, width=448, height=252), tmp_path_factory.mktemp("film") / "film")


@pytest.fixture(scope="session")
def case(site, film):
    """The film, analysed. All tests share it, so none may delete it."""
    made = site.upload("cases", "video", film, name="Rendered operation")
    site.succeeded(made["job"])
    return site.get(f"cases/{made['id']}")


@pytest.fixture(scope="module")  # Django's ORM refuses to work in the other tests while Playwright's event loop runs
def browser(chromium):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def visit(browser, request, monkeypatch):
    """`visit("max")` gives a page that is logged in, `visit(None)` one that is not; on the shared site unless told.

    The test fails if a page logged an error or asked another host, or if axe objects to what it shows at the end.
    """
    pages = []
    for action in ACTIONS:
        monkeypatch.setattr(Locator, action, once_drawn(getattr(Locator, action)))

    def visit(name, site=None):
        site = site or request.getfixturevalue("site")
        context = browser.new_context(base_url=site.url, viewport=DESKTOP, locale="en-GB", reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        if name:
            context.add_cookies([{"name": key, "value": value, "url": site.url} for key, value in _login(site, name)])
        pages.append(page := context.new_page())
        listen(page, site.url)
        return page

    yield visit
    try:
        for page in pages:
            assert not complaints[page], "\n".join(complaints[page])
            if not page.is_closed() and page.url.startswith("http"):
                inspect(page)
    finally:
        for page in pages:
            page.context.close()


@cache
def _add(site, name):
    site.run("user", "add", name, *USERS[name], input=f"{PASSWORD}\n" * 2, start_new_session=True, check=True)


def _login(site, name):
    _add(site, name)
    with requests.Session() as http:
        http.trust_env = False
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', http.get(f"{site.url}/login/").text)[1]
        form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert http.post(f"{site.url}/login/", form, allow_redirects=False).is_redirect, f"{name} could not log in"
        return http.cookies.items()
