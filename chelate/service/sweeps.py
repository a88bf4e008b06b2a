"""The operation that runs a sweep. Its history and rollback are a skill's, by `run`."""

from typing import Any

from chelate.flows import sweep as flows
from chelate.gates.report import Report
from chelate.service.operations import Call, operation
from chelate.service.runs import follow
from chelate.workspace.layout import Workspace


@operation
def sweep(
    call: Call,
    root: str | None = None,
    name: str | None = None,
    grid: dict[str, list[Any]] | None = None,
    metrics: list[str] | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    force: bool = False,
) -> Report:
    """The points are in the `data` of its last gate."""
    folder = Workspace.find(root, call.cwd).root
    parameters: dict[str, Any] = {"root": str(folder), "name": name, "grid": grid}
    parameters |= {"metrics": metrics, "jobs": jobs, "dask": dask, "force": force}
    flow_run = call.service.flow_runs.create(flows.sweep, folder.name, parameters)
    flow_run.parameters = parameters  # The server's copy has null for an infinity.
    return follow(call, flows.sweep, flow_run, call.caller())
