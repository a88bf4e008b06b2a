"""Sets a notebook's saved outputs against those of a run from the top in a fresh kernel."""

import time
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from pydantic import Field

from chelate.readers.text import read_text
from chelate.skill import CorruptInput, GateResult, Job, Place, Result, SkillOptions
from chelate.skill.brevity import fold_alike
from chelate.skill.stamp import STAMP, stamp

from .comparison import Tolerance, difference, shown_by

_STOPS = ("Timeout", "DeadKernel")
# Errors that say what this machine lacks, and nothing about the notebook.
_CIRCUMSTANCES = {
    *("ModuleNotFoundError", "FileNotFoundError", "PermissionError", "StdinNotImplementedError"),
    *("URLError", "HTTPError", "ConnectionError", "ConnectError", "gaierror", "MemoryError"),
    *_STOPS,
}
_RERUN = (
    "Restart the kernel, run all cells and save. If it still differs, seed what is random, "
    "or tag the cell `replay-ignore`."
)


class Options(SkillOptions):
    relative: float = Field(default=1e-6, ge=0)
    """How far a number with a decimal point or an exponent may move, as a share of its size."""
    absolute: float = Field(default=0, ge=0)
    """How far it may move, whatever its size."""
    cell_timeout: int = Field(default=600, gt=0)
    """Seconds for each cell, where this gate runs the notebook itself."""


def run(job: Job[Options]) -> Result:
    result, path = Result(), job.input.path
    steps = [g for g in job.gates if g.skill.startswith("step:") and path in g.data]
    if not steps and job.command == "pipeline":
        return result
    saved = _read(job.input.file, path)
    for step in steps:
        assert job.process
        executed = job.process / step.data[path]["executed"]
        fresh, certain = _read(executed, path), _same_conditions(saved, step, path)
        # Outputs that are saved for one step's parameters say nothing of another's.
        if certain or len(steps) == 1:
            _compare(job, saved, fresh, executed.stat().st_mtime, certain, result)
    if not steps and any(cell.source.strip() for _, cell in _code(saved)):
        from .rerun import rerun  # nbclient is slow to import, and a pipeline never needs it.

        result.transient = True  # What the notebook reads is not known, so this cannot be cached.
        began = time.time()
        fresh = rerun(saved, job, job.options.cell_timeout)
        _compare(job, saved, fresh, began, True, result)
    fold_alike(result, 20)
    return result


def _read(file: Path, path: str) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.convert(nbformat.reader.reads(read_text(file, path)), 4)
        for _, cell in _code(notebook):
            cell.source.strip()
            shown_by(cell)
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as problem:
        cause = str(problem).partition("\n")[0][:200]
        raise CorruptInput(f"this is not a notebook: {cause}", Place(path)) from None
    return notebook


def _code(notebook: NotebookNode) -> list[tuple[int, NotebookNode]]:
    """The code cells with their numbers, but for parameters that a step or papermill put in."""
    return [
        (number, cell)
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code" and "injected-parameters" not in _tags(cell)
    ]


def _tags(cell: NotebookNode) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def _same_conditions(saved: NotebookNode, step: GateResult, path: str) -> bool:
    code = (cell.source for cell in saved.cells if cell.cell_type == "code")
    inputs = {file.path: file.sha256 for file in step.inputs if file.path != path}
    return bool(saved.metadata.get(STAMP) == stamp(code, step.data[path]["parameters"], inputs))


def _compare(
    job: Job[Options],
    saved: NotebookNode,
    fresh: NotebookNode,
    ran_at: float,
    certain: bool,
    result: Result,
) -> None:
    path = job.input.path
    tolerance = Tolerance(job.options.relative, job.options.absolute, ran_at)
    for (number, before), (_, after) in zip(_code(saved), _code(fresh), strict=True):
        at = Place(path, cell=number)
        was, now = shown_by(before), shown_by(after)
        stopped = now.error and now.error.ename in _STOPS
        expected = "raises-exception" in _tags(before) and not stopped
        if now.error and now.error.ename == "SystemExit" and now.error.evalue in ("", "0"):
            expected = True
        if now.error and not expected and not (was.error and was.error.ename == now.error.ename):
            _report_failure(now.error, at, result)
            return
        interrupted = was.error and was.error.ename == "KeyboardInterrupt"
        skipped = now.is_empty and "skip-execution" in _tags(before)  # nbclient obeys this tag.
        if was.is_empty or interrupted or skipped or "replay-ignore" in _tags(before):
            continue
        found = difference(was, now, tolerance)
        if found and found.is_noise:
            hint = "If it is rounding error, set `absolute = 1e-12` for this gate."
            add = result.unchecked if certain else result.warning
            add("near-zero", found.message, at, hint=hint)
            continue
        if found or was.text.strip():  # That a figure is there again says little about it.
            result.checked(path)
        if found and certain:
            result.error("output-differs", found.message, at, hint=_RERUN)
        elif found:
            hint = "The outputs may have been saved from other code, parameters or inputs."
            result.warning("output-differs", found.message, at, hint=hint)


def _report_failure(error: NotebookNode, at: Place, result: Result) -> None:
    message = f"run from the top, this cell fails with {error.ename}: {error.evalue[:300]}"
    if error.ename in _CIRCUMSTANCES or "there is no package called" in error.evalue:
        result.unchecked("cannot-run", f"{message}. The cells from here on were not compared", at)
        return
    result.checked(at.path)
    deleted = "It may rely on a cell that was deleted, or that stands below it."
    result.error("cell-fails", message, at, hint=deleted if error.ename == "NameError" else None)
