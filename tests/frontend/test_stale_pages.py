"""A page that has been open for a while changes only what its user changed."""

import pytest
from playwright.sync_api import expect

from tests.frontend.browser import PASSWORD, allow_failed_requests, expect_toast


@pytest.fixture
def colleague(site, request):
    """Add a viewer to ada's team, and return the user's API path."""
    return f"users/{site.post('users', json={'username': request.node.name[-30:], 'role': 'viewer'})['id']}"


def edit(page, name):
    page.get_by_role("button", name=f"Edit {name}").click()
    return page.get_by_role("dialog")


def save(page):
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name="Save").click()


def log_in_again(page, name):
    """Log in from another tab of the same browser, which replaces the session and the CSRF token."""
    tab = page.context.new_page()
    tab.goto("/login/")
    tab.get_by_label("User name").fill(name)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Log in").click()
    tab.wait_for_url("/")
    tab.close()


def log_out(page):
    page.get_by_label("Account of").click()
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/login/")


def test_a_role_change_neither_reactivates_a_user_nor_moves_them_back(site, visit, colleague):
    site.post("teams", json={"name": "next door"})
    ada = visit("ada")
    ada.goto("/people/")
    site.http.patch(f"{site.url}/api/v1/{colleague}/", json={"active": False, "team": "next door"}).raise_for_status()
    edit(ada, site.get(colleague)["username"]).get_by_role("radio", name="Member").check()
    save(ada)
    user = site.get(colleague)
    assert (user["role"], user["active"], user["team"]) == ("member", False, "next door")


def test_a_cancelled_choice_is_forgotten(site, visit, colleague):
    ada, name = visit("ada"), site.get(colleague)["username"]
    ada.goto("/people/")
    dialog = edit(ada, name)
    dialog.get_by_role("radio", name="Admin").check()
    dialog.get_by_role("button", name="Cancel").click()
    expect(edit(ada, name).get_by_role("radio", name="Viewer")).to_be_checked()
    dialog.get_by_role("checkbox", name="Active").uncheck()
    save(ada)
    user = site.get(colleague)
    assert (user["role"], user["active"]) == ("viewer", False)


def test_saving_and_logging_out_work_after_a_login_in_another_tab(site, visit, colleague):
    ada = visit("ada")
    ada.goto("/people/")
    log_in_again(ada, "ada")
    edit(ada, site.get(colleague)["username"]).get_by_role("radio", name="Member").check()
    save(ada)
    expect_toast(ada, "Saved.")
    assert site.get(colleague)["role"] == "member"
    log_in_again(ada, "ada")
    log_out(ada)
    assert ada.request.get("/api/v1/users/me/").status == 401


def test_logging_out_of_an_ended_session_leads_to_the_login(visit):
    ada = visit("ada")
    ada.goto("/account/")
    ada.context.clear_cookies(name="trocar_session")
    log_out(ada)
    expect(ada.get_by_role("heading", name="Log in")).to_be_visible()


def test_a_page_does_not_act_as_the_user_who_logged_in_since(site, visit):
    page = visit("max")
    page.goto("/account/")
    log_in_again(page, "ada")
    page.get_by_role("button", name="New token").click()
    page.get_by_label("What is it for?").fill("Meant for max")
    with allow_failed_requests(page, 403):
        page.get_by_role("button", name="Make token").click()
        expect(page.get_by_role("alert")).to_have_text("This browser is now logged in as ada. Reload the page.")
    assert "Meant for max" not in [token["name"] for token in site.get("tokens")["results"]]


def test_sharing_does_not_restore_a_team_that_was_removed_since(site, visit):
    for name in ("removed", "added"):
        site.post("teams", json={"name": name})
    dataset = site.post("datasets/corrected", json={"name": "Shared from a stale page"})["id"]
    sharing = f"{site.url}/api/v1/datasets/{dataset}/sharing/"
    site.http.put(sharing, json={"teams": ["removed"]}).raise_for_status()
    ada = visit("ada")
    ada.goto(f"/datasets/{dataset}/")
    site.http.put(sharing, json={"teams": []}).raise_for_status()
    ada.locator("main .menu summary").click()
    ada.get_by_role("button", name="Share").click()
    ada.get_by_role("checkbox", name="added").check()
    save(ada)
    assert site.http.get(sharing).json() == {"teams": ["added"]}
