"""The pages of jobs and workers."""

from playwright.sync_api import expect

from tests.frontend.browser import check_page
from tests.webapp.material import labelled_zip


def test_an_admin_watches_cancels_and_retries_a_job(visit, site, case, tmp_path):
    page = visit("ada")
    site.upload("datasets", "archive", labelled_zip(tmp_path / "Unnamed masks.zip", masks="masks"))
    job = site.post(f"cases/{case['id']}/analyses", json={"quick": True, "force": True})
    site.freeze(job)
    page.goto("/workers/")
    expect(page.get_by_role("row").filter(has_text="serve@")).to_contain_text("Analysis for theatre")
    check_page(page, "workers")

    page.get_by_role("navigation", name="Jobs and workers").get_by_role("link", name="Jobs").click()
    row = page.get_by_role("row").filter(has=page.locator(f"[href='/jobs/{job['id']}/']"))
    expect(row).to_contain_text("Running")
    expect(page.get_by_role("row").filter(has_text="Unnamed masks")).to_contain_text("nothing says what the masks show")
    check_page(page, "jobs")
    row.get_by_role("button", name="Cancel").click()
    expect(row).to_contain_text("Cancelled")
    page.get_by_label("State").select_option("succeeded")
    expect(row).to_have_count(0)
    page.get_by_label("State").select_option("cancelled")

    row.get_by_role("link", name="Analysis").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("link", name="report.pdf")).to_be_visible()
    expect(page.get_by_role("region", name="Log")).to_contain_text("Began again")
    expect(page.get_by_role("region", name="Details")).to_contain_text("CPU")
    check_page(page, "job")
    site.post(f"cases/{case['id']}/analyses", json={})  # the case's own analysis is the full one again
