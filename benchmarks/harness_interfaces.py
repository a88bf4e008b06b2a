"""The ways in which users reach Chelate. Each has a copy of the project to itself."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
import mcp
from anyio.from_thread import start_blocking_portal
from harness import CHELATE, command

from chelate import api


class Interface:
    """`pipeline` and `run` return what its user gets, and `report` reads that."""

    def __init__(self, root: Path, resources: ExitStack) -> None:
        self.root = root
        self._resources = resources
        root.mkdir(parents=True, exist_ok=True)
        (root / "chelate.toml").touch()

    def pipeline(self, force: bool) -> Any:
        raise NotImplementedError

    def run(self, skill: str, paths: Sequence[str], options: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def report(self, answer: Any) -> Any:
        return json.loads(answer)


class CommandLine(Interface):
    def pipeline(self, force: bool) -> str:
        return command(CHELATE, "pipeline", "--json", *(["--force"] * force), cwd=self.root)

    def run(self, skill: str, paths: Sequence[str], options: Mapping[str, Any]) -> str:
        pairs = (f"--set={key}={json.dumps(value)}" for key, value in options.items())
        inputs = (f"--input={path}" for path in paths)
        return command(CHELATE, "run", skill, *inputs, *pairs, "--json", cwd=self.root)


class Python(Interface):
    def pipeline(self, force: bool) -> api.Report:
        return api.pipeline(self.root, force=force)

    def run(self, skill: str, paths: Sequence[str], options: Mapping[str, Any]) -> api.Report:
        files = (self.root / path for path in paths)
        return api.run(skill, *files, options=options, root=self.root)

    def report(self, answer: api.Report) -> Any:
        return answer.model_dump()


class Mcp(Interface):
    @cached_property
    def _call(self) -> Callable[..., str]:
        arguments = ["mcp", "--root", str(self.root)]
        return self._resources.enter_context(tools_of(CHELATE, arguments, {}))

    def pipeline(self, force: bool) -> str:
        return self._call("pipeline_start", force=force)

    def run(self, skill: str, paths: Sequence[str], options: Mapping[str, Any]) -> str:
        return self._call("run_skill", skill=skill, inputs=list(paths), options=dict(options))

    def report(self, answer: str) -> Any:
        (file,) = re.findall(r"^The whole report: (.*)", answer, re.MULTILINE)
        return json.loads(Path(file).read_bytes())


class Deployment(Interface):
    """From creating the run through Prefect's API until its index is written."""

    @cached_property
    def _create(self) -> Callable[[bool], object]:
        name = json.loads(command(CHELATE, "deploy", "--json", cwd=self.root))["deployments"]
        server = self._resources.enter_context(prefect_api())
        deployment = server.get(f"/deployments/name/{name['pipeline']}").json()["id"]
        return lambda force: server.post(
            f"/deployments/{deployment}/create_flow_run", json={"parameters": {"force": force}}
        ).raise_for_status()

    def pipeline(self, force: bool) -> Path:
        before = set(self.root.glob("_broadcast/pipeline_index_*"))
        self._create(force)
        while not (new := set(self.root.glob("_broadcast/pipeline_index_*")) - before):
            time.sleep(0.005)
        return new.pop()

    def report(self, answer: Path) -> Any:
        return json.loads((self.root / json.loads(answer.read_bytes())["report"]).read_bytes())


ALL = {"CLI": CommandLine, "Python": Python, "MCP": Mcp, "deployment": Deployment}


@contextmanager
def interfaces(folder: Path, *names: str) -> Iterator[dict[str, Interface]]:
    with ExitStack() as resources:
        yield {name: ALL[name](folder / name, resources) for name in names or ALL}


def prefect_api() -> httpx.Client:
    settings = json.loads(command(CHELATE, "env", "--json"))
    auth = tuple(settings["PREFECT_API_AUTH_STRING"].split(":"))
    return httpx.Client(base_url=settings["PREFECT_API_URL"], auth=auth, timeout=60)


@contextmanager
def tools_of(
    program: str, arguments: list[str], env: dict[str, str]
) -> Iterator[Callable[..., str]]:
    """Calls the tools of an MCP server on stdio, and gives each one's text."""
    server = mcp.StdioServerParameters(command=program, args=arguments, env=os.environ | env)
    with (
        open(os.devnull, "w") as nowhere,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(mcp.stdio_client(server, nowhere))) as client,
    ):

        def call(tool: str, **parameters: object) -> str:
            result = portal.call(client.call_tool, tool, parameters)
            return "\n".join(getattr(block, "text", "") for block in result.content)

        yield call
