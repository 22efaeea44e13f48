"""A case is never made of only some of its parts without the user's consent."""

import pytest
from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page
from tests.webapp.material import recording


@pytest.fixture
def page(visit):
    (page := visit("olga")).goto("/cases/new/")
    page.on("dialog", lambda leaving: leaving.accept())
    return page


def recordings(folder, *frames):
    """Write recordings whose lengths differ, also between tests, so that none duplicates an existing case."""
    return [recording(folder / f"part{number}.mp4", count / 10) for number, count in enumerate(frames, 1)]


def choose(page, *files):
    page.locator("#files").set_input_files(files)
    expect(page.locator("#parts").get_by_text(files[-1].name, exact=True)).to_be_visible()


def create_case(page, button):
    with page.expect_response(lambda response: response.url.endswith("/cases/") and response.status == 201):
        page.get_by_role("button", name=button).click()
    page.wait_for_url(lambda url: "/new/" not in url)
    case = page.request.get(f"/api/v1/cases/{page.url.split('/')[-2]}/").json()
    page.close()
    return case["name"], [part["name"] for part in case["parts"]]


def test_resuming_only_the_unfinished_part_names_the_others(page, tmp_path):
    first, second = recordings(tmp_path, 13, 14)
    choose(page, first, second)
    page.get_by_label("Name").fill("Both parts")
    allowed = iter([True])
    page.route(
        "**/uploads/*/",
        lambda route: route.continue_() if route.request.method != "PATCH" or next(allowed, False) else route.abort(),
    )
    with allow_failed_requests(page, "net::ERR_"):
        page.locator("#start").click()
        expect(page.get_by_text("The upload will resume automatically.")).to_be_visible()
        page.reload()
    page.unroute("**/uploads/*/")

    choose(page, second)
    expect(page.locator("#missing")).to_contain_text("part1.mp4")
    expect(page.get_by_label("Name")).to_have_value("")
    check_page(page, "upload-missing")
    page.locator("#start").click()
    expect(page.get_by_role("dialog")).to_contain_text("It would not include part1.mp4.")
    page.get_by_role("button", name="Go back").click()

    choose(page, first)
    expect(page.locator("#missing")).to_be_hidden()
    assert create_case(page, "Resume upload") == ("Both parts", ["part1.mp4", "part2.mp4"])


def test_an_empty_part_is_named_and_left_out_only_on_request(page, tmp_path):
    files = recordings(tmp_path, 15, 1, 16)
    files[1].write_bytes(b"")
    choose(page, *files)
    expect(page.locator("#parts li").nth(1)).to_contain_text("The file is empty.")
    page.locator("#start").click()
    expect(page.get_by_role("dialog")).to_contain_text("It would not include part2.mp4.")
    assert create_case(page, "Leave them out")[1] == ["part1.mp4", "part3.mp4"]


def test_a_rejected_file_is_marked_and_replaced_by_the_next(page, tmp_path):
    (notes := tmp_path / "notes.mp4").write_text("not a video")
    page.set_viewport_size({"width": 1280, "height": 600})
    choose(page, notes)
    with allow_failed_requests(page, 400):
        page.locator("#start").click()
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.locator("#parts .badge")).to_have_text("Refused")
    expect(page.locator("#parts .error-text")).to_contain_text("it is not a video")
    assert page.request.get("/api/v1/uploads/").json()["count"] == 0
    check_page(page, "upload-part-refused")

    choose(page, *recordings(tmp_path, 17))
    assert create_case(page, "Upload and analyse")[1] == ["part1.mp4"]
