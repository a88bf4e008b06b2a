"""Operations that run gates: the pipeline, a check, and one skill."""

import threading
from typing import Any

from prefect import Flow

from chelate.engine.preview import Preview, preview
from chelate.flows import pipeline as flows
from chelate.flows.launch import launch
from chelate.gates.report import Report
from chelate.plan.request import Mode, Request
from chelate.service.operations import Call, operation

_PIPELINE_PARAMETERS = {"root", "mode", "inputs", "selected", "intent", "keep_going", "force"}


@operation
def pipeline(
    call: Call,
    root: str | None = None,
    mode: Mode = "a",
    inputs: tuple[str, ...] = (),
    selected: tuple[str, ...] = (),
    intent: str = "",
    keep_going: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> Report | Preview:
    request = Request.pipeline(
        root,
        call.cwd,
        inputs,
        mode=mode,
        selected=selected,
        intent=intent,
        keep_going=keep_going,
        force=force,
    )
    if dry_run:
        return preview(request, call.caller())
    parameters = request.model_dump(mode="json", include=_PIPELINE_PARAMETERS)
    return _run(call, flows.pipeline, request, request.root.name, parameters)


@operation
def check(call: Call, paths: tuple[str, ...], force: bool = False) -> Report:
    request = Request.check(paths, call.cwd, force=force)
    return _run(call, flows.check, request, f"check {request.root.name}", {})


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
    return _run(call, flows.skill, request, f"{skill} in {request.root.name}", {})


def _run(
    call: Call, flow: Flow[Any, Any], request: Request, name: str, parameters: dict[str, Any]
) -> Report:
    """The answer goes out as soon as the report stands, while the flow's thread tidies up."""
    flow_runs, caller = call.service.flow_runs, call.caller()
    flow_run = flow_runs.create(flow, name, parameters)
    call.notify({"event": "opened", "flow_run_id": flow_run.id})
    root = request.root if request.command == "pipeline" else None

    def work() -> None:
        try:
            with flow_runs.running(flow_run.id, caller.cancellation, root):
                flows.current_request.set(request)
                launch(flow, flow_run, caller)
        except OSError as problem:
            caller.report.set_exception(problem)

    threading.Thread(target=work, name="flow", daemon=True).start()
    return caller.report.result()
