"""Runs a skill in this process, with no service and no cache."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chelate.gates.finding import Finding, Severity
from chelate.gates.gate import GateResult, Status, verdict
from chelate.plan.catalog import Catalog, Skill
from chelate.readers.source import Files, Input
from chelate.runner.unit import artifacts_in, call, load
from chelate.skill import Job, Result


@dataclass(frozen=True)
class Trial:
    status: Status
    result: Result
    output: Path
    reads: dict[str, Path | None]
    progress: list[str]
    """Each report of progress."""

    @property
    def checked(self) -> int:
        return sum(self.result.counts.values())

    @property
    def artifacts(self) -> list[str]:
        return artifacts_in(self.output)

    def findings(self, severity: Severity | None = None, rule: str | None = None) -> list[Finding]:
        return [
            finding
            for finding in self.result.findings
            if severity in (None, finding.severity) and rule in (None, finding.rule)
        ]


def try_skill(
    skill: str | Path,
    inputs: Sequence[Path | Input],
    output: Path,
    options: Mapping[str, Any] | None = None,
    *,
    root: Path | None = None,
    gates: Sequence[GateResult] = (),
    process: Path | None = None,
) -> Trial:
    """Call a skill, given by name or by folder, once. Its artifacts go to `output`.

    `root` is the project's folder: by default, that of the first input.
    """
    found = Skill.at(skill) if isinstance(skill, Path) else Catalog()[skill]
    code = load(found)
    sources = [i if isinstance(i, Input) else Input.of(i, root) for i in inputs[:1]]
    files = sources[0].files if sources else Files(root or Path.cwd())
    for other in inputs[1:]:
        if not isinstance(other, Input):
            other = Input(other.absolute().relative_to(files.root).as_posix(), other, files)
        sources.append(other)
    output.mkdir(parents=True, exist_ok=True)
    progress: list[str] = []
    job = Job(
        inputs=sources,
        options=code.options.model_validate(options or {}),
        output=output,
        files=files,
        store=output.with_name(f"{output.name}-store"),
        progress=progress.append,
        python=sys.executable,
        gates=gates,
        process=process,
    )
    job.store.mkdir(exist_ok=True)
    result = call(code, job)
    status, _ = verdict(result.findings, sum(result.counts.values()), found.manifest.checks)
    return Trial(status, result, output, files.reads, progress)
