"""Performs one trial, once, on whichever machine is given it."""

from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from chelate.engine.caller import Caller
from chelate.engine.run import Run
from chelate.errors import Cancelled, ChelateError
from chelate.gates.gate import Status
from chelate.gates.report import Report
from chelate.plan.request import Point, Request
from chelate.runner.context import Context, Outcome
from chelate.runner.steps import program_of
from chelate.sweeps.attempt import Attempt
from chelate.sweeps.design import Trial
from chelate.workspace.atomic import remove_tree, write_atomically
from chelate.workspace.config import Step
from chelate.workspace.hashes import digest

_MOST_LOG = 8000


class Verdict(BaseModel):
    status: Status
    reason: str = ""
    cached: bool = False
    """None of its own steps had to run."""
    basis: str | None = None
    """What its steps ran on. Points can be compared only if it is the same."""
    outputs: dict[str, list[str]] = {}
    """By the label of each step."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What the trials of one attempt have in common."""

    root: Path
    attempt: Attempt
    steps: list[Step]
    """As they were when the sweep began."""
    force: bool
    env: dict[str, str] | None

    def folder_of(self, trial: Trial) -> Path:
        return self.attempt.round / ("shared" if trial.values is None else "points") / trial.id

    def verdict_on(self, trial: Trial) -> Verdict | None:
        with suppress(FileNotFoundError):
            return Verdict.model_validate_json(self._record_of(trial).read_bytes())
        return None

    def perform(self, trial: Trial) -> tuple[Verdict, str]:
        """Its verdict and the end of its log. A trial that is sent twice still runs once."""
        if not self.attempt.is_wanted():
            raise Cancelled("The sweep was stopped.")
        record, log = self._record_of(trial), list[str]()
        record.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(record.with_suffix(".lock")):
            if verdict := self.verdict_on(trial):
                return verdict.model_copy(update={"cached": True}), ""
            try:
                verdict = self._run(trial, log)
            except Cancelled:
                raise
            except (ChelateError, OSError) as problem:
                verdict = Verdict(status="FAIL", reason=str(problem))
            write_atomically(record, verdict.model_dump_json())
        return verdict, "".join(log)[-_MOST_LOG:]

    def _record_of(self, trial: Trial) -> Path:
        return self.attempt.folder / "verdicts" / f"{trial.id}.json"

    def _run(self, trial: Trial, log: list[str]) -> Verdict:
        def record(kind: str, name: str, work: Callable[[], Outcome]) -> Outcome:
            outcome = work()
            log.append(outcome.log[-_MOST_LOG:])
            return outcome

        request = self._request(trial)
        remove_tree(self.folder_of(trial))  # A worker may have died in it.
        with (
            self.attempt.while_wanted() as cancellation,
            closing(Run(request, Caller(self.env, cancellation=cancellation), "trial")) as run,
        ):
            for stage in run.stages():
                if stage.name == "gates" and trial.values is None:
                    break  # A gate may need what later steps make, so that is left to the points.
                for name in stage.names:  # In order, since the trials already fill the cores.
                    stage.perform(name, record)
            report = run.finish()
            _drop_what_is_common(run, trial)
            steps = {n: e for n, e in run.ledger.entries.items() if n in trial.only}
            own = [entry.result for name, entry in steps.items() if name not in trial.shared]
            # A shared step that had to run again may have given this trial other data.
            rerun = any(not entry.result.cached for n, entry in steps.items() if n in trial.shared)
            return Verdict(
                status=report.status,
                reason=_reason(report),
                cached=bool(own) and all(result.cached for result in own),
                basis=None
                if rerun or report.status == "FAIL"
                else basis_of(run.context, trial.only),
                outputs={name: list(entry.product.outputs) for name, entry in steps.items()},
            )

    def _request(self, trial: Trial) -> Request:
        """A shared step is taken from the cache, whatever it says: its own trial has just run."""
        steps = [
            step.model_copy(
                update={"cache": step.label in trial.shared or (step.cache and not self.force)}
            )
            for step in self.steps
        ]
        point = Point(
            process=self.folder_of(trial), parameters=trial.parameters, steps=steps, only=trial.only
        )
        return Request(root=self.root, workspace=self.root, point=point)


def basis_of(context: Context, labels: Collection[str]) -> str | None:
    """Covers the files and packages of these steps. None if a file has been written meanwhile."""
    steps = [planned for planned in context.plan.steps if planned.name in labels]
    notebooks = filter(None, (planned.step.notebook for planned in steps))
    paths = sorted({*context.plan.sources, *notebooks, *(p for step in steps for p in step.reads)})
    if context.inventory.changed(paths):
        return None
    packages = [program_of(context, step).interpreter.fingerprint(context.env) for step in steps]
    return digest(packages, [(path, context.inventory.see(path).sha256) for path in paths])


def _drop_what_is_common(run: Run, trial: Trial) -> None:
    """Each point would otherwise hold a copy of all that came before its own steps."""
    for name, entry in run.ledger.entries.items():
        common = name in trial.shared or entry.result.stage in ("scan", "ingest")
        if common and entry.result.status != "FAIL":
            remove_tree(run.context.process / name.removeprefix("step:"))
            for file in run.context.process.glob(f"gates/{name}_{run.report.run}.json"):
                file.unlink()


def _reason(report: Report) -> str:
    failed = (f"{gate.skill}: {gate.reason}" for gate in report.decisions if gate.status == "FAIL")
    return next(failed, next(iter(report.unverified), ""))
