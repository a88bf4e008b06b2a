"""The course of one sweep: which trials are due, and the round that their verdicts make."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from chelate.engine.caller import Caller
from chelate.engine.run import Run
from chelate.errors import InputError, UsageError
from chelate.plan.request import Point, Project, Request
from chelate.sweeps.attempt import Attempt
from chelate.sweeps.design import Trial, choose, design
from chelate.sweeps.trials import Setting, Verdict, basis_of
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import CONFIG, Workspace

MANAGER = "multi-dim-manager"
_DRIFTED = "the steps' files or packages changed while the sweep ran, so run it again"


class Course:
    """Making one checks the command and the configuration, and changes nothing."""

    def __init__(
        self, root: str, name: str | None, changes: Mapping[str, Any], caller: Caller
    ) -> None:
        request = Request.pipeline(root, Path.cwd())
        self._project = project = Project.of(request)
        self._caller = caller
        self.name, self.sweep = choose(project, name, changes)
        # A shell's variables and active environment mean nothing on another machine.
        self._env = None if self.sweep.dask else caller.env
        if self.sweep.dask and not (project.config.python or (project.root / ".venv").is_dir()):
            raise UsageError(
                "Dask's workers cannot tell which Python the steps need. "
                "Set `python` in chelate.toml, or run `chelate deploy`, which records it."
            )
        request.point = Point(process=Workspace(project.root).state / "dry-run")
        with closing(Run(request, Caller(self._env))) as dry_run:
            try:
                self._design = design(dry_run.context, self.sweep)
                self._basis = basis_of(dry_run.context, self._design.points[0].only)
            except InputError as problem:
                raise UsageError(f"{problem.at}: {problem}") from None
            self._code = list(dry_run.context.inventory.code)
        self._verdicts: dict[str, Verdict] = {}
        self._finished = 0

    @contextmanager
    def attempted(self, flow_run_id: str, force: bool) -> Iterator[Setting]:
        project, caller = self._project, self._caller
        with (
            Attempt.begun(
                Workspace(project.root), self.name, flow_run_id, caller.waiting
            ) as attempt,
            caller.cancellation.calling(attempt.stop),
        ):
            source = attempt.round / "source"
            write_atomically(source / CONFIG, project.source.text)
            for path in self._code:
                (source / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(project.root / path, source / path)
            yield Setting(project.root, attempt, project.config.step, force, self._env)

    def waves(self, setting: Setting) -> Iterator[list[Trial]]:
        """The trials that can run together. Give each its verdict before asking for more."""
        for wave in [*self._design.waves, self._design.points]:
            due = []
            for trial in wave:
                failed = next(filter(self._has_failed, trial.shared.values()), None)
                if verdict := self._verdicts[failed] if failed else setting.verdict_on(trial):
                    self.settle(trial, verdict)
                else:
                    due.append(trial)
            yield due

    def settle(self, trial: Trial, verdict: Verdict) -> None:
        if trial.values is not None:
            self._finished += 1
            if verdict.status != "FAIL" and not (verdict.basis and verdict.basis == self._basis):
                verdict = verdict.model_copy(update={"status": "UNVERIFIED", "reason": _DRIFTED})
        self._verdicts[trial.id] = verdict
        text = f"{self._finished} of {len(self._design.points)}"
        self._caller.tell(
            {"event": "progress", "stage": "points", "skill": self.name, "text": text}
        )

    def hand_over(self, setting: Setting) -> Request:
        """Lay the round out, and give the request by which the manager records it."""
        points = []
        for trial in self._design.points:
            verdict = self._verdicts[trial.id]
            folders = {label: f"shared/{by}" for label, by in trial.shared.items()}
            failed = (f for label, f in folders.items() if self._has_failed(trial.shared[label]))
            own = next(failed, f"points/{trial.id}")
            outputs = {
                path: f"{folders.get(label, own)}/{label.removeprefix('step:')}/{path}"
                for label in self._design.varied
                for path in verdict.outputs.get(label, [])
            }
            facts = verdict.model_dump(include={"status", "reason", "cached"})
            places = {"folder": own, "outputs": outputs}
            points.append({"id": trial.id, "parameters": trial.values, **facts, **places})
        document = {
            "format": 1,
            "flow_run_id": setting.attempt.flow_run_id,
            "metrics": self.sweep.metrics,
            "points": points,
        }
        attempt, root = setting.attempt, self._project.root
        write_atomically(attempt.round / "points.json", to_json(document, inf_nan_mode="strings"))
        options = {"action": "record", "sweep": self.name, "attempt": attempt.folder.name}
        return Request.run(MANAGER, str(root), root, options=options)

    def _has_failed(self, trial_id: str) -> bool:
        return self._verdicts[trial_id].status == "FAIL"
