import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page
from tests.frontend.editing import Editor


@pytest.fixture(scope="module")
def frame(site, case):
    return site.succeeded(site.post("offers", json={"case": case["id"], "time_s": 1}))["result"]["frames"][0]


@pytest.fixture
def editor(site, visit, frame):
    """Open the editor with the blood mask selected and cleared, so that nothing depends on the model."""
    (page := visit("max")).goto(f"/correct/frames/{frame}/")
    page.on("dialog", lambda leaving: leaving.accept())
    editor = Editor(page)
    editor.keys("2")
    page.get_by_role("button", name="Clear", exact=True).click()
    return editor


def saved(site, frame):
    return np.asarray(Image.open(io.BytesIO(site.http.get(site.get(f"frames/{frame}")["files"]["blood.png"]).content)))


def test_a_moment_of_the_review_opens_in_the_editor(visit, case, frame):
    (page := visit("max")).goto(f"/correct/cases/{case['id']}/?time_s=1.01", wait_until="commit")
    page.wait_for_url(f"**/correct/frames/{frame}/")
    Editor(page)
    check_page(page, "editor")


def test_what_is_drawn_is_what_is_saved(site, editor, frame):
    editor.keys("p")
    editor.click((100, 100), (200, 100), (300, 20))
    editor.keys("Backspace")
    editor.click((200, 150), (100, 150), (100, 100))
    editor.keys("c")
    editor.click((120, 110), (140, 110), (140, 120), (120, 120))
    editor.keys("f", "s")
    expect(editor.status).to_have_text("Saved")
    wanted = np.zeros_like(mask := saved(site, frame))
    wanted[100:150, 100:200], wanted[110:120, 120:140] = True, False
    assert (mask == wanted).all()

    editor.keys("b", "+", "+")
    editor.stroke((200, 120), (260, 120))
    editor.keys("e", "[", "[", "[")
    editor.stroke((230, 100), (230, 140))
    points = (215, 127), (215, 132), (230, 120), (235, 120)
    assert editor.marked("blood", *points) == [True, False, False, True]
    editor.keys("Control+z")
    assert editor.marked("blood", *points) == [True, False, True, True]
    editor.keys("Control+z")
    expect(editor.status).to_have_text("Saved")
    editor.keys("Control+Shift+z")
    editor.stroke((200, 120), (260, 120), "right")
    assert editor.marked("blood", *points) == [True, False, False, False]


def test_fingers_draw_and_pinch_until_a_pen_takes_over(editor):
    device = editor.page.context.new_cdp_session(editor.page)

    def touch(*steps):
        places = [[dict(zip("xy", editor.on_screen(*point), strict=True)) for point in step] for step in steps]
        for kind, step in [*zip(("touchStart", "touchMove"), places, strict=True), ("touchEnd", [])]:
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": step})

    touch([(150, 100)], [(190, 100)])
    scale = editor.scale
    touch([(200, 130), (240, 130)], [(190, 130), (250, 130)])
    assert editor.scale == pytest.approx(1.5 * scale, rel=0.05)
    assert editor.marked("blood", (170, 100), (200, 130), (240, 130)) == [True, False, False]

    pen = dict(zip("xy", editor.on_screen(260, 160), strict=True)) | {"pointerType": "pen", "button": "left"}
    for kind in ("mousePressed", "mouseReleased"):
        device.send("Input.dispatchMouseEvent", pen | {"type": kind, "clickCount": 1})
    touch([(180, 160)], [(200, 160)])
    assert editor.marked("blood", (260, 160), (180, 160)) == [True, False]


def test_unsaved_work_survives_a_reload_and_a_conflict_needs_confirmation(site, editor, frame):
    page = editor.page
    page.locator("#stage").focus()
    editor.keys("ArrowLeft", "Enter")
    middle = [side // 2 for side in map(site.get(f"frames/{frame}").get, ("width", "height"))]
    site.http.delete(f"{site.url}/api/v1/frames/{frame}/correction/")
    page.reload()
    assert Editor(page).marked("blood", middle) == [True]
    expect(editor.status).to_have_text("Unsaved changes")
    with allow_failed_requests(page, 409):
        editor.keys("s")
        page.get_by_role("button", name="Save mine").click()
    expect(editor.status).to_have_text("Saved")
    assert saved(site, frame)[middle[1], middle[0]]


@pytest.fixture
def instruments_only(site, visit, case):
    """Open the editor on a frame whose instruments are corrected, and whose blood is unlabelled."""
    [frame] = site.succeeded(site.post("offers", json={"case": case["id"], "time_s": 5}))["result"]["frames"]
    mask = site.http.get(site.get(f"frames/{frame}")["files"]["model-instrument.png"]).content
    assert site.http.put(f"{site.url}/api/v1/frames/{frame}/correction/", files={"instrument": ("mask.png", mask)}).ok
    (page := visit("max")).goto(f"/correct/frames/{frame}/")
    page.on("dialog", lambda leaving: leaving.accept())
    return Editor(page), frame


def test_a_draft_keeps_its_ticks(site, instruments_only):
    editor, frame = instruments_only
    blood = editor.page.get_by_role("checkbox", name="Blood")
    editor.keys("2")
    editor.stroke((100, 100), (140, 100))
    editor.keys("Control+z")
    expect(blood).not_to_be_checked()
    editor.keys("Control+Shift+z")
    editor.reload()
    editor.save()
    assert saved(site, frame)[100, 120]

    blood.uncheck()
    expect(editor.status).to_have_text("Unsaved changes")
    editor.reload()
    editor.save()
    assert list(site.get(f"frames/{frame}")["correction"]["pixels"]) == ["instrument"]


def test_a_chosen_set_and_an_open_polygon_are_unsaved_changes(site, instruments_only):
    editor, frame = instruments_only
    other = site.post("datasets/corrected", json={"name": "Second scope"})["id"]
    editor.reload()
    editor.page.get_by_label("To the dataset").select_option(other)
    expect(editor.status).to_have_text("Unsaved changes")
    editor.reload()
    editor.keys("2")
    editor.stroke((100, 120), (200, 120))
    editor.save()
    assert site.get(f"frames/{frame}")["correction"]["dataset"] == other

    editor.keys("c")
    editor.click((130, 100), (170, 100), (170, 150), (130, 150))
    expect(editor.status).to_have_text("Unsaved changes")
    editor.keys("m")
    editor.reload()
    editor.save()
    assert [saved(site, frame)[120, x] for x in (110, 150)] == [True, False]
    site.http.delete(f"{site.url}/api/v1/datasets/{other}/")


def test_a_member_touches_up_a_frame_of_a_shared_set(site, visit, instruments_only):
    editor, frame = instruments_only
    visit("olga")  # so that her team exists
    dataset = site.get(f"frames/{frame}")["correction"]["dataset"]
    sharing = f"{site.url}/api/v1/datasets/{dataset}/sharing/"
    assert site.http.put(sharing, json={"teams": ["elsewhere"]}).ok
    editor.reload()
    editor.stroke((100, 100), (140, 100))
    editor.save()
    site.http.put(sharing, json={"teams": []})
    assert site.get(f"frames/{frame}")["correction"]["dataset"] == dataset
