"""From a new site and a recorder's USB stick to a clip and a PDF, with the upload interrupted in three ways."""

import hashlib
import re
import shutil
import signal
from contextlib import closing

import av
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.frontend.browser import PASSWORD, allow_failed_requests, check_page
from tests.frontend.proxy import FlakyProxy
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import Served, until
from tests.webapp.material import recording

PADDING, STEP_BYTES = 2**25, 2**22  # bytes
CONNECTION_ERRORS = ("net::ERR_", 409)


@pytest.fixture
def stick(tmp_path, film):
    """Write five parts. The second and last bleed, and the first is large so that its upload takes a while."""
    (folder := tmp_path / "USB" / "CASE 7").mkdir(parents=True)
    with recording(folder / "ch1_video_8.mp4").open("ab") as first:
        first.write(b"\0\0\0\0free" + bytes(PADDING))
    shutil.copy(film, folder / "ch1_video_9.mp4")
    for number in (10, 11):
        recording(folder / f"ch1_video_{number}.mp4", number + 4, rate=4)  # long enough to separate the bleeds
    recording(folder / "ch1_video_12.mp4", 5, bleeds_from=1)
    (folder / "index.xml").write_text("<case/>")
    return folder.parent


@pytest.fixture
def new_site(tmp_path):
    with Served(tmp_path) as site:
        yield site


@pytest.fixture
def proxy(new_site):
    with closing(FlakyProxy(new_site)) as proxy:
        yield proxy


def test_the_surgeons_day(new_site, proxy, visit, stick, tmp_path):
    page = visit(None, proxy)
    page.goto(re.search(r"/setup/\S+", new_site.log.read_text())[0])
    page.get_by_label("User name").fill("ada")
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()
    expect(page.get_by_text("No cases yet")).to_be_visible()
    check_page(page, "cases-empty")
    new_site.run("model", "add", toy_model(tmp_path / "toy").path, check=True)

    upload(page, new_site, proxy, stick)
    [case] = page.request.get("/api/v1/cases/").json()["results"]
    files = [stick / "CASE 7" / f"ch1_video_{number}.mp4" for number in range(8, 13)]
    assert [part["sha256"] for part in case["parts"]] == [hashlib.sha256(f.read_bytes()).hexdigest() for f in files]
    assert (case["name"], case["tags"]) == ("Case <b>7</b>", ["chole"])

    confirmed = review(page)
    page.get_by_role("link", name="All cases").click()
    expect(page.get_by_role("row", name="Case <b>7</b>")).to_contain_text(
        re.compile(rf"{confirmed} episodes?\s+0:\d\d in all\s+Reviewed")
    )


def upload(page, site, proxy, stick):
    def received_bytes():
        return sum(upload["offset"] for upload in page.request.get("/api/v1/uploads/").json()["results"])

    def allow_bytes(count=STEP_BYTES):
        proxy.is_down, proxy.allowance = False, count
        until(lambda: proxy.allowance <= 0 or page.wait_for_timeout(1))

    page.get_by_role("link", name="New case").click()
    page.locator("#folder").set_input_files(stick)
    expect(page.locator("#parts .name")).to_have_text([f"ch1_video_{number}.mp4" for number in range(8, 13)])
    page.get_by_label("Name").fill("Case <b>7</b>")
    page.get_by_label("Tags").fill("Chole")
    page.get_by_label("Model").select_option(label="toy (version 2)")
    check_page(page, "upload-chosen")

    waiting = page.get_by_text("The upload will resume automatically.")
    with allow_failed_requests(page, *CONNECTION_ERRORS):
        page.get_by_role("button", name="Upload and analyse").click()
        allow_bytes()
        speed = page.locator("#sending").filter(has_text=re.compile(r"B/s · about .+ left"))
        until(lambda: speed.count() or allow_bytes(STEP_BYTES // 64))  # progress events are infrequent
        check_page(page, "upload-sending")
        proxy.cut()
        expect(waiting).to_be_visible()
        proxy.is_down = False
        until(lambda: received_bytes() > STEP_BYTES / 2)
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="Resume upload").click()
        allow_bytes()

        site.stop(signal.SIGKILL)
        expect(waiting).to_be_visible()
        site.__enter__()
        allow_bytes()

        page.once("dialog", lambda dialog: dialog.accept())  # "Leave site?"
        page.reload()
        expect(page.get_by_role("heading", name="Unfinished uploads")).to_be_visible()
        page.locator("#folder").set_input_files(stick)
        expect(page.locator("#parts li").first).to_contain_text("% sent")
        check_page(page, "upload-resumed")
        proxy.cut()
        proxy.is_down, proxy.allowance = False, None
        with page.expect_request(lambda request: request.method == "PATCH") as first:
            page.get_by_role("button", name="Resume upload").click()
        assert STEP_BYTES / 2 < int(first.value.headers["upload-offset"]) < PADDING
        expect(page.get_by_role("heading", name="Case <b>7</b>")).to_be_visible()


def review(page):
    """Visit each episode, reject the last and confirm the others. Return the number confirmed."""
    items = page.locator("#episodes .finding")
    expect(items.nth(1)).to_be_visible()
    episodes = page.request.get(f"/api/v1/cases/{page.url.split('/')[4]}/episodes/").json()["results"]
    video, timeline = page.locator("video").first, page.get_by_role("slider", name="Timeline")
    until(lambda: video.evaluate("video => video.readyState"))
    for item, episode in zip(items.all(), episodes, strict=True):
        middle_s, box = (episode["start_s"] + episode["end_s"]) / 2, timeline.bounding_box()
        lane = page.locator(".lanes").get_by_text("Episodes").bounding_box()
        x = middle_s / float(timeline.get_attribute("aria-valuemax")) * box["width"]
        timeline.click(position={"x": x, "y": lane["y"] + lane["height"] / 2 - box["y"]})
        until(lambda at=episode: at["start_s"] - 0.1 <= video.evaluate("video => video.currentTime") <= at["end_s"])
        verdict = "Reject" if episode is episodes[-1] else "Confirm"
        item.get_by_role("button", name=verdict, exact=True).click()
        expect(item.locator(".head")).to_contain_text(f"{verdict}ed")

    items.first.locator(".head").click()
    page.get_by_role("button", name="Play", exact=True).click()
    until(lambda: video.evaluate("video => video.currentTime") > episodes[0]["start_s"] + 0.5)
    assert video.evaluate("video => video.played.start(0)") == pytest.approx(episodes[0]["start_s"], abs=0.1)
    video.evaluate("video => video.pause()")  # otherwise playback would select the next episode
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    if items.first.locator(".head").get_attribute("aria-expanded") == "false":
        items.first.locator(".head").click()
    items.first.get_by_role("button", name="Clip").click()
    with page.expect_download() as clip:
        page.get_by_role("button", name="Export clip").click()
    with av.open(clip.value.path()) as file:
        asked = episodes[0]["clip"]
        assert file.duration / av.time_base == pytest.approx(asked["end_s"] - asked["start_s"], abs=0.5)
    with page.expect_download() as pdf:
        page.get_by_role("link", name="Summary PDF").click()
    [sheet] = PdfReader(pdf.value.path()).pages
    assert "Case <b>7</b>" in sheet.extract_text()
    return len(episodes) - 1
