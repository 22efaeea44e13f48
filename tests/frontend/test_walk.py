"""A first visit in a real browser, from the printed link to a playing overlay."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import PATIENCE_S, Served, until
from tests.webapp.material import recording

CHROMIUM = shutil.which("chromium")
PASSWORD = "correct horse battery"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture
def page():
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        yield page


def upload(page, *files):
    page.get_by_label("Choose a recording").set_input_files(files)
    page.get_by_role("button", name="Upload and analyse").click()


def test_from_the_first_admin_to_a_playing_overlay(page, tmp_path):
    complaints, addresses = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: addresses.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    with Served(tmp_path) as site:
        page.goto(re.search(r"http\S+/setup/\S+", site.log.read_text())[0])
        page.get_by_label("User name").fill("ada")
        for field in page.get_by_label("Password").all():
            field.fill(PASSWORD)
        page.get_by_role("button", name="Create admin").click()
        page.get_by_role("button", name="Log out").click()
        page.get_by_label("User name").fill("ada")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_text("No cases yet")).to_be_visible()

        site.run("model", "add", toy_model(tmp_path / "toy").path, check=True)
        page.reload()
        page.get_by_label("Model").select_option(label="toy (version 2)")
        (tmp_path / "<b>notes.mp4").write_text("not a video")
        upload(page, tmp_path / "<b>notes.mp4")
        expect(page.get_by_role("alert")).to_contain_text("<b>notes.mp4: ")
        assert "400" in complaints.pop()

        upload(page, recording(tmp_path / "part10.mp4", 6, bleeds_from=1), recording(tmp_path / "part2.mp4", 3))
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".parts span")).to_have_text(["part2.mp4", "part10.mp4"])

        episode = page.locator("a[href^='#t=']").first
        start_s = float(episode.get_attribute("href").removeprefix("#t="))
        assert start_s == pytest.approx(4, abs=1)
        episode.click()
        video = page.locator("video")
        until(lambda: video.evaluate("video => video.currentTime") > start_s + 0.5)
        assert video.evaluate("video => video.played.start(0)") == pytest.approx(start_s, abs=0.1)
        assert video.evaluate("video => video.getVideoPlaybackQuality().totalVideoFrames") > 0
        with page.expect_download() as download:
            page.get_by_role("link", name="report.pdf").click()
        assert download.value.path().read_bytes().startswith(b"%PDF")

        page.get_by_role("button", name="Delete case").click()
        expect(page.get_by_text("No cases yet")).to_be_visible()
    assert not complaints
    assert all(address.startswith((site.url, "data:")) for address in addresses)
