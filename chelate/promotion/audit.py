"""Proves promotions intact, from their files alone. It trusts no remembered hash."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError, computed_field

from chelate.promotion import log
from chelate.promotion.bundle import CHECKSUM, INPUTS, MANIFEST, Manifest, checksum_of, mismatches
from chelate.promotion.crate import CRATE, described
from chelate.workspace.hashes import sha256_of
from chelate.workspace.layout import Workspace

Kind = Literal["changed", "removed", "added", "unreadable", "log", "foreign", "latest"]
_MESSAGES: dict[Kind, str] = {
    "changed": "it was changed",
    "removed": "it was removed",
    "added": "it was slipped in",
    "unreadable": "it cannot be read",
    "foreign": "the log does not have it: it was slipped in, or the log was shortened",
}


class Problem(BaseModel):
    path: str
    kind: Kind
    message: str


class Audit(BaseModel):
    format: Literal[1] = 1
    root: str
    """The workspace or the bundle, which every path is relative to."""
    promotions: list[str] = []
    files: int = 0
    """How many were compared with their recorded hash."""
    sha256: str | None = None
    """Vouches for all the rest: the hash of the log's last line, or of a lone `bundle.json`."""
    problems: list[Problem] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def intact(self) -> bool:
        return not self.problems


def is_bundle(folder: Path) -> bool:
    """A project may have a `bundle.json` of its own, and a damaged bundle may have lost its."""
    marks = [(folder / mark).exists() for mark in (MANIFEST, INPUTS, "gates")]
    return (folder / CHECKSUM).exists() or sum(marks) > 1


def audit_bundle(folder: Path) -> Audit:
    auditor = _Auditor(folder)
    auditor.audit.promotions = [folder.name]
    auditor.audit.sha256 = auditor.hash_of(str(folder / MANIFEST))
    auditor.bundle(folder, None)
    return auditor.audit


def audit_workspace(workspace: Workspace) -> Audit:
    results = _Results.of(workspace)
    while (again := _Results.of(workspace)) != results:  # A run was promoting just then.
        results = again
    auditor = _Auditor(workspace.root)
    promotions = {promotion.name: promotion for promotion in auditor.chain(results.lines)}
    for name in sorted({*promotions, *results.folders}):
        folder = workspace.results / name
        if name not in results.folders:
            auditor.note(folder, "removed")
        elif name in promotions or name == results.under_way:
            auditor.audit.promotions.append(name)
            auditor.bundle(folder, promotions.get(name))
        else:
            auditor.note(folder, "foreign")
    for name in sorted(_reported(workspace, results, promotions) - {*promotions, *results.folders}):
        message = (
            "a report says that it was promoted, but it is gone, and so is its line in the log"
        )
        auditor.note(workspace.results / name, "removed", message)
    auditor.latest(workspace, results, [p for p in promotions.values() if p.full])
    return auditor.audit


@dataclass(frozen=True)
class _Results:
    """What `results/` holds at one moment."""

    under_way: str | None
    """The journal's promotion. Its rename makes it one, and the log and the link may lag."""
    lines: list[bytes]
    folders: frozenset[str]
    reports: frozenset[str]
    latest: str | None

    @classmethod
    def of(cls, workspace: Workspace) -> "_Results":
        journal, link = _Outcome.of(workspace.journal), workspace.results / "latest"
        return cls(
            f"promoted_{journal.run}" if journal else None,
            log.lines(workspace),
            frozenset(folder.name for folder in workspace.results.glob("promoted_*/")),
            frozenset(file.name for file in workspace.results.glob(workspace.report_of("*").name)),
            os.readlink(link) if link.is_symlink() else None,
        )


class _Outcome(BaseModel):
    run: str
    promoted_to: str | None

    @classmethod
    def of(cls, report: Path) -> "_Outcome | None":
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(report.read_bytes()) if report.is_file() else None
        return None


def _reported(
    workspace: Workspace, results: _Results, promotions: dict[str, log.Promotion]
) -> set[str]:
    """No later line vouches for the end of the log, but the reports remember what it had."""
    known = {workspace.report_of(name.removeprefix("promoted_")).name for name in promotions}
    outcomes = (_Outcome.of(workspace.results / name) for name in results.reports - known)
    return {os.path.basename(each.promoted_to) for each in outcomes if each and each.promoted_to}


