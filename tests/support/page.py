"""Finds the parts of the workbench's page."""

import json
from contextlib import contextmanager


@contextmanager
def serving(command, *arguments):
    """The address that `chelate workbench` prints."""
    server = command.start("workbench", "--port", 0, "--json", *arguments)
    try:
        printed = server.stdout.readline()
        assert '"url"' in printed, server.stderr.read()
        yield json.loads(printed)["url"]
    finally:
        server.terminate()
        _, complaints = server.communicate()
    assert not complaints


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def tab(page, name):
    return page.get_by_role("tab", name=name)


def cell(page, position):
    return page.locator(".cell").nth(position)


def source(page, position):
    return cell(page, position).locator(".cm-content")


def fill(page, position, text):
    """Replaces the cell's text as a paste does, and leaves the cursor in it."""
    source(page, position).click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def run(page, position, text):
    fill(page, position, text)
    page.keyboard.press("Control+Enter")
    return cell(page, position)
