"""Finds each document's versions, and reports how it changed."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from pydantic import Field

from chelate.skill import Input, InputError, Job, Place, Result, SkillOptions, Unverifiable

from .evolution import Evolution, Version
from .history import FilesAt, commits_of
from .naming import families

MOST_ALIKE = 50
_PAGE = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True).from_string(
    Path(__file__).with_name("page.html").read_text(encoding="utf-8")
)


class Options(SkillOptions):
    versions: tuple[str, ...] = ()
    """The files to compare, oldest first. By default, names and git history decide."""
    terms: tuple[str, ...] = ()
    """Terms whose first use to find. By default, those that are new since the first version."""
    commits: int = Field(default=20, ge=1, le=500)
    """How many of a document's latest commits to read."""


def run(job: Job[Options]) -> Result:
    result = Result()
    evolutions = []
    for family in _families(job):
        path = family[-1].path
        with result.reading(path):
            versions = list(_versions(job, family, result))
            if len(versions) < 2:
                hint = "Commit it to git, or name the files in `versions`."
                message = "there is no other version to compare this with"
                raise Unverifiable(message, hint=hint, rule="one-version")
            evolutions.append(Evolution(path, versions, job.options.terms))
            _report(evolutions[-1], result)
    if evolutions:
        page = _PAGE.render(evolutions=evolutions)
        (job.output / "evolution.html").write_text(page, encoding="utf-8")
        steps = [step for evolution in evolutions for step in evolution.steps]
        changed = sum(len(step.numbers) for step in steps)
        result.summary = (
            f"Comparisons: {len(steps)}. Numbers changed: {changed}. See evolution.html."
        )
    return result


def _families(job: Job[Options]) -> list[list[Input]]:
    if not job.options.versions:
        found = families(job.inputs)
        pair = len(job.inputs) == len(found) == 2
        return [list(job.inputs)] if pair and _overlap(*job.inputs) else found
    given = {source.path: source for source in job.inputs}
    named = []
    for path in job.options.versions:
        if not (source := given.get(path) or job.files.locate(path)):
            raise Unverifiable(f"there is no file {path}", hint="Check `versions`.")
        named.append(source)
    return [named]


def _overlap(one: Input, other: Input) -> bool:
    """Whether two files with unrelated names are mostly the same text."""
    try:
        (step,) = Evolution("", [Version("", one), Version("", other)], ()).steps
    except InputError:
        return False
    return sum(bool(c.old and c.new) for c in step.changes) > len(step.changes) / 2


def _versions(job: Job[Options], family: list[Input], result: Result) -> Iterator[Version]:
    if len(family) > 1:
        for source in family:
            job.progress(f"reading {source.path}")
            with result.reading(source.path):
                yield Version(source.path, source)
        return
    (source,) = family
    current = Version("working copy", source)
    past = [] if source.converted else _committed(job, source, current, result)
    # A commit that changed only markup or comments is no new version.
    yield from (next(same) for _, same in groupby([*past, current], key=lambda v: v.text))


def _committed(job: Job[Options], source: Input, current: Version, result: Result) -> list[Version]:
    root, versions = job.files.root, []
    with tempfile.TemporaryDirectory() as scratch:
        for commit in commits_of(root, source.path, current.included, job.options.commits):
            job.progress(f"reading {source.path} at {commit.id[:7]}")
            try:
                if then := FilesAt(root, commit.id, Path(scratch)).locate(commit.path):
                    versions.append(Version(commit.label, then))
            except InputError as problem:
                message = f"commit {commit.id[:7]} was left out: {problem}"
                result.unchecked("unreadable-version", message, Place(source.path))
    return versions


def _report(evolution: Evolution, result: Result) -> None:
    result.checked(evolution.path, len(evolution.steps))
    result.data[evolution.path] = {
        "versions": [version.label for version in evolution.versions],
        "changes": [
            {
                "from": step.old.label,
                "to": step.new.label,
                **step.counts,
                "numbers": [{"old": n.old, "new": n.new, **_where(n.at)} for n in step.numbers],
            }
            for step in evolution.steps
        ],
        "terms": {
            term: use and {"version": use[0].label, **_where(use[1])}
            for term, use in evolution.terms.items()
        },
    }
    last = evolution.steps[-1]
    for number in [n for n in last.numbers if n.old and n.new][:MOST_ALIKE]:
        message = f"{number.old} became {number.new} since {last.old.label}"
        result.warning("number-changed", message, number.at, subject=f"{number.lead} {number.new}")


def _where(at: Place) -> dict[str, Any]:
    return {name: value for name, value in asdict(at).items() if value is not None}
