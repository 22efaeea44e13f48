"""The case list and the upload page."""

import csv
import io
import shutil

from playwright.sync_api import expect

from tests.frontend.browser import allow_failed_requests, check_page, expect_toast
from tests.webapp.material import recording


def drop(page, *paths):
    """Drop files as the desktop does, so that folders arrive as folders."""
    box, browser = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def test_parts_are_ordered_a_bad_one_is_named_and_a_second_upload_is_noticed(visit, tmp_path):
    (stick := tmp_path / "stick" / "STREAM").mkdir(parents=True)
    for seconds, name in enumerate(["op.mp4", "op (2).mp4", "op (10).mp4"], 2):
        recording(stick / name, seconds / 4)
    (stick / "op.jpg").write_text("a picture")
    (tmp_path / "<b>notes.mp4").write_text("not a video")
    page = visit("olga")
    page.goto("/cases/new/")
    parts, start = page.locator("#parts .name"), page.locator("#start")
    start.click()
    expect(page.get_by_role("alert")).to_have_text("Choose a recording first.")

    drop(page, stick.parent)
    expect(parts).to_have_text(["op.mp4", "op (2).mp4", "op (10).mp4"])
    expect(page.get_by_text("Skipped (not video): 1 file.")).to_be_visible()
    page.get_by_role("button", name="Move op (10).mp4 up").focus()
    for _ in range(2):
        page.keyboard.press("Enter")
    page.locator(".grip").nth(1).drag_to(page.locator(".grip").nth(2))
    page.locator("#files").set_input_files(tmp_path / "<b>notes.mp4")
    expect(parts).to_have_text([*(order := ["op (10).mp4", "op (2).mp4", "op.mp4"]), "<b>notes.mp4"])

    page.get_by_label("Quick look").check()
    with allow_failed_requests(page, 400):
        start.click()
        expect(page.get_by_role("alert")).to_contain_text("<b>notes.mp4: it is not a video")
    check_page(page, "upload-refused")
    page.get_by_role("button", name="Remove <b>notes.mp4").click()
    start.click()
    expect(page.get_by_role("heading", name="op (10)")).to_be_visible()
    expect(page.get_by_role("link", name="Summary PDF")).to_be_visible()  # the page has reloaded by then
    [case] = page.request.get("/api/v1/cases/?search=op").json()["results"]
    assert [part["name"] for part in case["parts"]] == order

    page.goto("/cases/new/")
    page.locator("#files").set_input_files(
        [shutil.copy(stick / name, tmp_path / f"{n}") for n, name in enumerate(order)]
    )
    expect(parts).to_have_count(3)
    start.click()
    page.get_by_role("button", name="Open that case").click()
    page.wait_for_url(f"/cases/{case['id']}/")
    assert page.request.get("/api/v1/uploads/").json()["count"] == 0
    page.close()


