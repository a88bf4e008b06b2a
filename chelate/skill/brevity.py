"""Keeps a report short, however many faults a file has."""

from collections import defaultdict
from collections.abc import Sequence

from chelate.gates.finding import Finding
from chelate.skill.result import Result


def fold_alike(result: Result, most: int = 100) -> None:
    """Keep the first findings of each file, rule and severity, and sum the rest up in one."""
    alike: dict[tuple[str | None, str, str], list[Finding]] = defaultdict(list)
    kept = []
    for finding in result.findings:
        group = alike[finding.path, finding.rule, finding.severity]
        group.append(finding)
        if len(group) <= most:
            kept.append(finding)
    result.findings = kept
    for group in alike.values():
        if rest := group[most:]:
            first = rest[0]
            message = f"{len(rest)} more of this kind, starting with: {first.message}"
            # A waiver of the sum lapses when any finding in it changes.
            subject = " ".join(finding.fingerprint for finding in rest)
            result.add(first.severity, first.rule, message, first.place, subject=subject)


def some_of(items: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
