"""The Prefect UI's own buttons, in Chromium."""

import pytest
from browser import chromium, laptop
from command import eventually
from deployed import has_ended, waiting_cell, waiting_project
from playwright.sync_api import expect


@pytest.fixture
def page(chelate):
    """Logged in."""
    access = chelate.json("ui")
    with chromium() as browser, laptop(browser, base_url=access["url"]) as page:
        page.goto("/")
        page.locator("input[type=password]").fill(access["password"])
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.click()
        yield page


def test_run_cancel_and_retry_do_what_they_say(deploy, server, page, write, tmp_path):
    root, name = waiting_project(write, tmp_path), deploy()["pipeline"]
    page.goto(f"/v2/deployments/deployment/{server.deployment(name)['id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Quick run").click()
    page.get_by_role("dialog").get_by_role("button", name="Run", exact=True).click()
    cell = waiting_cell(tmp_path)
    (run,) = (each["id"] for each in server.runs_of(name))

    def press(action, confirmation):
        page.goto(f"/v2/runs/flow-run/{run}")
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name=action).click()
        page.get_by_role("alertdialog").get_by_role("button", name=confirmation).click()

    press("Cancel", "Cancel Flow Run")
    eventually(lambda: has_ended(cell) and (root / "process/LOCKED.json").exists())
    eventually(lambda: server.state(run)["name"] == "Cancelled")
    (tmp_path / "go").touch()
    press("Retry", "Retry")
    eventually(lambda: server.state(run)["name"] == "Promoted")
    eventually((root / "results/latest").exists)
    page.reload()
    expect(page.get_by_text("Promoted", exact=True).first).to_be_visible()
