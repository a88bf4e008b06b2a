"""Operations by which a person accepts a finding or releases a held run."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from prefect.exceptions import ObjectNotFound
from prefect.states import Pending

from chelate.engine import waiving
from chelate.engine.release import held
from chelate.flows import pipeline as flows
from chelate.gates.report import Report
from chelate.plan.request import Request
from chelate.service.operations import Call, operation
from chelate.service.runs import create_pipeline_run, follow
from chelate.workspace.layout import Workspace
from chelate.workspace.waivers import Waiver


@operation
def approve(call: Call, root: str | None = None, run: str | None = None) -> Report:
    call.require_person("approve a run")
    workspace = Workspace.find(root, call.cwd)
    report = held(workspace, run)
    client, flow_run = call.service.flow_runs.client, None
    with suppress(ObjectNotFound):  # Prefect's history may be gone. The bundle is not.
        client.set_flow_run_state(UUID(report.flow_run_id), Pending(), force=True)
        flow_run = client.read_flow_run(UUID(report.flow_run_id))
    request = Request.pipeline(root, call.cwd)
    flow_run = flow_run or create_pipeline_run(call, request, deployed=False)
    flow_run.parameters["root"] = str(workspace.root)
    return follow(call, flows.pipeline, flow_run, replace(call.caller(), approves=report.run))


@operation
def waive(
    call: Call, fingerprint: str, reason: str | None = None, root: str | None = None
) -> Waiver:
    """Without a reason, it accepts the one that an agent proposed."""
    call.require_person("waive a finding")
    return waiving.waive(Workspace.find(root, call.cwd), fingerprint, reason)


@operation
def propose_waiver(call: Call, fingerprint: str, reason: str, root: str | None = None) -> Waiver:
    return waiving.propose(Workspace.find(root, call.cwd), fingerprint, reason)


@operation
def proposed_waivers(call: Call, root: str | None = None) -> list[Waiver]:
    return waiving.proposals(Workspace.find(root, call.cwd))


@operation
def refuse_waiver(call: Call, fingerprint: str, root: str | None = None) -> None:
    waiving.withdraw(Workspace.find(root, call.cwd), fingerprint)
