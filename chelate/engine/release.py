"""A held run's second half: a person has approved it, so its sealed bundle is promoted."""

from contextlib import ExitStack, suppress

from chelate.engine.caller import Caller
from chelate.errors import UsageError
from chelate.gates.report import Report
from chelate.promotion import bundle, conclusion
from chelate.workspace.atomic import write_atomically
from chelate.workspace.hashes import Hashes, sha256_of
from chelate.workspace.layout import Workspace
from chelate.workspace.lock import lock


class Release:
    """It ends as a `Run` does, in the flow's hooks."""

    held_before: Report | None = None

    def __init__(self, workspace: Workspace, run: str, caller: Caller) -> None:
        self.caller = caller
        self._workspace = workspace
        with ExitStack() as resources:
            resources.callback(lock(workspace, caller.waiting).release)
            conclusion.recover(workspace)
            self._held = held(workspace, run)
            _verify(workspace, self._held)
            write_atomically(workspace.journal, self._held.model_dump_json())
            self._resources = resources.pop_all()
        folder = str(workspace.results / f"promoted_{run}")
        self.report = self._held.model_copy(
            update={"promoted": True, "promoted_to": folder, "blocked": None}
        )

    def abandon(self, problem: BaseException) -> None:
        self.report = self._held.model_copy(update={"error": f"It is still held: {problem}"})

    def conclude(self) -> None:
        conclusion.conclude(self._workspace, self.report)

    def close(self) -> None:
        self._resources.close()


def held(workspace: Workspace, run: str | None = None) -> Report:
    report = conclusion.held_run(workspace)
    if report is None:
        raise UsageError("No run is waiting for approval in this workspace.")
    if run not in (None, report.run):
        raise UsageError(f"The run that waits for approval is {report.run}, not {run}.")
    return report


def _verify(workspace: Workspace, report: Report) -> None:
    folder = workspace.sealed / f"promoted_{report.run}"
    altered = [bundle.MANIFEST]
    with suppress(OSError):
        if sha256_of(folder / bundle.MANIFEST) == report.bundle_sha256:
            manifest = bundle.Manifest.model_validate_json((folder / bundle.MANIFEST).read_bytes())
            altered = list(bundle.differences(folder, manifest, Hashes()))
    if altered:
        raise UsageError(
            f"The held bundle is not as it was sealed: {altered[0]} differs. "
            "Run the pipeline again, and approve that run."
        )
