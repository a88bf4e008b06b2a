"""Flows that try parameters out and never promote: a sweep, and one notebook."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any

import psutil
from prefect import flow
from prefect.futures import PrefectFuture
from prefect.states import State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from chelate.engine.caller import Caller, current_caller
from chelate.errors import EngineError, UsageError
from chelate.flows.pipeline import GATED, current_flow_run, gated, run_name
from chelate.flows.progress import showing_progress
from chelate.sweeps.course import Course
from chelate.sweeps.design import Trial
from chelate.sweeps.notebook import notebook_request
from chelate.sweeps.trials import Setting, Verdict
from chelate.tasks.sweep import trial_task
from chelate.workspace.sweep import Sweep

Runner = TaskRunner[PrefectFuture[Any]]


@flow(name="chelate-notebook", flow_run_name=run_name, **GATED)
def notebook(root: str, path: str, parameters: dict[str, Any] | None = None) -> State[Any]:
    """Run one notebook and gate its outputs. Nothing is promoted.

    Args:
        root: The workspace's folder.
        path: The notebook, relative to the workspace. If a step runs it, that step is used.
        parameters: Values to set after its cell tagged `parameters`.
    """
    return gated(notebook_request(root, path, parameters or {}))


@flow(name="chelate-sweep", flow_run_name=run_name, **GATED)
def sweep(
    root: str,
    name: str | None = None,
    grid: dict[str, list[Any]] | None = None,
    metrics: list[str] | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    force: bool = False,
) -> State[Any]:
    """Run a workspace's steps at each point of a sweep, and record the round.

    Args:
        root: The workspace's folder.
        name: The sweep, as [sweep.NAME] in chelate.toml. Not needed if there is only one.
        grid: Values for each parameter, over those of the sweep.
        metrics: The numbers for the table, each as file#key.
        jobs: How many points run at once on the worker's machine.
        dask: The address of a Dask scheduler, whose workers then run the points.
        force: Take no step from the cache.
    """
    caller = current_caller_or_new()
    changes = {"grid": grid, "metrics": metrics, "jobs": jobs, "dask": dask}
    course, flow_run_id = Course(root, name, changes, caller), current_flow_run().id
    with (
        showing_progress(flow_run_id, caller),
        course.attempted(str(flow_run_id), force) as setting,
    ):
        with _runner(course.sweep, setting) as runner:
            for wave in course.waves(setting):
                for trial, verdict in _as_they_end(runner, setting, wave, caller):
                    course.settle(trial, verdict)
        return gated(course.hand_over(setting))


def current_caller_or_new() -> Caller:
    """Dask is sent the flow's function with all that it names, and cannot take a ContextVar."""
    return current_caller.get() or Caller()


@contextmanager
def _runner(sweep: Sweep, setting: Setting) -> Iterator[Runner]:
    with _dask_runner(sweep.dask) if sweep.dask else _threads(sweep.jobs) as runner:
        try:
            yield runner
        except BaseException:
            setting.attempt.stop()  # Leaving the runner waits for its tasks.
            raise


def _threads(jobs: int | None) -> Any:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    return ThreadPoolTaskRunner(jobs or cores)


@contextmanager
def _dask_runner(address: str) -> Iterator[Any]:
    if not find_spec("prefect_dask"):
        raise UsageError('A sweep on Dask needs the extra: pip install "chelate[dask]"')
    from prefect_dask import DaskTaskRunner

    with DaskTaskRunner(address=address) as runner:
        try:
            _ = runner.client
        except OSError as problem:
            raise EngineError(f"The Dask scheduler does not answer: {problem}") from None
        yield runner


def _as_they_end(
    runner: Runner, setting: Setting, trials: list[Trial], caller: Caller
) -> Iterator[tuple[Trial, Verdict]]:
    """Prefect's own `as_completed` would not hear a Cancel while a cluster has no workers."""
    ended: SimpleQueue[PrefectFuture[Any]] = SimpleQueue()
    pending = {}
    for trial in trials:
        caller.cancellation.check()
        future = runner.submit(trial_task, {"setting": setting, "trial": trial})
        pending[id(future)] = trial
        future.add_done_callback(ended.put)
    while pending:
        caller.cancellation.check()
        with suppress(Empty):
            future = ended.get(timeout=0.2)
            yield pending.pop(id(future)), _verdict_of(future)
    caller.cancellation.check()


def _verdict_of(future: PrefectFuture[Any]) -> Verdict:
    try:
        answer = future.result(raise_on_failure=False)
    except Exception as problem:  # Dask gives up on a task that several workers died with.
        answer = problem
    if isinstance(answer, Verdict):
        return answer
    return Verdict(status="FAIL", reason=f"it gave no result: {answer!r}")
