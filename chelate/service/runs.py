"""Operations that run gates: the pipeline, a check, and one skill."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

from prefect import Flow
from prefect.client.schemas.objects import FlowRun
from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from chelate.engine.caller import Caller
from chelate.engine.preview import Preview, preview, warm_up
from chelate.flows import pipeline as flows
from chelate.gates.report import Report
from chelate.plan.request import Mode, Project, Request
from chelate.service.operations import Call, operation
from chelate.workspace.layout import Workspace


@with_config(ConfigDict(extra="forbid"))
class Pipeline(TypedDict, total=False):
    """What a caller may say of a pipeline run. Prefect stores it as the flow's parameters."""

    root: str | None
    mode: Mode
    inputs: list[str]
    selected: list[str]
    intent: str
    keep_going: bool
    force: bool


@operation
def pipeline(call: Call, dry_run: bool = False, **parameters: Unpack[Pipeline]) -> Report | Preview:
    request = Request.pipeline(cwd=call.cwd, **parameters)
    if dry_run:
        return preview(request, call.caller())
    with _using_the_wait(call, request):
        flow_run = create_pipeline_run(call, request, deployed=_may_be_held(call, request))
    return follow(call, flows.pipeline, flow_run, call.caller())


@operation
def check(call: Call, paths: tuple[str, ...], force: bool = False) -> Report:
    request = Request.check(paths, call.cwd, force=force)
    return _run(call, flows.check, request, f"check {request.root.name}")


@operation
def run(
    call: Call,
    skill: str,
    root: str | None = None,
    inputs: tuple[str, ...] = (),
    options: dict[str, Any] | None = None,
    force: bool = False,
) -> Report:
    request = Request.run(skill, root, call.cwd, inputs, options=options or {}, force=force)
    return _run(call, flows.skill, request, f"{skill} in {request.root.name}")


def _run(call: Call, flow: Flow[Any, Any], request: Request, name: str) -> Report:
    with _using_the_wait(call, request):
        flow_run = call.service.flow_runs.create(flow, name, {})
    flows.current_request.set(request)
    return follow(call, flow, flow_run, call.caller())


def follow(call: Call, flow: Flow[Any, Any], flow_run: FlowRun, caller: Caller) -> Report:
    """The answer goes out as soon as the report stands, while the flow's thread tidies up."""
    call.notify({"event": "opened", "flow_run_id": flow_run.id})
    call.service.flow_runs.start(flow, flow_run, caller)
    return caller.report.result()


def create_pipeline_run(call: Call, request: Request, *, deployed: bool) -> FlowRun:
    flow_runs = call.service.flow_runs
    deployment_id = call.service.registry.pipeline_of(request) if deployed else None
    parameters = request.model_dump(mode="json", include=set(Pipeline.__annotations__))
    return flow_runs.create(flows.pipeline, request.root.name, parameters, deployment_id)


@contextmanager
def _using_the_wait(call: Call, request: Request) -> Iterator[None]:
    """The server takes seconds longer to start than the worker does."""
    server, over = call.service.server, threading.Event()
    if server and not server.is_up():
        caller = Caller(call.env, cancellation=call.cancellation)
        arguments = (request, caller, lambda: not over.is_set())
        threading.Thread(target=warm_up, args=arguments, name="warm-up", daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _may_be_held(call: Call, request: Request) -> bool:
    """Prefect suspends only a deployment's run."""
    by_agent = call.env.get("CHELATE_AGENT") or Workspace(request.root).agent_mark.exists()
    return bool(by_agent or Project.of(request).config.approval)
