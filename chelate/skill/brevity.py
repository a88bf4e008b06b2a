"""Keeps a report short, however many faults a file has."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from chelate.gates.finding import Finding
from chelate.skill.result import Result

_Kind = tuple[str | None, str, str]


class Fold:
    """Keeps the first findings of each file, rule and severity, and sums the rest up in one.

    A waiver of the sum lapses when any finding in it changes.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._rest: dict[_Kind, tuple[Finding, hashlib._Hash]] = {}
        self._counts = Counter[_Kind]()

    def trim(self, result: Result) -> None:
        """Call it as often as memory demands."""
        seen, kept = Counter[_Kind](), []
        for finding in result.findings:
            kind = finding.path, finding.rule, finding.severity
            seen[kind] += 1
            if seen[kind] <= self._most:
                kept.append(finding)
                continue
            _, digest = self._rest.setdefault(kind, (finding, hashlib.sha256()))
            digest.update(finding.fingerprint.encode())
            self._counts[kind] += 1
        result.findings = kept

    def sum_up(self, result: Result) -> None:
        self.trim(result)
        for kind, (first, digest) in self._rest.items():
            message = f"{self._counts[kind]} more of this kind, starting with: {first.message}"
            result.add(first.severity, first.rule, message, first.place, subject=digest.hexdigest())


def fold_alike(result: Result, most: int = 100) -> None:
    Fold(most).sum_up(result)


def some_of(items: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
