"""Makes review.png, a screenshot of the review page with a synthetic video. Run `python -m docs.review_picture`."""

import re
import shutil
import subprocess
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.trocar.served import TROCAR, Served

SCREENSHOT = Path(__file__).with_name("review.png")
WINDOW, PASSWORD = {"width": 1360, "height": 820}, "only for this picture"
MAX_BYTES, TIMEOUT_MS = 400_000, 300_000


def take_screenshot(site: Served, video: Path) -> bytes:
    site.run("user", "add", "demo", "--team", "theatre", input=f"{PASSWORD}\n" * 2, start_new_session=True, check=True)
    site.http.headers["Authorization"] = f"Token {site.run('user', 'token', 'demo').stdout.splitlines()[-1]}"
    case = site.upload("cases", "video", video, name="Rendered operation")
    site.succeeded(case["job"])
    episode = max(site.get(f"cases/{case['id']}/episodes")["results"], key=lambda one: one["model"]["max_area_px"])
    site.post("reviews", json={"analysis": case["job"]["id"], "episode": episode["episode"]})
    site.post("comments", json={"case": case["id"], "episode": episode["episode"], "text": "Keep for teaching."})
    moment_s = 0.3 * episode["start_s"] + 0.7 * episode["end_s"]

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        ) as app,
    ):
        page = app.new_page(viewport=WINDOW, locale="en-GB")
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(f"{site.url}/login/")
        page.get_by_label("User name").fill("demo")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url(re.compile(r":\d+/$"))
        page.goto(f"{site.url}/cases/{case['id']}/#t={moment_s}")
        page.locator("details:visible", has_text="Figures").locator("summary").click()
        expect(page.locator("video")).to_be_visible(timeout=TIMEOUT_MS)
        page.wait_for_load_state("networkidle")
        return page.screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*TROCAR, "synth", "--video", "--seconds", "10", "--out", f"{scratch}/film"], check=True)
        with Served(Path(scratch)) as site:
            image = Image.open(BytesIO(take_screenshot(site, Path(scratch, "film/operation.mp4")))).convert("RGB")
    for step in range(1, 9):  # fewer levels compress better, and keep the colours, which a palette would not
        image.point(lambda level, step=step: min(255, round(level / step) * step)).save(SCREENSHOT, optimize=True)
        if SCREENSHOT.stat().st_size < MAX_BYTES:
            break


if __name__ == "__main__":
    main()