class _Auditor:
    def __init__(self, root: Path) -> None:
        self.audit = Audit(root=str(root))
        self._root = root
        self._linked: dict[tuple[int, int], str] = {}

    def note(self, path: Path, kind: Kind, message: str = "") -> None:
        name = os.fsencode(path.relative_to(self._root)).decode(errors="backslashreplace")
        self.audit.problems.append(
            Problem(path=name, kind=kind, message=message or _MESSAGES[kind])
        )

    def hash_of(self, file: str) -> str | None:
        """A large file that many promotions share is read once."""
        with suppress(OSError):
            stat = os.stat(file)
            if not os.path.isfile(file):
                return None
            if stat.st_nlink == 1:
                return sha256_of(file)
            if (inode := (stat.st_dev, stat.st_ino)) not in self._linked:
                self._linked[inode] = sha256_of(file)
            return self._linked[inode]
        return None

    def chain(self, lines: list[bytes]) -> Iterator[log.Promotion]:
        file = Workspace(self._root).results / log.NAME
        for number, line in enumerate(lines, 1):
            try:
                promotion = log.Promotion.model_validate_json(line)
            except ValidationError:
                self.note(file, "log", f"line {number} is damaged")
            else:
                if promotion.previous != self.audit.sha256:
                    message = f"line {number} does not follow from what is before it"
                    self.note(file, "log", f"{message}: a line was changed, moved or removed")
                yield promotion
            self.audit.sha256 = hashlib.sha256(line).hexdigest()

    def bundle(self, folder: Path, logged: log.Promotion | None) -> None:
        manifest = self._manifest(folder, logged)
        expected = dict(manifest.files) if manifest else {}
        # The crate names a changed file even where the manifest is lost, or was made to fit.
        crate = self.hash_of(str(folder / CRATE))
        if crate and expected.setdefault(CRATE, crate) == crate:
            expected |= described(folder / CRATE)
        if manifest or len(expected) > 1:
            self.audit.files += len(expected)
            for name, how in mismatches(folder, expected, self.hash_of).items():
                self.note(folder / name, how)

    def latest(self, workspace: Workspace, results: _Results, full: list[log.Promotion]) -> None:
        link = workspace.results / "latest"
        if results.latest is None and link.is_dir() and full:  # A copy that followed the link.
            self.bundle(link, full[-1])
            return
        right = [None, *(promotion.name for promotion in full)]
        lagging = right[-1] is not None and right[-1] == results.under_way
        if results.latest not in right[-2 if lagging else -1 :]:
            found = f"it leads to {results.latest}" if results.latest else "there is no such link"
            self.note(link, "latest", f"{found}, and the log's newest is {right[-1] or 'none'}")

    def _manifest(self, folder: Path, logged: log.Promotion | None) -> Manifest | None:
        """It is given even if it was changed, since it may still name other changes."""
        actual, checksum = (self.hash_of(str(folder / name)) for name in (MANIFEST, CHECKSUM))
        for name, sha256 in {MANIFEST: actual, CHECKSUM: checksum}.items():
            if sha256 is None:
                self.note(folder / name, "unreadable" if (folder / name).exists() else "removed")
        stated = (folder / CHECKSUM).read_bytes() if checksum else b""
        right = logged.manifest_sha256 if logged else stated[:64].decode(errors="replace")
        if actual and (logged or checksum) and actual != right:
            self.note(folder / MANIFEST, "changed", "it was changed, or its recorded hash was")
        if checksum and stated != checksum_of(right).encode():
            self.note(folder / CHECKSUM, "changed")
        if actual is None:
            return None
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except ValidationError:
            if actual == right:
                self.note(folder / MANIFEST, "unreadable", "this version of Chelate cannot read it")
            return None
        facts = attrgetter("name", "identity", "full")
        if logged and actual == right and facts(logged) != facts(manifest):
            self.note(folder.parent / log.NAME, "log", f"the line of {logged.name} was changed")
        return manifest
