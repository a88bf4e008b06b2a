"""One task for each trial of a sweep. It may run on a Dask worker, far from its flow."""

from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed, Failed, State

from chelate import errors
from chelate.sweeps.design import Trial
from chelate.sweeps.trials import Setting


@task(name="trial", task_run_name="{trial.title}", cache_policy=NO_CACHE, persist_result=False)
def trial_task(setting: Setting, trial: Trial) -> State[Any]:
    try:
        verdict, log = setting.perform(trial)
    except errors.Cancelled:
        return Cancelled()
    if log.strip():
        get_run_logger().info("%s", log.encode(errors="replace").decode())
    if verdict.status == "FAIL":
        return Failed(message=verdict.reason, data=verdict)
    fresh = "Passed" if verdict.status == "PASS" else "Unverified"
    return Completed(
        name="Cached" if verdict.cached else fresh, message=verdict.reason, data=verdict
    )
