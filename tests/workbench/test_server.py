import re
from pathlib import Path

import httpx
import psutil
import pytest
from browser import laptop
from page import button, serving, tab
from playwright.sync_api import expect
from starlette.testclient import TestClient

import chelate.workbench
from chelate.agent import Client
from chelate.agent.http import listen
from chelate.workbench.server import Workbench


@pytest.fixture
def http(address):
    origin, _, token = address.partition("#token=")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=origin, headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example:80"}, 403),
    ],
)
def test_it_answers_only_its_own_page_with_the_token(http, headers, status):
    for path in ("/enter", "/api/overview"):
        assert http.post(path, json={}, headers=headers).status_code == status


def test_the_address_that_launches_the_browser_works_once(tmp_path):
    with listen(0) as listener:
        workbench = Workbench(Client(tmp_path, by="person"), listener)
    ticket, token = (workbench.address(once=once).partition("=")[2] for once in (True, False))
    visitor = TestClient(workbench.app, "http://127.0.0.1", headers={"Authorization": ticket})
    assert visitor.post("/api/overview", json={}).status_code == 401
    assert visitor.post("/enter").json() == token
    assert visitor.post("/enter").status_code == 401


def test_it_listens_on_loopback_alone(http):
    sockets = (c for child in psutil.Process().children() for c in child.net_connections())
    listening = (c.laddr for c in sockets if c.status == "LISTEN")
    assert [at.ip for at in listening if at.port == http.base_url.port] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("stop", "{}", "no operation named stop"),
        ("overview", "[", "JSON object"),
        ("waive", '{"fingerprint": "f"}', "reason"),
        ("picture", '{"path": "../outside.png"}', "outside the workspace"),
        ("picture", '{"path": "chelate.toml"}', "not a picture"),
    ],
)
def test_a_bad_request_is_told_why(http, name, body, cause):
    answer = http.post(f"/api/{name}", content=body)
    assert answer.is_client_error and cause in answer.json()["error"]


def test_the_page_leaves_a_stopped_service_stopped(browser, own_service):
    with serving(own_service) as address, laptop(browser) as page:
        page.goto(address)
        expect(page.locator(".cm-content")).to_be_visible()
        own_service("service", "stop")
        expect(button(page, "Open it again")).to_be_visible()
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("overview"))
        assert not own_service.json("service", "status")["running"]


def test_an_agent_cannot_open_it(chelate):
    refused = chelate("workbench", env={"CHELATE_AGENT": "1"})
    assert refused.returncode == 2 and "Only a person" in refused.stderr


def test_without_the_token_the_page_says_what_to_do(browser, http):
    with laptop(browser) as page:
        page.goto(str(http.base_url))
        expect(page.get_by_role("alert")).to_contain_text("holds the token")


def test_the_language_and_the_theme_are_remembered(page):
    button(page, "Dark").click()
    button(page, "中文").click()
    page.reload()
    expect(tab(page, "笔记本")).to_be_visible()
    expect(button(page, "全部运行")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert "token" not in page.url


def test_every_text_has_its_chinese_and_none_is_left_over():
    scripts = {f.name: f.read_text() for f in Path(chelate.workbench.__path__[0]).glob("*/*.js")}
    entries = re.findall(r'^  (?:"(.+?)"|(\w+)):', scripts.pop("chinese.js"), re.M)
    used = re.findall(r"""\bt\(\s*(['"])(.+?)\1""", "".join(scripts.values()))
    from_the_service = {"edited since it ran"}
    assert {"".join(entry) for entry in entries} == {text for _, text in used} | from_the_service
