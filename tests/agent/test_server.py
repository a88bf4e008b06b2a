import base64
import json
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
import httpx
import httpx2
import mcp
import pytest
from command import PROGRAM, eventually
from mcp.client.streamable_http import streamable_http_client

from chelate.agent import Client
from chelate.agent.server import tools
from chelate.sessions.operations import OPERATIONS

SCHEMAS = """
execute_bash command* timeout=300 reset=False is_input=False
str_replace_editor command* path* file_text old_str new_str insert_line view_range
finish message*
nb_list
nb_new title
nb_open path*
nb_save path name dir
nb_get cellId start=0
nb_context includeVariables=True
nb_add_cell after cell_type=code source=
nb_delete_cell cellId*
nb_move_cell cellId* dir=1
nb_edit_cell cellId* source* reason cell_type baseVersion
nb_run_cell cellId* timeout=180 includeOutputs=False
nb_edit_and_run_cell cellId* source* reason cell_type baseVersion timeout=180 includeOutputs=False
nb_run_all includeOutputs=False timeout=180
nb_run_stale includeOutputs=False timeout=180
nb_wait cellId timeout=180 includeOutputs=False
nb_cell_history cellId* includeSource=False
nb_revert_cell cellId* versionIndex* reason
nb_error_context cellId
nb_list_vars
nb_inspect_object name*
nb_checkpoint name=latest
nb_restore name=latest
nb_apply_suggestion cellId* text*
nb_wait_for_suggestion timeout=50
nb_clear_outputs
nb_kernel_interrupt
nb_kernel_restart
nb_kernel_restart_and_clear
nb_kernel_restart_and_run_all includeOutputs=False timeout=180
nb_kernel_list
nb_kernel_select id name python
nb_kernel_pin cores*
nb_set_cwd dir*
nb_add_step name inputs outputs parameters
list_skills name
run_skill skill* inputs options
check_files paths*
pipeline_start mode=a inputs selected intent= keep_going=False force=False timeout=300
pipeline_findings flow_run_id gate start=0 timeout=0
pipeline_cancel flow_run_id*
propose_waiver fingerprint* reason*
"""


def test_the_tools_schemas_are_pinned():
    def spelt(tool):
        schema = tool.input_schema
        for name, parameter in schema["properties"].items():
            assert "type" in parameter
            default = f"={parameter['default']}" if "default" in parameter else ""
            yield f"{name}*" if name in schema.get("required", []) else name + default

    found = {" ".join([name, *spelt(tool)]) for name, tool in tools().items()}
    assert found == set(SCHEMAS.strip().split("\n"))


def test_every_operation_is_a_method_of_the_client_and_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    assert [name for name in OPERATIONS if not hasattr(Client, name)] == []
    assert [name for name in OPERATIONS if f"`{name}`" not in manual] == []


@contextmanager
def http_server(chelate):
    server = chelate.start("mcp", "--http", "--port", 0)
    try:
        url = server.stderr.readline().split()[-1]
        yield url, Path(server.stderr.readline().split()[-1]).read_text()
    finally:
        server.terminate()
        server.communicate()


@asynccontextmanager
async def connected(chelate, transport, session, mode="auto"):
    if transport == "stdio":
        arguments = ["mcp", "--root", str(chelate.cwd), "--session", session]
        server = mcp.StdioServerParameters(command=PROGRAM, args=arguments, env=chelate.env)
        async with mcp.Client(mcp.stdio_client(server, errlog=sys.__stderr__), mode=mode) as client:
            yield client
        return
    with http_server(chelate) as (url, token):
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
            channel = streamable_http_client(f"{url}?session={session}", http_client=http)
            async with mcp.Client(channel, mode=mode) as client:
                yield client


def caller(client):
    async def call(tool, /, **arguments):
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    return call


LOAD = """import csv
rows = list(csv.DictReader(open("material/swing.csv")))
periods = [float(row["period"]) for row in rows]"""
PLOT = "import matplotlib.pyplot as plt\nplt.plot(periods);"


async def explore(client):
    call = caller(client)
    first = (await call("nb_new", title="swing"))["cells"][0]["id"]
    assert (await call("nb_edit_and_run_cell", cellId=first, source=LOAD))["status"] == "ok"
    cell = (await call("nb_add_cell", source="sum(period) / len(periods)"))["cell"]["id"]
    assert (await call("nb_run_cell", cellId=cell))["error"]["ename"] == "NameError"
    assert (await call("nb_error_context"))["cell"]["id"] == cell
    assert (await call("nb_inspect_object", name="periods"))["repr"] == "[1.0, 2.0, 6.0]"
    fixed = await call("nb_edit_and_run_cell", cellId=cell, source="sum(periods) / len(periods)")
    assert fixed["result"] == "3.0"
    plotted = await client.call_tool("nb_edit_and_run_cell", {"cellId": cell, "source": PLOT})
    assert base64.b64decode(plotted.content[1].data).startswith(b"\x89PNG")
    await call("nb_revert_cell", cellId=cell, versionIndex=1)
    assert (await call("nb_run_stale"))["result"] == "3.0"
    assert (await call("execute_bash", command="wc -l < material/swing.csv"))["output"] == "4\n"
    refused = await client.call_tool("nb_run_cell", {"cellId": "nosuch"})
    assert refused.is_error and "no cell" in refused.content[0].text
    assert (await call("execute_bash", command=r"printf '\xed\xa0\x80'"))["exit_code"] == 0


