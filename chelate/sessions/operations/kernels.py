"""Choosing, interrupting and restarting the session's kernel."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from pydantic import BaseModel, Field

from chelate.errors import UsageError
from chelate.sessions.interpreters import Interpreter, environments, find_interpreter, kernelspecs
from chelate.sessions.operations.operation import Reply, Seconds, operation
from chelate.sessions.operations.running import WAIT, Envelope, IncludeOutputs, nb_run_all
from chelate.sessions.runs import KernelState
from chelate.sessions.session import Session


class KernelReply(Reply):
    kernel_state: KernelState
    executable: str | None
    cwd: str
    cores: list[int]
    """Empty unless it is pinned."""


class KernelChoice(BaseModel):
    id: str
    """A kernelspec's name, or the path of an environment's Python."""
    display_name: str
    language: str
    executable: str
    hasIpykernel: bool
    install_hint: str | None
    selected: bool


class KernelsReply(Reply):
    kernels: list[KernelChoice]


def _state(session: Session) -> KernelReply:
    runner = session.runner
    return KernelReply(
        kernel_state=session.kernel_state,
        executable=runner.kernel.interpreter.executable if runner else None,
        cwd=str(session.cwd),
        cores=session.cores,
    )


@operation()
def nb_kernel_interrupt(session: Session) -> KernelReply:
    """Stop the running cell and drop the queued ones. Variables stay. If the kernel is still
    `busy` afterwards, the cell ignores interrupts, and only a restart stops it."""
    if runner := session.runner:
        runner.interrupt()
    return _state(session)


@operation()
def nb_kernel_restart(session: Session) -> KernelReply:
    """Replace the kernel with a fresh one. Variables are lost, and outputs stay."""
    session.restart()
    return _state(session)


@operation()
def nb_kernel_restart_and_clear(session: Session) -> KernelReply:
    """Replace the kernel with a fresh one, and remove every output."""
    session.restart()
    with session.editing() as notebook:
        notebook.clear_outputs()
    return _state(session)


@operation()
def nb_kernel_restart_and_run_all(
    session: Session, includeOutputs: IncludeOutputs = False, timeout: Seconds = WAIT
) -> Envelope:
    """Run the notebook from the top in a fresh kernel, as the pipeline would."""
    session.restart()
    return nb_run_all(session, includeOutputs, timeout)


@operation(read_only=True)
def nb_kernel_list(session: Session) -> KernelsReply:
    """The kernelspecs, virtual environments and conda environments to choose from."""
    current = session.runner.kernel.interpreter if session.runner else session.chosen
    project = find_interpreter(session.root, session.env, python=session.project().config.python)
    found = kernelspecs(project, session.env)
    found |= {e.executable: e for e in environments(session.root, session.env) if e != project}

    def describe(identity: str, interpreter: Interpreter) -> KernelChoice:
        try:
            hint = interpreter.install_hint(session.env)
        except UsageError as problem:
            hint = str(problem)
        is_path = identity == interpreter.executable
        return KernelChoice(
            id=identity,
            display_name=interpreter.prefix.name if is_path else interpreter.display_name,
            language=interpreter.language,
            executable=interpreter.executable,
            hasIpykernel=hint is None,
            install_hint=hint,
            selected=interpreter == (current or project),
        )

    with ThreadPoolExecutor(4) as threads:  # Each new interpreter has to be asked once.
        return KernelsReply(kernels=list(threads.map(describe, found, found.values())))


@operation()
def nb_kernel_select(
    session: Session,
    id: Annotated[str | None, Field(description="From nb_kernel_list.")] = None,
    name: Annotated[str | None, Field(description="A kernelspec's name.")] = None,
    python: Annotated[str | None, Field(description="A Python, or a conda environment.")] = None,
) -> KernelReply:
    """Restart with another kernel."""
    if id and os.sep in id:
        id, python = None, id
    if not (id or name or python):
        raise UsageError("Give `id`, `name` or `python`. nb_kernel_list has the choices.")
    python = python or session.project().config.python
    interpreter = find_interpreter(session.root, session.env, kernel=id or name, python=python)
    session.restart(interpreter)
    with session.editing() as notebook:
        notebook.metadata["kernelspec"] = interpreter.kernelspec
    return _state(session)


@operation()
def nb_kernel_pin(
    session: Session,
    cores: Annotated[list[int], Field(description="CPU numbers. An empty list unpins.")],
) -> KernelReply:
    """Keep the session's kernels, and what they start, on these CPU cores. Linux only."""
    if not hasattr(os, "sched_getaffinity"):
        raise UsageError("This system cannot pin a process to cores.")
    allowed = os.sched_getaffinity(0)
    if not allowed.issuperset(cores):
        raise UsageError(f"The cores to choose from are {sorted(allowed)}.")
    session.cores = sorted(set(cores))
    if (runner := session.runner) and runner.kernel.alive:
        runner.kernel.pin(cores or allowed)
    session.feed.emit("kernel")
    return _state(session)


@operation()
def nb_set_cwd(session: Session, dir: str) -> KernelReply:
    """Move the kernel to another folder. Variables stay."""
    folder = (session.root / dir).resolve() if "\0" not in dir else None
    if not (folder and folder.is_dir()):
        raise UsageError(f"{dir} is not a folder.")
    if session.kernel_state in ("idle", "busy"):
        kernel = session.idle_kernel()
        quoted = json.dumps(str(folder), ensure_ascii=False)
        if kernel.is_ipython:
            kernel.execute(f"__import__('os').chdir({quoted})", silent=True)
        elif kernel.interpreter.language == "R":
            kernel.execute(f"setwd({quoted})", silent=True)
        else:
            session.notify("This kernel moves to the new folder at its next restart.")
    session.cwd = folder
    session.feed.emit("kernel")
    return _state(session)
