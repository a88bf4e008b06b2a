"""One run: open it, take its stages, and finish it with a report."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from chelate.engine.caller import Caller
from chelate.engine.coverage import unverified
from chelate.engine.ledger import Ledger
from chelate.engine.sealing import seal_run
from chelate.engine.stage import Stage
from chelate.engine.turns import Turns
from chelate.errors import InputError, UsageError
from chelate.gates.gate import GateResult, file_hashes
from chelate.gates.report import Report, now
from chelate.plan.plan import PASSES, make_plan
from chelate.plan.request import Project, Request
from chelate.promotion import conclusion
from chelate.promotion.clashes import refuse_clashes
from chelate.runner.context import Context
from chelate.runner.host import host
from chelate.runner.steps import program_of
from chelate.workspace.atomic import remove_tree
from chelate.workspace.layout import RUN_FOLDERS, Workspace, outside_state, timestamp
from chelate.workspace.lock import lock
from chelate.workspace.toml_file import TomlFile
from chelate.workspace.waivers import Waivers

_CHECKS_KEPT = 10


class Run:
    """Opening one checks the command and configuration, and changes nothing if they are wrong."""

    def __init__(self, request: Request, caller: Caller, flow_run_id: str = "") -> None:
        """Without a flow run it is a dry run, which takes no lock and leaves `process/` alone."""
        self.request = request
        self.caller = caller
        self._resources = ExitStack()
        self._workspace = Workspace(request.root)
        self._is_pipeline = (
            request.command == "pipeline" and bool(flow_run_id) and not request.point
        )
        self.held_before: Report | None = None
        self._stages_ahead = list(PASSES)
        try:
            self._open(flow_run_id)
        except BaseException:
            self._resources.close()
            raise

    def stages(self) -> Iterator[Stage]:
        """Each stage that has work, up to the first FAIL."""
        while self._stages_ahead:
            self.caller.cancellation.check()
            name = self._stages_ahead.pop(0)
            turns = self.turns.of(name)
            stage = Stage(name, turns, self.ledger, self.caller, self.request.keep_going)
            if turns:
                yield stage
                stage.conclude()
            if stage.failed and self.request.command != "check":
                self.report.terminated_by = stage.failed[0]
                self.ledger.skipped += self._left_undone()
                return

    def finish(self) -> Report:
        """Give the verdict. A pipeline that may be promoted is also sealed."""
        self._sum_up()
        report = self.report
        if self._is_pipeline and report.status != "FAIL":
            seal_run(self.context, self.ledger, report, self.turns.uncovered, self.waivers)
            if report.terminated_by:
                self._sum_up()
        self.caller.cancellation.check()
        report.finished = now()
        return report

    def abandon(self, problem: BaseException) -> None:
        """The run will not reach its end, or could not be promoted when it had."""
        self._sum_up()
        cancelled = self.caller.cancellation.requested
        text = "The run was cancelled" if cancelled else self.context.secrets.hide(str(problem))
        conclusion.interrupt(self.report, text, cancelled)

    def conclude(self) -> None:
        """Promote or lock, and record the report."""
        if self._is_pipeline:
            conclusion.conclude(self._workspace, self.report, self.context.secrets.hide)

    def close(self) -> None:
        with self._resources, suppress(OSError):
            self.context.cache.hashes.save()
        if self.ledger.archive:
            self.ledger.archive.drop_if_promoted()

    def _open(self, flow_run_id: str) -> None:
        request, workspace = self.request, self._workspace
        if self._is_pipeline:
            self._lock(workspace)
            refuse_clashes(workspace)
            conclusion.recover(workspace)
        run = timestamp(workspace.last_run() if self._is_pipeline else "")
        project = Project.of(request)
        state = self._state_of(project)
        cache = host().cache(state / "cache")
        plan = make_plan(request, project, cache.hashes)
        unconfined = any(not s.skill.manifest.confined for s in plan.skills)
        if request.command == "run" and unconfined and project.is_workspace and flow_run_id:
            self._lock(workspace)
        process = workspace.process if self._is_pipeline else state / "runs" / run
        mirrors = state / "mirrors"
        if request.point:
            process = request.point.process
            mirrors = process.with_name(f".{process.name}.mirrors")
            self._resources.callback(remove_tree, mirrors)
        if not flow_run_id:
            process = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        env = self.caller.environment(project)
        self.context = Context(host(), request, project, plan, cache, env, process, mirrors)
        self.waivers = TomlFile.read(workspace.waivers) if project.is_workspace else TomlFile("")
        waived = {waiver.fingerprint for waiver in self.waivers.as_model(Waivers).waiver}
        self.ledger = Ledger(self.context, run, waived)
        self.turns = Turns(self.context, self.ledger)
        self._check_ahead()
        self.report = Report(
            run=run,
            command="run" if request.point else request.command,
            flow_run_id=flow_run_id,
            root=str(request.root),
            mode=request.mode,
            intent=self.context.secrets.hide(request.intent),
            started=now(),
            process=str(process),
            settings=file_hashes(
                {file.name: file.sha256 for file in (project.source, self.waivers) if file.sha256}
            ),
        )
        if self._is_pipeline:
            self.held_before = conclusion.held_run(workspace)
            self.ledger.archive = conclusion.begin(workspace, self.report)
        elif request.command == "check" and flow_run_id:
            _drop_old_checks(state / "runs")
        process.mkdir(parents=True, exist_ok=True)

    def _lock(self, workspace: Workspace) -> None:
        self._resources.callback(lock(workspace, self.caller.waiting).release)

    def _state_of(self, project: Project) -> Path:
        """`check` neither writes beside the files nor trusts a cache that came with them."""
        if project.is_workspace and self.request.command != "check":
            self._workspace.make_state()
            return self._workspace.state
        return outside_state(self.request.command, project.root)

    def _check_ahead(self) -> None:
        context, plan = self.context, self.context.plan
        if self.request.command != "run" and not (plan.inventory.inputs or plan.steps):
            names = ", ".join(self.request.inputs or context.project.config.inputs)
            if not (self.request.selected or any(skill.asked for skill in plan.skills)):
                raise UsageError(f"There is nothing to check: no file matches {names}.")
        for planned in plan.skills:
            self.turns.skill_work(planned, []).check_options(self.caller.cancellation)
        for step in plan.steps:
            if step.name in plan.scheduled:
                self._check_interpreter_is_chosen(step.step.kernel)
                with suppress(InputError):  # Its gate will say so.
                    program_of(context, step).prepare()

    def _check_interpreter_is_chosen(self, kernel: str | None) -> None:
        project = self.context.project
        chosen = kernel or project.config.python or (project.root / ".venv").is_dir()
        if self.caller.env is None and not chosen:
            raise UsageError(
                "No shell started this run, so it cannot tell which Python the steps need. "
                "Set `python` in chelate.toml, or run `chelate deploy`, which records it."
            )

    def _left_undone(self) -> list[str]:
        plan, items = self.context.plan, self.turns.expected_items()
        names = []
        for stage in (name for name in self._stages_ahead if name != "scan"):
            names += [step.name for step in plan.steps if stage == "analysis"]
            names += [planned.name for planned, _ in self.turns.units(stage, items)]
        return [name for name in names if name in plan.scheduled]

    def _sum_up(self) -> None:
        report, entries, plan = self.report, self.ledger.entries.values(), self.context.plan
        seen = self.context.inventory.seen
        report.inputs = file_hashes({path: file.sha256 for path, file in seen.items()})
        report.decisions = [entry.result for entry in entries if not entry.reused]
        report.reused = [entry.result for entry in entries if entry.reused]
        report.skipped = [name for name in self.ledger.skipped if name not in self.ledger.entries]
        results = self.ledger.results
        failed = any(result.status == "FAIL" for result in results)
        alone = self.request.command == "run"
        stopped = report.terminated_by is not None
        report.unverified = [
            *(f"{what}: {why}" for what, why in plan.omissions.items()),
            *unverified(
                results, plan.inventory, files=not (stopped or alone or self.request.point)
            ),
        ]
        if alone and not report.unverified:
            report.unverified = self._unread(results)
        report.status = "FAIL" if failed else "UNVERIFIED" if report.unverified else "PASS"

    def _unread(self, results: list[GateResult]) -> list[str]:
        """For one skill: that it checked nothing, or which named files it does not read."""
        read = {file.path for result in results for file in result.inputs}
        skill = self.request.selected[0]
        named = sorted(self.context.inventory.named & self.context.inventory.inputs.keys())
        return [
            *(
                f"{skill}: {r.reason}"
                for r in results
                if r.skill == skill and r.status == "UNVERIFIED"
            ),
            *(
                f"{path}: {skill} does not read this kind of file"
                for path in named
                if path not in read
            ),
        ]


def _drop_old_checks(runs: Path) -> None:
    for old in sorted(runs.glob(RUN_FOLDERS))[:-_CHECKS_KEPT]:
        with suppress(OSError):  # Another check may be doing the same.
            remove_tree(old)
