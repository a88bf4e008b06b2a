"""A promotion that a person has named, opened for reading."""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from chelate.errors import EngineError, UsageError
from chelate.gates.gate import GateResult
from chelate.gates.report import Report
from chelate.promotion import log
from chelate.promotion.bundle import MANIFEST, REPORT, Manifest
from chelate.workspace.hashes import sha256_of
from chelate.workspace.layout import Workspace


@dataclass(frozen=True)
class Stored:
    folder: Path
    manifest: Manifest
    report: Report

    @classmethod
    def at(cls, folder: Path) -> "Stored":
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            report = Report.model_validate_json(_verified(folder, manifest, REPORT).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{folder} is not a promotion: it has no {MANIFEST}.") from None
        except ValidationError:
            raise EngineError(f"{folder} is damaged, or a newer Chelate made it.") from None
        return cls(folder, manifest, report)

    @classmethod
    def named(cls, name: str, workspace: Workspace | None) -> "Stored":
        """By its folder, as `latest`, or by a part of its name that no other has."""
        if (Path(name) / MANIFEST).exists() or workspace is None:
            return cls.at(Path(name).resolve())
        promotions = log.read(workspace)
        if not promotions:
            raise UsageError("Nothing has been promoted yet. `chelate pipeline` does that.")
        if name == "latest":
            fitting = ([p for p in promotions if p.full] or promotions)[-1:]
        else:
            fitting = [p for p in promotions if os.path.basename(name.rstrip("/")) in p.name]
        if len(fitting) != 1:
            newest = ", ".join(p.name for p in (fitting or promotions)[-3:])
            raise UsageError(f"{name} names {len(fitting)} promotions. The newest are {newest}.")
        folder = workspace.results / fitting[0].name
        _check(folder, MANIFEST, fitting[0].manifest_sha256)
        return cls.at(folder)

    @property
    def steps(self) -> dict[str, GateResult]:
        """By the step's name, which is also its folder in the bundle."""
        gates = [*self.report.decisions, *self.report.reused]
        return {g.skill.removeprefix("step:"): g for g in gates if g.skill.startswith("step:")}

    @property
    def outputs(self) -> dict[str, str]:
        """The steps' outputs: their names in the bundle, by workspace path."""
        return {
            path: f"{name}/{path}"
            for name, gate in self.steps.items()
            for path in gate.provenance.get("outputs", ())
        }

    def file(self, name: str) -> Path:
        """One of its files, which is as it was sealed."""
        return _verified(self.folder, self.manifest, name)


def place(root: Path, path: str) -> Path:
    """Where a bundle's path lies in a project. A bundle may be a stranger's."""
    if path.startswith("/") or ".." in path.split("/"):
        raise UsageError(f"The bundle names {path}, which is outside any workspace.")
    return root / path


def _verified(folder: Path, manifest: Manifest, name: str) -> Path:
    _check(folder, name, manifest.files.get(name))
    return folder / name


def _check(folder: Path, name: str, sha256: str | None) -> None:
    file = place(folder, name)
    if not file.is_file() or sha256_of(file) != sha256:
        raise EngineError(f"{file} is not as it was sealed. `chelate audit` lists the damage.")
