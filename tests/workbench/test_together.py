"""A person on the page and an agent over MCP, in one session."""

import os
import re
import sys
import venv

import mcp
import pytest
from anyio.from_thread import start_blocking_portal
from command import PROGRAM, eventually
from page import button, cell, fill, run, source, tab
from playwright.sync_api import expect

from chelate.agent import Client


@pytest.fixture
def over_mcp(service, root, agent):
    arguments = ["mcp", "--root", str(root), "--session", agent.session]
    server = mcp.StdioServerParameters(command=PROGRAM, args=arguments, env=service.env)
    connection = mcp.Client(mcp.stdio_client(server, errlog=sys.__stderr__))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connection) as client:
        yield lambda name, **arguments: portal.call(client.call_tool, name, arguments)


def type_while(page, text, meanwhile):
    """The other change reaches the service first, however slow the machine is."""

    def overtake(route):
        if route.request.post_data_json["name"] == "nb_edit_cell" and not overtaken:
            overtaken.append(meanwhile())
        route.continue_()

    overtaken = []
    page.route("**/api/tool", overtake)
    fill(page, 0, text)


def test_neither_side_overwrites_the_other_unawares(page, over_mcp):
    first = cell(page, 0).get_attribute("data-id")
    over_mcp("nb_edit_and_run_cell", cellId=first, source="'theirs'")
    expect(source(page, 0)).to_have_text("'theirs'")
    expect(cell(page, 0).locator(".output")).to_have_text("'theirs'")
    expect(button(page, "The agent is at cell 1")).to_be_visible()

    type_while(page, "mine", lambda: over_mcp("nb_edit_cell", cellId=first, source="newer"))
    expect(page.locator(".conflict .difference div")).to_have_text(["newer", "mine"])
    expect(source(page, 0)).to_have_text("mine")
    button(page, "Keep mine").click()
    expect(page.get_by_title("Unsaved changes")).to_be_hidden()
    refusal = over_mcp("nb_edit_cell", cellId=first, source="blind")
    assert refusal.is_error and re.search("(?s)Conflict:.*mine", refusal.content[0].text)

    type_while(page, "again", lambda: over_mcp("nb_edit_cell", cellId=first, source="newest"))
    button(page, "Take theirs").click()
    expect(source(page, 0)).to_have_text("newest")

    button(page, "Hand to AI").click()
    page.keyboard.insert_text("用对数坐标")
    page.keyboard.press("Enter")
    expect(page.locator(".request")).to_contain_text("用对数坐标")
    reply = over_mcp("nb_wait_for_suggestion").structured_content
    assert reply["suggestions"] == [{"cell_id": first, "text": "用对数坐标"}]


def test_what_was_typed_into_a_cell_that_the_agent_deletes_can_be_put_back(page, agent):
    first = cell(page, 0).get_attribute("data-id")
    type_while(page, "precious", lambda: agent.nb_delete_cell(first))
    button(page, "Put it back").click()
    expect(source(page, 0)).to_have_text("precious")
    assert [view.source for view in agent.nb_get().cells] == ["precious"]


def test_the_history_says_who_changed_what_and_reverts(page, agent):
    first = cell(page, 0).get_attribute("data-id")
    expect(run(page, 0, "a = 1\nb = 2").locator(".status.ok")).to_be_visible()
    agent.nb_get()
    agent.nb_edit_cell(first, "a = 1\nb = 3", reason="Three is better")
    button(page, "History").click()
    expect(page.locator(".history header b")).to_have_text(["Agent", "You"])
    newest = page.locator(".history article", has_text="Three is better")
    expect(newest.locator(".old, .new")).to_have_text(["b = 2", "b = 3"])
    button(newest, "Revert to before this").click()
    expect(source(page, 0)).to_contain_text("b = 2")


def test_the_side_panel_shows_variables_commands_and_edits(page, agent):
    agent.nb_run_cell(agent.nb_add_cell(source="lengths = [0.5, 0.25]").cell.id)
    page.locator(".variable", has_text="lengths").click()
    expect(page.locator("dialog")).to_contain_text("[0.5, 0.25]")
    page.keyboard.press("Escape")
    agent.execute_bash("echo $((6 * 7)); (exit 3)")
    agent.str_replace_editor("create", f"{agent.session}.txt", file_text="text")
    page.reload()
    tab(page, "Activity").click()
    expect(page.locator("summary code")).to_contain_text([f"create {agent.session}.txt", "echo"])
    page.locator("summary", has=page.get_by_text("3", exact=True)).click()
    expect(page.locator("details[open] pre")).to_contain_text("42")


def test_the_picker_restarts_or_says_what_to_install(page, agent, root):
    venv.create(root / "bare", symlinks=True)
    expect(run(page, 0, "lost = 1").locator(".status.ok")).to_be_visible()
    page.get_by_title("Choose a kernel").click()
    bare = page.locator(".choice", has_text="bare/bin/python")
    expect(bare.locator(".hint")).to_contain_text("ipykernel")
    expect(bare.get_by_role("button")).to_be_disabled()
    page.locator(".choice", has=page.locator("[data-name=radio_button_checked]")).click()
    assert eventually(lambda: not agent.nb_list_vars().variables)


def test_every_sessions_kernel_can_be_watched_pinned_and_closed(page, agent, service, root):
    with Client(root, "other", env=service.env) as other:
        other.nb_run_cell(other.nb_add_cell(source="'elsewhere'").cell.id)
    tab(page, "Kernels").click()
    entry = page.locator("[data-session=other]")
    expect(entry).to_contain_text(re.compile(r"[1-9]\d+ MB"))
    if hasattr(os, "sched_getaffinity"):
        core = max(os.sched_getaffinity(0))
        entry.get_by_label("CPU cores").fill(str(core))
        page.keyboard.press("Enter")
        (pid,) = (s["pid"] for s in agent.ask("session_list", {}) if s["name"] == "other")
        assert eventually(lambda: os.sched_getaffinity(pid) == {core})
    button(entry, "Watch").click()
    expect(page.locator(".output")).to_have_text("'elsewhere'")
    button(entry, "Close the session").click()
    button(page, "Close").click()
    expect(page.get_by_text("This session is closed.")).to_be_visible()
    expect(entry).to_be_hidden()
    button(page, "Open it again").click()
    expect(entry).to_contain_text("not started")
    agent.ask("session_close", {"root": root, "session": "other"})
