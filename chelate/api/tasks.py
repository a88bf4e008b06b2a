"""Gates for your own Prefect flow. A task fails wherever its command's exit status is not 0."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from chelate import api
from chelate.gates.report import Report

P = ParamSpec("P")


class Stopped(Exception):
    """A gate failed, or the run was held or fell short of `require`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)  # So that it survives pickling between processes.
        self.report = report

    def __str__(self) -> str:
        failed = [f"{g.skill}: {g.reason}." for g in self.report.decisions if g.status == "FAIL"]
        return " ".join([*failed, self.report.outcome]).strip()


def _gate(function: Callable[P, Report]) -> Task[P, Report]:
    @wraps(function)
    def gated(*arguments: P.args, **named: P.kwargs) -> Report:
        report = function(*arguments, **named)
        if report.exit_status:
            raise Stopped(report)
        return report

    # Prefect's cache sees a path and not its content, so it would repeat a stale PASS.
    return task(name=f"chelate-{function.__name__}", cache_policy=NO_CACHE)(gated)


pipeline = _gate(api.pipeline)
check = _gate(api.check)
run = _gate(api.run)