def test_a_lack_of_disk_space_is_reported_before_a_byte_is_sent(visit, site, tmp_path):
    for name in ("1.mp4", "2.mp4"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(shutil.disk_usage(site.data).free * 2 // 3)  # a sparse file
    page, methods = visit("olga"), set()
    page.on("request", lambda request: methods.add(request.method))
    page.goto("/cases/new/")
    page.locator("#files").set_input_files([tmp_path / "1.mp4", tmp_path / "2.mp4"])
    expect(page.locator("#parts li")).to_have_count(2)
    with allow_failed_requests(page, 507, 413):
        page.get_by_role("button", name="Upload and analyse").click()
        expect(page.get_by_role("alert")).to_be_visible()
    assert "PATCH" not in methods and page.request.get("/api/v1/uploads/").json()["count"] == 0


def test_cases_are_found_renamed_exported_and_deleted(visit, site, case, tmp_path):
    clip = recording(tmp_path / "clip.mp4")
    for number in (1, 2):
        site.upload("cases", "video", clip, name=f"Spare {number}", quick="true")
    page = visit("max")
    page.goto("/")
    rows = page.locator("tbody tr")
    expect(page.get_by_role("row", name=case["name"]).locator("img")).to_be_visible()
    page.get_by_label("Search").fill("spare")
    expect(rows).to_have_count(2)

    page.get_by_role("button", name="Rename or tag Spare 1").click()
    page.get_by_label("Name", exact=True).fill("=Spare <i>one")
    page.keyboard.press("Enter")
    page.get_by_label("Select =Spare <i>one").check()
    page.get_by_label("Select Spare 2").click(modifiers=["Shift"])
    selection = page.get_by_role("region", name="Selected cases")
    selection.get_by_role("button", name="Tag").click()
    page.get_by_label("Tags to add").fill("To go")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="to go")).to_have_count(2)
    expect(page.locator(".course svg")).to_have_count(2)  # the analyses have ended, with no reload
    expect(selection).to_contain_text("2 cases selected")
    check_page(page, "cases-selected")

    selection.get_by_text("Export CSV").click()
    with page.expect_download() as download:
        selection.get_by_role("button", name="One row for each case").click()
    table = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert {(row["name"], row["tags"]) for row in table} == {("'=Spare <i>one", "to go"), ("Spare 2", "to go")}

    selection.get_by_role("button", name="Analyse again").click()
    page.get_by_label("Quick look").check()
    check_page(page, "cases-again")
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect_toast(page, "2 cases already had this analysis.")

    selection.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog", name="Delete 2 cases permanently?").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No case matches")).to_be_visible()
    expect(selection).to_be_hidden()

    looking = visit("vera")
    looking.goto("/")
    looking.get_by_label("Select all on this page").check()
    expect(looking.get_by_role("region", name="Selected cases")).to_contain_text("Export CSV")
    expect(
        looking.get_by_role("button", name="Delete").or_(looking.get_by_role("link", name="New case"))
    ).to_have_count(0)


def test_no_search_and_no_tag_enters_a_url_and_a_rename_keeps_newer_tags(visit, site, case, tmp_path):
    clip = recording(tmp_path / "clip.mp4")
    both, _, _ = (
        site.upload("cases", "video", clip, name=name, tags=tags, quick="true")
        for name, tags in (("Roe 1", ["roe-a", "roe-b"]), ("Roe 2", ["roe-a"]), ("Other", ["roe-a", "roe-b"]))
    )
    page, urls = visit("max"), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto("/")
    rows = page.locator("tbody .name")
    page.get_by_role("link", name="roe-a").first.click()
    page.get_by_label("Tag 2").select_option(label="roe-b")
    expect(rows).to_have_text(["Other", "Roe 1"])
    page.get_by_label("Search").fill("roe 1")
    expect(rows).to_have_text(["Roe 1"])
    rows.click()
    page.wait_for_url(f"/cases/{both['id']}/")
    for leave in (page.go_back, page.reload):
        leave()
        expect(rows).to_have_text(["Roe 1"])
    page.get_by_text("Export CSV").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="One row for each case").click()
    assert [row["name"] for row in csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))] == [
        "Roe 1"
    ]

    page.get_by_role("button", name="Rename or tag Roe 1").click()
    site.http.patch(f"{site.url}/api/v1/cases/{both['id']}/", json={"add_tags": ["newer"]}).raise_for_status()
    page.get_by_label("Name", exact=True).fill("Roe 1b")
    page.keyboard.press("Enter")
    expect(page.locator("tbody a.badge")).to_have_text(["newer", "roe-a", "roe-b"])

    page.goto("/")
    page.get_by_label("Search").fill("roe nobody")
    page.get_by_role("link", name="Show all cases").click()
    expect(page.get_by_role("link", name="Other", exact=True)).to_be_visible()
    assert not [url for url in [*urls, page.url] if "roe" in url.lower() and not url.startswith("data:")]


def test_a_page_whose_script_comes_late_loses_no_choice(visit, film):
    page = visit("max")
    page.goto("/")
    page.route("**/upload/page*.js", lambda route: page.wait_for_timeout(500) or route.continue_())
    page.get_by_role("link", name="New case").first.click()
    page.locator("#files").set_input_files(film)
    expect(page.locator("#parts .name")).to_have_text([film.name])
