"""A real Chromium, which looks up no name and so reaches nothing but this machine."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_PATIENCE_MS = 60_000


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@contextmanager
def laptop(browser, **settings):
    """A page with a profile of its own."""
    with browser.new_context(viewport={"width": 1366, "height": 820}, **settings) as context:
        context.set_default_timeout(_PATIENCE_MS)
        yield context.new_page()
