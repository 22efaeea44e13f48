"""An admin sets a colleague up, and later reads what they did."""

import requests
from playwright.sync_api import expect

from tests.frontend.browser import PASSWORD, allow_failed_requests, check_page, expect_toast

ODD_NAME = "<b>Study</b> & co"


def log_in(page, name, password):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def test_a_colleague_is_added_makes_a_token_and_is_deactivated(site, visit):
    ada = visit("ada")
    ada.goto("/people/")
    dialog = ada.get_by_role("dialog")
    ada.get_by_role("button", name="Add a person").click()
    dialog.get_by_label("User name").fill("noor")
    dialog.get_by_label("First password").fill("password123")
    dialog.get_by_role("radio", name="Viewer").check()
    with allow_failed_requests(ada, 400):
        dialog.get_by_role("button", name="Add").click()
        expect(dialog.get_by_role("alert")).to_contain_text("too common")
    check_page(ada, "people-add")
    dialog.get_by_label("First password").fill(PASSWORD)
    dialog.get_by_role("button", name="Add").click()
    expect(ada.get_by_role("row", name="noor")).to_contain_text("Viewer")

    noor = visit(None)
    noor.goto("/account/")
    log_in(noor, "noor", "a wrong guess")
    expect(noor.get_by_role("alert")).to_contain_text("do not match")
    check_page(noor, "login")
    log_in(noor, "noor", PASSWORD)
    noor.get_by_role("button", name="New token").click()
    noor.get_by_label("What is it for?").fill(ODD_NAME)
    noor.get_by_label("Expires").select_option("30")
    noor.get_by_role("button", name="Make token").click()
    expect(noor.get_by_role("row", name=ODD_NAME)).to_be_attached()
    expect(noor.get_by_role("dialog")).to_contain_text(f"{site.url}/api/v1/cases/")
    check_page(noor, "token")
    script = requests.Session()
    script.trust_env, script.headers["Authorization"] = False, f"Token {noor.locator('#token-text').text_content()}"
    assert script.get(f"{site.url}/api/v1/cases/").ok
    noor.get_by_role("button", name="Done").click()
    expect(noor.locator("#token-text")).to_be_empty()
    noor.get_by_label("Current password").fill(PASSWORD)
    for field in noor.get_by_label("New password").all():
        field.fill(PASSWORD[::-1])
    noor.get_by_role("button", name="Change password").click()
    expect_toast(noor, "Your password is changed")
    check_page(noor, "account")
    noor.close()

    ada.get_by_role("button", name="Edit noor").click()
    check_page(ada, "people-edit")
    dialog.get_by_role("checkbox", name="Active").uncheck()
    dialog.get_by_role("button", name="Save").click()
    expect(ada.get_by_role("row", name="noor")).to_contain_text("Deactivated")
    assert script.get(f"{site.url}/api/v1/cases/").status_code == 401
    check_page(ada, "people")

    ada.get_by_role("link", name="Audit log").click()
    expect(ada.get_by_role("row", name="User noor · deactivated")).to_be_visible()
    check_page(ada, "audit")
    ada.get_by_label("Who").select_option("noor")
    ada.get_by_label("Did").select_option("Failed to log in")
    expect(ada.get_by_role("row")).to_have_count(2)
    with ada.expect_download() as download:
        ada.get_by_role("link", name="Export CSV").click()
    [_, row] = download.value.path().read_text().splitlines()
    assert ",noor,login_failed," in row


def test_the_log_leads_to_a_cases_history_by_a_link_that_needs_no_colour(case, visit):
    ada = visit("ada")
    ada.goto(f"/audit/?case={case['id']}")
    link = ada.get_by_title("Show this case's history").first
    expect(link).to_have_attribute("href", f"?case={case['id']}")
    expect(link).to_have_css("text-decoration-line", "underline")


def test_playing_a_video_is_logged_as_a_view_and_saving_it_as_a_download(site, case, visit):
    def actions():
        entries = site.http.get(f"{site.url}/api/v1/audit/", params={"user": "vera", "case": case["id"]}).json()
        return [entry["action"] for entry in entries["results"] if entry["detail"] == "overlay.mp4"]

    vera = visit("vera")
    with vera.expect_response("**/overlay.mp4"):
        vera.goto(f"/cases/{case['id']}/")
    assert set(actions()) == {"viewed"}
    before = len(actions())
    vera.locator("summary", has_text="Export").click()
    with vera.expect_download():
        vera.get_by_role("link", name="overlay.mp4").click()
    assert actions()[:-before] == ["downloaded"]


def test_a_team_is_added_given_an_admin_and_deleted(visit):
    ada = visit("ada")
    ada.goto("/teams/")
    dialog = ada.get_by_role("dialog")
    ada.get_by_role("button", name="Add a team").click()
    dialog.get_by_label("Name").fill(ODD_NAME)
    dialog.get_by_role("button", name="Add").click()
    expect(ada.get_by_role("heading", name="Nobody is in this team yet")).to_be_visible()
    ada.get_by_role("button", name="Add a person").click()
    dialog.get_by_label("User name").fill("una")
    dialog.get_by_role("button", name="Add").click()
    expect(ada.get_by_role("row", name="una")).to_contain_text("Admin")
    ada.get_by_role("link", name="Teams").click()
    row = ada.get_by_role("row", name=ODD_NAME)
    expect(row).to_be_visible()
    check_page(ada, "teams")
    row.get_by_role("button", name="Delete").click()
    dialog.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    ada.get_by_role("link", name="Audit log").click()
    ada.get_by_label("Deleted team").select_option(ODD_NAME)
    expect(ada.get_by_role("row").filter(has_not_text="deleted team")).to_have_count(1)  # the heading
    expect(ada.get_by_role("row", name="User una")).to_contain_text(f"in the deleted team {ODD_NAME}")
    check_page(ada, "audit-deleted-team")


def test_the_api_reference_makes_a_real_call(visit):
    ada = visit("ada")
    ada.goto("/api/docs/")
    ada.get_by_role("heading", name="tokens").click()
    call = ada.locator("#operations-tokens-tokens_create")
    call.locator(".opblock-summary-control").click()
    call.get_by_role("button", name="Try it out").click()
    call.locator("textarea").fill('{"name": "From the reference"}')
    call.get_by_role("button", name="Execute").click()
    expect(call.locator(".live-responses-table")).to_contain_text("201")
    check_page(ada, "reference")
