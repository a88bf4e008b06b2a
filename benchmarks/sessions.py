"""Agents' sessions beside jupyter_client, the OpenHands terminal and jupyter-mcp-server.

Chelate's times include the Prefect flow run and task. OpenHands needs Python 3.12 and an older MCP
SDK than the other peers, so OPENHANDS_PYTHON names an interpreter that has `openhands-tools`.
"""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from harness import CHELATE, PEERS, Side, bench, compare
from harness_interfaces import tools_of
from jupyter_client.manager import start_new_kernel

from chelate.agent import Client

CELL = "print(6 * 7)"
# A session's user thinks between calls, and the pool uses that time to fork a spare kernel.
PAUSE = 1.5
OPENHANDS = """
import sys
from openhands.tools.terminal import TerminalAction
from openhands.tools.terminal.impl import TerminalExecutor
kinds = {"default": None, "subprocess": "subprocess"}
terminals = {name: TerminalExecutor(".", terminal_type=kind) for name, kind in kinds.items()}
for line in sys.stdin:
    observed = terminals[line.strip()](TerminalAction(command="echo hi"))
    print("answer", observed.text.strip(), flush=True)
for terminal in terminals.values():
    terminal.close()
"""


def first_cell(root: Path, rounds: int) -> None:
    with ExitStack() as opened:

        def ours() -> str:
            client = opened.enter_context(Client(root))
            opened.callback(client.close_session)
            return client.nb_run_cell(client.nb_add_cell(source=CELL).cell.id).stdout

        def theirs() -> str:
            manager, client = start_new_kernel(cwd=root, stderr=subprocess.DEVNULL)
            opened.callback(manager.shutdown_kernel, now=True)
            opened.callback(client.stop_channels)
            texts: list[str] = []
            client.execute_interactive(
                CELL, output_hook=lambda message: texts.append(message["content"].get("text", ""))
            )
            return "".join(texts)

        def rest() -> None:
            opened.close()
            time.sleep(PAUSE)

        peers = {"jupyter_client": Side(theirs, rest)}
        compare("A new session's first cell", Side(ours, rest), peers, target=0.25, rounds=rounds)


def echo(root: Path, rounds: int, python: str) -> None:
    quiet = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENHANDS_SUPPRESS_BANNER": "1"}
    terminal = subprocess.Popen(
        [python, "-c", OPENHANDS],
        cwd=root,
        env=os.environ | quiet,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )

    def theirs(kind: str) -> str:
        assert terminal.stdin and terminal.stdout
        print(kind, file=terminal.stdin, flush=True)
        answer = next(line for line in terminal.stdout if line.startswith("answer"))
        return answer.split()[-1].removeprefix("\x1b[?2004l")  # One kind leaves this code in.

    with terminal, Client(root) as client:
        ours = Side(lambda: client.execute_bash("echo hi").output.strip())
        peers = {f"OpenHands ({k})": Side(partial(theirs, k)) for k in ("default", "subprocess")}
        compare("`echo hi` through the Python client", ours, peers, target=0.5, rounds=rounds)
        client.close_session()


def cell_over_mcp(root: Path, rounds: int) -> None:
    with (
        jupyter_server(root) as jupyter,
        tools_of(CHELATE, ["mcp", "--root", str(root)], {}) as ours,
        tools_of(str(PEERS / "jupyter-mcp-server"), [], jupyter) as theirs,
    ):
        added = re.search(r'"id":"(\w+)"', ours("nb_add_cell", source=CELL))
        assert added
        theirs("use_notebook", notebook_name="a", notebook_path="a.ipynb", mode="create")
        theirs("insert_cell", cell_index=0, cell_type="code", cell_source=CELL)
        peer = Side(lambda: theirs("execute_cell", cell_index=0, stream=False))
        compare(
            "A cell over MCP",
            Side(lambda: ours("nb_run_cell", cellId=added[1])),
            {"jupyter-mcp-server": peer},
            target=0.5,
            rounds=rounds,
            agree=lambda *answers: all("42" in str(answer).split() for answer in answers),
        )


@contextmanager
def jupyter_server(root: Path) -> Iterator[dict[str, str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"JUPYTER_URL": f"http://127.0.0.1:{port}", "JUPYTER_TOKEN": secrets.token_hex()}
    options = [f"--port={port}", "--ServerApp.port_retries=0", "--ip=127.0.0.1", "--allow-root"]
    with (root / "jupyter.log").open("w+") as log:
        command = [str(PEERS / "jupyter-server"), *options]
        server = subprocess.Popen(command, cwd=root, env=os.environ | settings, stderr=log)
        try:
            while "is running at" not in Path(log.name).read_text():
                if server.poll() is not None:
                    raise SystemExit(Path(log.name).read_text())
                time.sleep(0.1)
            yield settings
        finally:
            server.terminate()
            server.wait()


def main(rounds: int = 9) -> None:
    with bench() as folder:
        (root := folder / "project").mkdir()
        first_cell(root, rounds)
        if python := os.environ.get("OPENHANDS_PYTHON"):
            echo(root, 5 * rounds, python)
        else:
            print("OPENHANDS_PYTHON is not set, so the shell was not timed.", file=sys.stderr)
        cell_over_mcp(root, 3 * rounds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
