"""How two promotions differ: what their reports say, and the numbers in their outputs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from chelate.errors import InputError
from chelate.gates.report import Report
from chelate.promotion.stored import Stored
from chelate.readers.source import Files, Input
from chelate.reports.comparison import Comparison, compare
from chelate.workspace.hashes import sha256_of

_WITH_NUMBERS = (".json", ".csv", ".tsv")
_READ_UP_TO = 2 << 20


class VersionChange(BaseModel):
    package: str
    before: str | None
    after: str | None


class Diff(Comparison):
    printed: list[str]
    """The steps whose executed notebook or log differs."""
    packages: list[VersionChange]


def diff(before: Stored, after: Stored) -> Diff:
    return between(before, after.report, after.file, after.manifest.packages)


def between(
    before: Stored,
    report: Report,
    product: Callable[[str], Path],
    packages: Mapping[str, Mapping[str, str]],
) -> Diff:
    """The second side is any run, and `product` finds its files by name."""
    contents: dict[str, tuple[Any, Any]] = {}
    printed = []
    gates = {gate.skill: gate for gate in (*report.decisions, *report.reused)}
    for step, old in before.steps.items():
        if (new := gates.get(old.skill)) is None:
            continue
        outputs = new.provenance.get("outputs", {})
        for name in set(old.artifacts).intersection(new.artifacts):
            path, sealed = name.removeprefix(f"{step}/"), before.manifest.files[name]
            if path not in outputs:
                printed += [old.skill] if sha256_of(product(name)) != sealed else []
            elif outputs[path] != sealed and path.lower().endswith(_WITH_NUMBERS):
                pair = _content(before.file(name)), _content(product(name))
                contents |= {} if None in pair else {path: pair}
    comparison = compare(before.report, report, dict(sorted(contents.items())))
    return Diff(**dict(comparison), printed=printed, packages=_versions(before, packages))


def _content(file: Path) -> Any:
    from chelate.skill.values import load  # It imports polars.

    with suppress(InputError):
        if file.stat().st_size <= _READ_UP_TO:
            return load(Input(file.name, file, Files(file.parent)))
    return None


def _versions(before: Stored, after: Mapping[str, Mapping[str, str]]) -> list[VersionChange]:
    changes = {
        (package, old.get(package), after[where].get(package)): None
        for where, old in before.manifest.packages.items()
        if where in after
        for package in sorted({name for name, _ in old.items() ^ after[where].items()})
    }
    return [VersionChange(package=name, before=old, after=new) for name, old, new in changes]