async def publish(client):
    call = caller(client)
    paper = {"path": "material/paper.md"}
    text = "# Burning\n\nThe reaction is H2 + O2 -> H2O in air.\n"
    await call("str_replace_editor", command="create", file_text=text, **paper)
    assert (await call("nb_add_step", inputs=["material/swing.csv"]))["notices"] == []
    progress = []

    async def on_progress(_, __, message):
        progress.append(message)

    started = await client.call_tool("pipeline_start", {}, progress_callback=on_progress)
    failed = started.structured_content
    assert (failed["status"], failed["findings"][0]["place"]) == ("FAIL", "material/paper.md:3")
    assert "material/paper.md:3" in started.content[0].text
    assert progress
    mended = {"old_str": "H2 + O2 -> H2O", "new_str": "2 H2 + O2 -> 2 H2O"}
    await call("str_replace_editor", command="str_replace", **paper, **mended)
    run = (await call("pipeline_start", timeout=0))["flow_run_id"]
    passed = await call("pipeline_findings", flow_run_id=run, timeout=120)
    assert passed["gates"]["notebook-replay"].startswith("PASS"), passed
    assert Path(passed["promoted_to"]).is_dir()
    return await call("finish", message="The mean period is 3 s.")


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_agent_goes_from_a_csv_to_a_promotion(chelate, write, transport):
    write("chelate.toml", "")
    write("material/swing.csv", "trial,period\n1,1.0\n2,2.0\n3,6.0\n")

    async def work():
        async with connected(chelate, transport, "pendulum") as client:
            assert len((await client.list_tools()).tools) == len(tools())
            await explore(client)
            return await publish(client)

    finished = anyio.run(work)
    assert finished["concludesTurn"]
    with chelate.prefect() as prefect:
        state = prefect.get(f"/flow_runs/{finished['flow_run_id']}").json()["state"]
        assert (state["type"], state["message"]) == ("COMPLETED", "The mean period is 3 s.")

        def tasks():
            own = {"flow_runs": {"id": {"any_": [finished["flow_run_id"]]}}}
            found = prefect.post("/task_runs/filter", json=own).json()
            return {(task["name"], task["state_type"]) for task in found}

        expected = {
            ("sum(period) / len(periods)", "FAILED"),
            ("wc -l < material/swing.csv", "COMPLETED"),
            ("create material/paper.md", "COMPLETED"),
        }
        eventually(lambda: expected <= tasks())
    chelate("sessions", "--close", "pendulum", "--root", ".")


def test_a_cell_runs_once_though_its_client_gives_up_and_goes_away(chelate):
    source = (
        "import os, time\nopen('started', 'a').write('x')\n"
        "while not os.path.exists('go'): time.sleep(.01)\nprint('done')"
    )

    async def work():
        async with connected(chelate, "stdio", "patient", mode="legacy") as client:
            cell = (await caller(client)("nb_add_cell", source=source))["cell"]["id"]
            async with anyio.create_task_group() as calls:
                calls.start_soon(client.call_tool, "nb_run_cell", {"cellId": cell})
                await anyio.to_thread.run_sync(eventually, (chelate.cwd / "started").exists)
                calls.cancel_scope.cancel()

    anyio.run(work)
    (chelate.cwd / "go").touch()
    with Client(chelate.cwd, "patient", env=chelate.env) as client:
        assert client.nb_wait().stdout == "done\n"
        client.close_session()
    assert (chelate.cwd / "started").read_text() == "x"


def test_http_needs_the_token_and_refuses_web_pages(chelate):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    with http_server(chelate) as (url, token):

        def status(**headers):
            kinds = {
                "content-type": "application/json",
                "accept": "application/json, text/event-stream",
            }
            return httpx.post(
                url, content=body, headers=kinds | headers, trust_env=False
            ).status_code

        bearer = f"Bearer {token}"
        assert status(authorization=bearer) == 200
        assert status() == status(authorization="Bearer wrong") == 401
        assert status(authorization=bearer, origin="http://localhost:3000") == 403
        assert status(authorization=bearer, host="example.org") == 421
    assert (chelate.home / "mcp-token").stat().st_mode & 0o077 == 0
