from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from browser import chromium, laptop
from page import serving
from playwright.sync_api import expect

from chelate.agent import Client
from chelate.errors import UsageError

_numbers = count()


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench").resolve()
    (folder / "chelate.toml").write_text("")
    return folder


@pytest.fixture(scope="session")
def address(service, root):
    with serving(replace(service, cwd=root)) as url:
        yield url


# Playwright holds this thread's event loop, which other modules' tests need.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def agent(service, root):
    with Client(root, f"session-{next(_numbers)}", env=service.env) as client:
        yield client
        with suppress(UsageError):
            client.close_session()


@pytest.fixture
def page(browser, address, agent):
    """On the agent's session. No script may fail, and nothing may come from elsewhere."""
    faults, origin = [], address.partition("#")[0]
    with laptop(browser, locale="en-GB") as page:
        page.on("pageerror", faults.append)
        page.on("response", lambda got: got.url.startswith((origin, "file:")) or faults.append(got))
        page.goto(f"{address}&session={agent.session}")
        expect(page.locator(".cm-content")).to_have_count(1)
        yield page
        assert page.locator(".notices .error").all_inner_texts() == []
    assert not faults
