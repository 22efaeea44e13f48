"""Hiding and restoring areas on the review page."""

import pytest
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page
from tests.frontend.test_review import analyse, button, expect_showing, model  # noqa: F401
from tests.webapp.material import HEIGHT, WIDTH

PIXEL = """(video, [x, y]) => {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    return [...canvas.getImageData(x, y, 1, 1).data.slice(0, 3)];
}"""


def on_screen(page, x, y):
    """Return the screen position of a pixel of the recording, whose video is scaled and centred."""
    place = page.locator("video:visible").bounding_box()
    zoom = min(place["width"] / WIDTH, place["height"] / HEIGHT)
    return (
        place["x"] + place["width"] / 2 + (x - WIDTH / 2) * zoom,
        place["y"] + place["height"] / 2 + (y - HEIGHT / 2) * zoom,
    )


def choose(page, option):
    page.locator("#hide-menu summary").click()
    button(page, option).click()


def apply(page):
    """Apply the changes. The deleted video may still be requested until the page reloads."""
    with allow_failed_requests(page, 404, 409), page.expect_event("load"):
        page.get_by_role("dialog").get_by_role("button", name="Apply").click()
    expect(page.locator("#redrawing")).to_be_hidden()
    expect_showing(page, "overlay.mp4")


def test_a_box_is_drawn_and_a_time_range_is_blurred_and_restored(visit, site, analyse):  # noqa: F811
    case = analyse()
    site.succeeded(case["job"])
    page = visit("max")
    page.goto(f"/cases/{case['id']}/#t=1")
    expect_showing(page, "overlay.mp4")

    choose(page, "An area of the picture")
    page.mouse.move(*on_screen(page, 120, 150))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 40, 110), steps=3)
    page.mouse.up()
    page.keyboard.press("Shift+ArrowRight")
    check_page(page, "hide-area")
    button(page, "Hide area").click()
    button(page, "Not yet").click()
    expect(page.locator("#unapplied")).to_contain_text("1 change is not applied yet")

    choose(page, "The whole picture for a time")
    for field, time in (("#start", "8"), ("#end", "9.5")):
        page.locator(field).fill(time)
        page.locator(field).press("Tab")
    button(page, "Blur").click()
    check_page(page, "hide-question")
    apply(page)

    box, blur = site.get(f"cases/{case['id']}/redactions")["redactions"]
    assert box["box"] == pytest.approx({"left": 40, "top": 110, "width": 86, "height": 40}, abs=1)
    assert [(each["start_s"], each["end_s"]) for each in (box, blur)] == [(0, 12), (8, 9.5)] and not blur["box"]
    assert page.locator("video:visible").evaluate(PIXEL, [60, 130]) == pytest.approx([64] * 3, abs=6)
    expect(page.locator("#hidden-lane span")).to_have_count(2)
    check_page(page, "hidden")

    page.get_by_role("button", name="Restore: Blurred by hand").click()
    apply(page)
    expect(page.locator("#redactions li")).to_have_count(1)
    assert site.get(f"cases/{case['id']}/redactions")["redactions"] == [box]

    viewer = visit("vera")
    viewer.goto(f"/cases/{case['id']}/")
    expect(viewer.locator("#redactions li")).to_contain_text("Area hidden by hand")
    expect(viewer.locator("#hide-menu, #redactions [aria-label^=Restore]")).to_have_count(0)
