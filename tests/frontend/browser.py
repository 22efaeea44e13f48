"""What every browser test holds a page to."""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

PASSWORD = "correct horse battery"
DESKTOP, TABLET = {"width": 1360, "height": 900}, {"width": 768, "height": 1024}
DRAWN = "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
NOTE_TOASTS = """new MutationObserver(() => {
    const said = document.querySelector("#toasts")?.textContent;
    if (said) document.documentElement.dataset.toast = said;
}).observe(document, { childList: true, subtree: true })"""

complaints = WeakKeyDictionary()  # of each page


def listen(page, site_url):
    """Notes each console error, uncaught error and request to another host."""
    noted = complaints[page] = []
    page.add_init_script(NOTE_TOASTS)
    own = (f"{site_url}/", "data:", "blob:")
    page.on("console", lambda said: said.type == "error" and noted.append(f"{said.text} ({said.location['url']})"))
    page.on("pageerror", lambda error: noted.append(error.stack or error.message))
    page.on("request", lambda request: request.url.startswith(own) or noted.append(f"A request to {request.url}"))


def expect_toast(page, words):
    """The latest one, even if it has gone before a slow test looks."""
    expect(page.locator("html")).to_have_attribute("data-toast", re.compile(re.escape(words)))


def once_drawn(action):
    """Pages are not drawn until their scripts have run. Playwright, unlike a user, can act on one before that."""

    def act(target, *args, **options):
        target.wait_for(state="attached")
        target.page.wait_for_load_state("domcontentloaded")
        return action(target, *args, **options)

    return act


@contextmanager
def refused(page, *causes):
    """Chromium logs every failed request as an error. In the block, those with such a status or net::ERR_ are meant."""
    noted, before = complaints[page], len(complaints[page])
    yield
    page.evaluate("0")  # takes in the messages that are on their way
    meant = [f"status of {cause}" if isinstance(cause, int) else cause for cause in causes]
    noted[before:] = [complaint for complaint in noted[before:] if not any(cause in complaint for cause in meant)]


def inspect(page, name=None):
    """Checks what is showing with axe, in light and dark, and that it fits a tablet. TROCAR_SHOTS keeps pictures."""
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.evaluate(DRAWN)  # scripts hear of the change only with the next frame
        _shoot(page, name, scheme)
        findings = page.evaluate(SERIOUS) and page.evaluate(SERIOUS)  # a live part may have been replaced under axe
        assert not findings, f"{page.url}, {scheme}:\n" + "\n".join(findings)
    size = page.viewport_size
    page.set_viewport_size(TABLET)
    page.evaluate(DRAWN)
    _shoot(page, name, "tablet")
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], f"{page.url} is too wide"
    page.set_viewport_size(size)
    page.evaluate(DRAWN)


def _shoot(page, name, look):
    if name and (folder := os.environ.get("TROCAR_SHOTS")):
        whole = not page.locator("dialog[open]").count()
        page.screenshot(path=Path(folder, f"{name}-{look}.png"), full_page=whole, caret="initial")
