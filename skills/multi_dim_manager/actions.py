"""Records a sweep's round, shows and verifies its history, or rolls it back."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import Field

from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.brevity import fold_alike, some_of
from chelate.skill.markdown import markdown_table

from .plot import draw
from .rounds import AUDIT, Rounds
from .table import Table

SWEEPS = "_sweeps"
_NAME = r"^[^\W_][\w.-]*$"


class Options(SkillOptions):
    action: Literal["history", "rollback", "record"] = "history"
    """`history` also verifies each round. `record` is how `chelate sweep` ends."""
    sweep: str | None = Field(default=None, pattern=_NAME)
    """The sweep's name. Not needed if only one has run."""
    round: int | None = Field(default=None, gt=0)
    """For `rollback`: the round to bring back."""
    attempt: str | None = Field(default=None, pattern=_NAME)
    """For `record`: the folder in which `chelate sweep` has laid the points out."""


def run(job: Job[Options]) -> Result:
    options, result = job.options, Result()
    if options.action == "record":
        _record(job, result)
        return result
    known = sorted(file.parent.name for file in (job.files.root / SWEEPS).glob(f"*/{AUDIT}"))
    names = [name for name in known if options.sweep in (None, name)]
    if not names or (options.action == "rollback" and len(names) > 1):
        hint = f"Name one of {some_of(known)}." if known else "`chelate sweep` runs one."
        message = "several sweeps have run" if names else "no such sweep has run"
        raise Unverifiable(message, hint=hint, rule="no-sweep")
    for name in names:
        path = f"{SWEEPS}/{name}"
        rounds = Rounds(job.files.root, path, job.progress)
        with result.reading(path):
            if options.action == "rollback":
                _roll_back(rounds, options.round)
            _history(rounds, path, result, verify_all=options.action == "history")
    return result


def _record(job: Job[Options], result: Result) -> None:
    options, root = job.options, job.files.root
    laid_out = root / ".chelate/sweeps" / str(options.sweep) / str(options.attempt) / "round"
    if not (laid_out / "points.json").is_file():
        hint = "`chelate sweep` runs one, and records it."
        raise Unverifiable("no finished sweep waits to be recorded", hint=hint, rule="no-sweep")
    table = Table.model_validate_json((laid_out / "points.json").read_bytes())
    table.measure(laid_out)
    table.write_csv(job.output / "table.csv")
    plotted = draw(table, job.output / "plot.png")
    for file in job.output.iterdir():
        shutil.copyfile(file, laid_out / file.name)
    path = f"{SWEEPS}/{options.sweep}"
    rounds = Rounds(root, path, job.progress)
    tally = Counter(point.status for point in table.points)
    note = ", ".join(f"{count} {status}" for status, count in tally.items())
    entry = rounds.replace_present(rounds.keep(laid_out), "sweep", note)
    _judge(table, f"{path}/table.csv", result)
    result.data[path] = entry.model_dump(include={"round", "snapshot"}) | {
        "table": f"{path}/table.csv",
        "plot": f"{path}/plot.png" if plotted else None,
        "metrics": table.metrics,
        "points": table.model_dump(mode="json")["points"],
    }
    figure = "![Metrics against parameters](plot.png)\n\n" if plotted else ""
    result.summary = f"Round {entry.round}: {note}.\n\n{figure}{table.markdown()}"


def _judge(table: Table, path: str, result: Result) -> None:
    for line, point in enumerate(table.points, 2):
        values = ", ".join(f"{name}={value}" for name, value in point.parameters.items())
        message, at = f"{values}: {point.reason}", Place(path, line)
        hint = f"What it left is in {Path(path).parent}/{point.folder}/."
        if point.status == "UNVERIFIED":
            result.unchecked("point-unverified", message, at)
            continue
        result.checked(path)
        if point.status == "FAIL":
            result.error("point-failed", message, at, hint=hint)
    if not table.metrics and any(point.status != "FAIL" for point in table.points):
        hint = "Have a step write numbers to a JSON file, or set `metrics` to file#key."
        result.warning("no-metrics", "the points' outputs hold no metric", Place(path), hint=hint)
    fold_alike(result, 20)


def _roll_back(rounds: Rounds, number: int | None) -> None:
    history = rounds.read()
    if number is None or number > len(history):
        hint = f"Name a round from 1 to {len(history)}."
        raise Unverifiable("there is no such round", hint=hint, rule="no-round")
    files = rounds.files_of(history[number - 1], set())
    rounds.replace_present(files, "rollback", f"to round {number}")


def _history(rounds: Rounds, path: str, result: Result, *, verify_all: bool) -> None:
    history, sound = rounds.read(), set[str]()
    for entry in history if verify_all else history[-1:]:
        result.checked(f"{path}/{AUDIT}")
        with result.reading(path):
            rounds.files_of(entry, sound)
    result.data[path] = {"rounds": [entry.model_dump() for entry in history]}
    rows = ((e.round, e.time, e.action, e.note, e.snapshot) for e in history)
    table = markdown_table(["Round", "Time", "Action", "Note", "Snapshot"], rows)
    result.summary += f"`{path}`\n\n{table}\n\n"
