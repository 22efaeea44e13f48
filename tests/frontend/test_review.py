"""The review page, against a real site and worker."""

import re

import av
import pytest
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page, expect_toast
from tests.ml.segment.toy_model import toy_model
from tests.trocar.served import until
from tests.webapp.material import recording

SECONDS, RATE = 12, 10


@pytest.fixture(scope="module")
def model(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    toy_model(folder / "rule").write_zip(folder / "rule.zip")
    return site.upload("models", "bundle", folder / "rule.zip")["id"]


@pytest.fixture(scope="module")
def analyse(site, model, tmp_path_factory):
    """Return a function that uploads a case with one bleed from its fourth second, which the toy model finds."""
    video = recording(tmp_path_factory.mktemp("bleed") / "bleed.mp4", SECONDS, RATE, bleeds_from=4)
    return lambda **options: site.upload("cases", "video", video, model=model, **options)


@pytest.fixture(scope="module")
def address(site, analyse):
    made = analyse(name="<b>Case</b> 12")
    site.succeeded(made["job"])
    return f"/cases/{made['id']}/"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_showing(page, file, moment=None, within=0.05):
    video = page.locator("video:visible")
    expect(video).to_have_attribute("src", re.compile(file))
    if moment is not None:
        until(
            lambda: video.evaluate("video => video.seeking || video.currentTime") == pytest.approx(moment, abs=within)
        )


def point(page, share, down=45):
    box = page.get_by_role("slider", name="Timeline").bounding_box()
    return box["x"] + share * box["width"], box["y"] + down


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def test_watching(visit, address):
    page = visit("max")
    page.goto(f"{address}#t=2.5")
    now, press = page.locator("#now"), page.keyboard.press
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Case</b> 12")
    expect(page.get_by_text("1 episode · 1 to review")).to_be_visible()
    expect_showing(page, "overlay.mp4", 2.5, 0.01)
    for key, moment in ((".", "0:02.6"), (",", "0:02.5"), ("ArrowRight", "0:07.5"), ("Home", "0:00.0"), ("n", "0:04")):
        press(key)
        expect(now).to_contain_text(moment)
    expect(page.get_by_role("button", name=re.compile("^Episode 1"))).to_have_attribute("aria-expanded", "true")
    expect(page.locator("#episodes .still img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_text("Figures, explained").click()
    expect(page.get_by_text("It is not a volume.")).to_be_visible()
    check_page(page, "review")

    page.mouse.click(*point(page, 0.5))
    expect_showing(page, "overlay.mp4", 6)
    press("+")  # now it shows 3 to 9 s, and the drag moves that by 1.5 s
    drag(page, point(page, 0.9), point(page, 0.65))
    page.mouse.click(*point(page, 0.5))
    expect_showing(page, "overlay.mp4", 7.5)
    press("l")
    assert float(page.evaluate("location.hash").removeprefix("#t=")) == pytest.approx(7.5, abs=0.05)
    page.get_by_role("link", name="Correct this frame").hover()
    expect(page.get_by_role("link", name="Correct this frame")).to_have_attribute("href", re.compile(r"time_s=7\.[45]"))

    press("o")
    expect_showing(page, "plain.mp4", 7.5)
    for key in "o> ":
        press(key)
    expect(now).to_have_text("0:12.0")
    expect(page.locator("video:visible")).to_have_js_property("playbackRate", 1.5)
    expect_showing(page, "overlay.mp4")
    press("?")
    expect(page.get_by_role("dialog")).to_contain_text("One frame back or forward")
    check_page(page, "review-keys")


def test_two_people_review_and_a_viewer_reads(visit, address):
    page, other, viewer = visit("max"), visit("ada"), visit("vera")
    other.clock.install()
    other.clock.pause_at(2**32)  # otherwise polling would fetch the other user's verdict
    for one in (page, other):
        one.goto(address)
        one.get_by_role("button", name=re.compile("^Episode 1")).dispatch_event("click")
    button(page, "Reject").click()
    expect(page.get_by_text("Rejected by max")).to_be_visible()
    other.get_by_label("Add a comment").fill("<i>Cystic</i> artery")
    with allow_failed_requests(other, 409):
        other.keyboard.press("Tab")
        other.keyboard.press("c")
        expect(other.get_by_role("alert")).to_contain_text("max has reviewed this episode meanwhile")
    expect(other.get_by_text("Rejected by max")).to_be_visible()
    other.clock.resume()
    other.get_by_label("Add a comment").press("Enter")
    expect(other.locator("#episodes .comment p")).to_have_text("<i>Cystic</i> artery")
    other.close()

    button(page, "Confirm").click()
    expect(page.get_by_text("Confirmed by max")).to_be_visible()
    button(page, "Trim").click()
    page.get_by_label("From", exact=True).fill("soon")
    button(page, "Save times").click()
    expect(page.get_by_role("alert")).to_contain_text("minutes and seconds")
    page.get_by_label("From", exact=True).fill("0:04,5")
    page.get_by_label("From", exact=True).blur()
    handle = page.locator(".band [data-end=end_s]").bounding_box()
    drag(page, (handle["x"] + 12, handle["y"] + 20), point(page, 6.05 / SECONDS))
    check_page(page, "review-trim")
    button(page, "Save times").click()
    expect(page.locator("#episodes .head")).to_contain_text(re.compile(r"0:04\.5\s–\s0:06\.0"))
    expect(page.get_by_text("The model's times are")).to_be_visible()

    button(page, "Clip").click()
    page.get_by_label("To", exact=True).fill("8")
    with page.expect_download() as download:
        button(page, "Export clip").click()
    with av.open(str(download.value.path())) as clip:
        assert clip.streams.video[0].frames == 8 * RATE
    expect(page.locator("#clips a[href]")).to_have_text("0:00 – 0:08")

    page.get_by_role("tab", name="Blood in view").click()
    page.get_by_role("button", name=re.compile("^Add 0:0")).click()
    page.locator("#time-range").get_by_role("button", name="Add episode").click()
    expect(page.get_by_text("Added by max")).to_be_visible()
    page.locator(".finding:has([aria-expanded=true]) summary").click()
    expect(page.locator(".figures:visible")).to_contain_text("18 %")

    viewer.goto(f"{address}#t=4.52")
    expect(viewer.get_by_text("2 episodes · all reviewed")).to_be_visible()
    expect(viewer.get_by_text("Figures, explained").locator("visible=true")).to_have_count(1)
    viewer.keyboard.press("r")  # which the server would refuse, with an error in the console
    expect(viewer.locator("textarea, #time-range, [data-url], .body button.small")).to_have_count(0)


def test_double_clicks_and_ones_own_changes_undo_nothing(site, visit, analyse):
    made = analyse(tags="old")
    site.succeeded(made["job"])
    page, other = visit("max"), visit("ada")
    for one in (page, other):
        one.goto(f"/cases/{made['id']}/")
        button(one, "Review next").click()

    def saved(count):
        until(lambda: site.get(f"cases/{made['id']}/episodes")["results"][0]["review"]["version"] >= count)
        review = site.get(f"cases/{made['id']}/episodes")["results"][0]["review"]
        return review["version"], review["verdict"], review["end_s"]

    button(page, "Confirm").click()
    expect(page.get_by_text("Confirmed by max")).to_be_visible()
    button(page, "Confirm").dispatch_event("click", {"detail": 2})  # the second click, once the first is saved
    button(page, "Trim").click()
    button(page, "Reject").dblclick()
    page.get_by_label("To", exact=True).fill("6")
    button(page, "Save times").click()
    expect(page.locator("#time-range")).to_be_hidden()
    assert saved(3) == (3, "rejected", 6)
    page.keyboard.press("c")
    expect_toast(page, "is now confirmed")

    for one in (page, other):
        one.keyboard.press("Home")
        one.keyboard.press("a")
        one.get_by_label("To", exact=True).fill("2")
    page.locator("#time-range").get_by_role("button", name="Add episode").click()
    expect(page.get_by_text("Added by max")).to_be_visible()
    with allow_failed_requests(other, 409):
        other.locator("#time-range").get_by_role("button", name="Add episode").click()
        expect(other.get_by_role("dialog")).to_contain_text("max has already marked episode A1")
    button(other, "Add anyway").click()
    expect(other.get_by_role("button", name=re.compile("^Episode A2"))).to_be_visible()

    site.http.patch(f"{site.url}/api/v1/cases/{made['id']}/", json={"add_tags": ["newer"]}).raise_for_status()
    page.get_by_label("More for this case").click()
    button(page, "Rename or tag").click()
    page.get_by_label("Name", exact=True).fill("Renamed")
    page.get_by_label("Tags").fill("mine")
    button(page, "Save").click()
    expect(page.locator("#title .badge")).to_have_text(["mine", "newer"])


def test_a_comment_has_the_time_at_which_it_was_begun(site, visit, address):
    page = visit("max")
    page.goto(f"{address}#t=2")
    expect_showing(page, "overlay.mp4", 2)
    page.get_by_role("tab", name="Comments").click()
    page.get_by_label("Comment on this moment").click()
    page.locator("video:visible").evaluate("video => video.play()")
    page.keyboard.type("Smoke")
    expect(page.locator("#now")).not_to_contain_text(re.compile("0:0[23]"))
    page.keyboard.press("Enter")
    expect(page.locator("#comments .comment", has_text="Smoke").locator(".badge")).to_have_text("0:02")


def test_likely_episodes_lead_the_list_and_the_queue(visit, address):
    def with_possible_ones(route):
        answer = route.fetch().json()
        found = next(entry for entry in answer["results"] if entry["model"]) | {"review": None, "verdict": "unreviewed"}
        answer["results"] = [
            found
            | {"label": str(n), "episode": n, "start_s": 2 * n, "end_s": 2 * n + 1}
            | {"likely": score >= 0.5, "counts": score >= 0.5, "model": found["model"] | {"score": score}}
            for n, score in enumerate((0.2, 0.6, 0.4, 0.9), 1)
        ]
        route.fulfill(json=answer)

    page = visit("max")
    page.route("**/episodes/?*", with_possible_ones)
    page.goto(address)
    order = ["Likely", "Episode 4", "Episode 2", "Possible", "Episode 3", "Episode 1"]
    expect(page.locator("#episodes .group, #episodes .head strong")).to_have_text(order)
    expect(page.locator("#episode-counts")).to_have_text("2 episodes · 2 possible · 4 to review")
    for label in "4231":
        page.keyboard.press("q")
        expect(page.locator("#episodes [aria-expanded=true]")).to_contain_text(f"Episode {label}")
    check_page(page, "review-ranked")


def test_a_case_with_no_episode_leads_to_its_sighting(site, visit, model, tmp_path):
    made = site.upload("cases", "video", recording(tmp_path / "pool.mp4", 3, RATE, bleeds_from=-3), model=model)
    site.succeeded(made["job"])
    page = visit("max")
    page.goto(f"/cases/{made['id']}/#t=2")
    expect_showing(page, "overlay.mp4", 2)
    expect(page.locator("#analysis")).to_contain_text(re.compile(r"\(version \d+\)"))
    button(page, "Look at the blood in view").click()
    expect(page.locator("#sightings .sighting")).to_be_visible()
    expect_showing(page, "overlay.mp4", 0)


def test_a_quick_look_has_kept_frames_until_it_has_a_copy(site, visit, analyse):
    page = visit("max")
    page.goto(f"/cases/{analyse(quick=True)['id']}/#t=6")
    expect(page.get_by_text("This is a quick look.")).to_be_visible()  # the page has reloaded with the results
    expect(page.locator("#stills img")).to_be_visible()
    check_page(page, "review-quick")
    button(page, "Make a playable copy").click()
    expect_showing(page, "plain.mp4", 6, 0.01)

    site.freeze(ahead := analyse(quick=True)["job"])  # or the new analysis might end before its page has loaded
    try:
        button(page, "Analyse in full").click()
        expect(page.get_by_role("heading", name="Waiting for its turn")).to_be_visible()
    finally:
        site.post(f"jobs/{ahead['id']}/cancel")
    page.get_by_role("link", name="Show it").click()
    expect_showing(page, "overlay.mp4")
