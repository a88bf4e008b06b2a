"""The two kinds of step: a notebook on a kernel, and commands in a shell."""

import copy
import json
import re
import shlex
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from chelate.errors import CorruptInput
from chelate.readers.text import read_text
from chelate.runner.context import Context, Controls, Outcome
from chelate.runner.parameters import as_variables, assignments
from chelate.sessions.interpreters import Interpreter, find_interpreter
from chelate.sessions.kernel import Execution, Kernel
from chelate.skill import Place, Result
from chelate.workspace.config import Step

Cell = dict[str, Any]
_INJECTED = "injected-parameters"
_UNRUN: Cell = {"outputs": [], "execution_count": None}
_FRAME = re.compile(r"Cell In\[(\d+)\], line (\d+)")
_SIGPIPE = 141
# Of a longer log, only the start and the end are kept.
_MOST_LOG_BYTES = 64 << 20


@dataclass(frozen=True)
class Record:
    """What is kept of an execution, whether or not it went well."""

    name: str
    content: str
    error_text: str


class NotebookProgram:
    checks = "cells"

    def __init__(self, context: Context, step: Step) -> None:
        assert step.notebook
        self._context, self._step, self._path = context, step, step.notebook
        self._notebook = _read_notebook(context.project.root / self._path, self._path)
        self.interpreter = _interpreter(context, step, self._notebook["metadata"])
        self._error_text, self._exited = "", False
        self.code = [self._path, [(c["cell_type"], c["source"], _tags(c)) for c in self._cells]]

    @property
    def _cells(self) -> list[Cell]:
        return list(self._notebook["cells"])

    def prepare(self) -> None:
        self.interpreter.require_kernel(self._context.env)
        if self._step.parameters:
            assignments(self._step.parameters, self.interpreter.language)

    def run(self, mirror: Path, result: Result, controls: Controls) -> Record:
        cells = self._parameterized()
        runnable = [(n, c) for n, c in cells if c["cell_type"] == "code" and c["source"].strip()]
        deadline = time.monotonic() + self._step.timeout if self._step.timeout else None
        pool, folder = self._context.host.pool, (mirror / self._path).parent
        folder.mkdir(parents=True, exist_ok=True)
        with (
            pool.kernel(self.interpreter, folder, self._context.env) as kernel,
            controls.cancellation.calling(kernel.kill),
        ):
            for done, (number, cell) in enumerate(runnable):
                controls.progress(f"cell {done + 1} of {len(runnable)}")
                name = f"cell {number}" if number else "parameters"
                work = partial(self._execute, kernel, cell, number, deadline, result)
                if controls.record("cell", name, work).failure or self._exited:
                    break
            language = kernel.language_info
        metadata = self._notebook["metadata"] | {"language_info": language}
        metadata.setdefault("kernelspec", self.interpreter.kernelspec)
        executed = self._notebook | {"cells": [cell for _, cell in cells], "metadata": metadata}
        text = json.dumps(executed, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
        return Record(self._path, text, self._error_text)

    def _parameterized(self) -> list[tuple[int | None, Cell]]:
        """The cells without outputs, each with its number in the user's own notebook."""
        cells: list[tuple[int | None, Cell]] = []
        for number, cell in enumerate(self._cells, 1):
            blank = _UNRUN if cell["cell_type"] == "code" else {}
            if not (self._step.parameters and _INJECTED in _tags(cell)):
                cells.append((number, copy.deepcopy(cell | blank)))
        if self._step.parameters:
            injected: Cell = (
                _UNRUN
                | {
                    "cell_type": "code",
                    "source": assignments(self._step.parameters, self.interpreter.language),
                    "metadata": {"tags": [_INJECTED]},
                }
                | ({"id": _INJECTED} if self._notebook.get("nbformat_minor", 0) >= 5 else {})
            )
            tagged = (at for at, (_, cell) in enumerate(cells, 1) if "parameters" in _tags(cell))
            cells.insert(next(tagged, 0), (None, injected))
        return cells

    def _execute(
        self, kernel: Kernel, cell: Cell, number: int | None, deadline: float | None, result: Result
    ) -> Outcome:
        left = max(deadline - time.monotonic(), 0.001) if deadline else None
        execution = kernel.execute(cell["source"], left)
        cell.update(outputs=execution.outputs, execution_count=execution.execution_count)
        at = Place(self._path, cell=number)
        result.checked(self._path)
        for command, status in execution.failed_commands:
            result.warning("failed-command", f"`{command}` ended with status {status}", at)
        if number:
            self._warn_of_overrides(cell, at, result)
        self._exited = execution.exit_code is not None
        streams = (o["text"] for o in execution.outputs if o["output_type"] == "stream")
        log = "".join(streams)
        expected = execution.status == "error" and "raises-exception" in _tags(cell)
        if execution.error is None or expected:
            return Outcome(log)
        self._error_text = execution.error.evalue
        message = f"{execution.error.ename}: {execution.error.evalue}"
        if execution.status == "timeout":
            message = f"the step ran for more than its timeout of {self._step.timeout:g} s"
        rule = {"timeout": "timeout", "dead": "crash"}.get(execution.status, "step-failed")
        at = Place(self._path, cell=number, line=_line_of(execution))
        kept = f"The notebook, as far as it ran, is process/{self._step.name}/{self._path}."
        result.error(rule, message[:2000], at, hint=kept)
        return Outcome(log + execution.error.traceback, message[:2000])

    def _warn_of_overrides(self, cell: Cell, at: Place, result: Result) -> None:
        """With no tagged cell, the parameters go first, and the notebook's defaults undo them."""
        if self._step.parameters and not any("parameters" in _tags(c) for c in self._cells):
            for name in self._step.parameters:
                if re.search(rf"^{name}\s*(=|<-)(?!=)(?!.*\b{name}\b)", cell["source"], re.M):
                    result.error(
                        "parameter-overridden",
                        f"this cell sets {name} again, so the step's parameter has no effect",
                        at,
                        hint="Give the cell that holds the defaults the tag `parameters`.",
                    )


class BashProgram:
    checks = "commands"

    def __init__(self, context: Context, step: Step) -> None:
        self._context, self._step = context, step
        self.interpreter = _interpreter(context, step, None)
        self.code = [step.bash]

    def prepare(self) -> None:
        """Bash needs nothing installed, but the project's interpreter has to start."""
        self.interpreter.version(self._context.env)

    def run(self, mirror: Path, result: Result, controls: Controls) -> Record:
        assert self._step.bash is not None
        name = self._context.secrets.hide(self._step.bash.strip().partition("\n")[0][:80])
        work = partial(self._execute, mirror, result, controls)
        log = controls.record("command", name or "bash", work).log
        return Record("_output.log", log, log[-4000:])

    def _execute(self, mirror: Path, result: Result, controls: Controls) -> Outcome:
        step = self._step
        env = self.interpreter.activate(self._context.env) | as_variables(step.parameters)
        script = shlex.join(["bash", "-eo", "pipefail", "-c", step.bash or "", step.name])
        spill = mirror.with_name(f"{mirror.name}.log")
        with (
            self._context.host.pool.shell(mirror, env) as shell,
            controls.cancellation.calling(shell.close),
        ):
            ended = shell.run(script, step.timeout, spill=spill, stdin=False)
        log = ended.output
        if ended.output_path:
            if ended.output_path.stat().st_size <= _MOST_LOG_BYTES:
                log = ended.output_path.read_text(errors="replace")
            ended.output_path.unlink()
        result.checked(None)
        if ended.exit_code == 0:
            return Outcome(log)
        at = self._context.project.place_of(step, "bash")
        hint = f"Its output is in process/{step.name}/_output.log."
        if ended.exit_code is None:
            rule, message = (
                "timeout",
                f"{step.name} ran for more than its timeout of {step.timeout:g} s",
            )
        else:
            last_words = log.strip().rpartition("\n")[2][-500:]
            message = f"{step.name} ended with status {ended.exit_code}: {last_words}"
            rule, message = "step-failed", message.removesuffix(": ")
        if ended.exit_code == _SIGPIPE:
            hint = "A command such as `head` closed a pipe early. Begin with `set +o pipefail`."
        result.error(rule, message, at, hint=hint)
        return Outcome(log, message)


def _interpreter(context: Context, step: Step, notebook: dict[str, Any] | None) -> Interpreter:
    project = context.project
    return find_interpreter(
        project.root,
        context.env,
        kernel=step.kernel,
        python=project.config.python,
        notebook=notebook,
    )


def _read_notebook(file: Path, path: str) -> dict[str, Any]:
    try:
        notebook = json.loads(read_text(file, path))
        if notebook["nbformat"] < 4:
            from nbformat import convert, from_dict

            notebook = convert(from_dict(notebook), 4)
        notebook.setdefault("metadata", {})
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
            _ = cell["cell_type"], _tags(cell)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as problem:
        raise CorruptInput(
            f"this is not a notebook that Jupyter could open ({type(problem).__name__}: {problem})",
            Place(path, line=getattr(problem, "lineno", None)),
            hint="Look for the marks of a merge conflict, or restore it from version control.",
        ) from None
    return dict(notebook)


def _tags(cell: Cell) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def _line_of(execution: Execution) -> int | None:
    frames = _FRAME.findall(execution.error.traceback if execution.error else "")
    lines = [int(line) for count, line in frames if int(count) == execution.execution_count]
    return lines[-1] if lines else None
