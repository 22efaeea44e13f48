"""Checks and helpers that all browser tests share."""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

PASSWORD = "correct horse battery"
DESKTOP, TABLET = {"width": 1360, "height": 900}, {"width": 768, "height": 1024}
NEXT_PAINT = "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"
SERIOUS_VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
RECORD_TOASTS = """new MutationObserver(() => {
    const said = document.querySelector("#toasts")?.textContent;
    if (said) document.documentElement.dataset.toast = said;
}).observe(document, { childList: true, subtree: true })"""

page_errors = WeakKeyDictionary()  # page -> messages


def record_errors(page, site_url):
    """Record the page's console errors, uncaught errors and requests to other hosts."""
    errors = page_errors[page] = []
    page.add_init_script(RECORD_TOASTS)
    own = (f"{site_url}/", "data:", "blob:")
    page.on(
        "console",
        lambda message: message.type == "error" and errors.append(f"{message.text} ({message.location['url']})"),
    )
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    page.on("request", lambda request: request.url.startswith(own) or errors.append(f"A request to {request.url}"))


def expect_toast(page, text):
    """Assert that the latest toast contains this text, even if it disappeared before a slow test could see it."""
    expect(page.locator("html")).to_have_attribute("data-toast", re.compile(re.escape(text)))


def after_scripts_load(action):
    """Wrap a locator action to wait for the page's scripts. Playwright, unlike a user, can act before they run."""

    def act(target, *args, **options):
        target.wait_for(state="attached")
        target.page.wait_for_load_state("domcontentloaded")
        return action(target, *args, **options)

    return act


@contextmanager
def allow_failed_requests(page, *causes):
    """Ignore failed requests with these statuses or net::ERR_ codes in the block. Chromium logs each as an error."""
    errors, before = page_errors[page], len(page_errors[page])
    yield
    page.evaluate("0")  # flushes pending console messages
    expected = [f"status of {cause}" if isinstance(cause, int) else cause for cause in causes]
    errors[before:] = [error for error in errors[before:] if not any(cause in error for cause in expected)]


def check_page(page, name=None):
    """Check the page with axe in both themes, and check that it fits a tablet. TROCAR_SHOTS saves screenshots."""
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.evaluate(NEXT_PAINT)  # scripts see the change only at the next frame
        _screenshot(page, name, scheme)
        findings = page.evaluate(SERIOUS_VIOLATIONS) and page.evaluate(
            SERIOUS_VIOLATIONS
        )  # a live part may have been replaced while axe ran
        assert not findings, f"{page.url}, {scheme}:\n" + "\n".join(findings)
    size = page.viewport_size
    page.set_viewport_size(TABLET)
    page.evaluate(NEXT_PAINT)
    _screenshot(page, name, "tablet")
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], f"{page.url} is too wide"
    page.set_viewport_size(size)
    page.evaluate(NEXT_PAINT)


def _screenshot(page, name, variant):
    if name and (folder := os.environ.get("TROCAR_SHOTS")):
        whole = not page.locator("dialog[open]").count()
        page.screenshot(path=Path(folder, f"{name}-{variant}.png"), full_page=whole, caret="initial")
