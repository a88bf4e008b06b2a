"""Runs a notebook in a scratch copy of its project, so that what it writes harms nothing."""

import copy
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_output

from chelate.skill import Job, Place, Unverifiable

_FILES = 50_000
_BYTES = 4 << 30
_LINKED_FROM = 256 << 20
_NOT_COPIED = {"node_modules", "__pycache__"}


def rerun(saved: NotebookNode, job: Job[Any], timeout: int) -> NotebookNode:
    """The notebook with new outputs, as far as its first new error."""
    notebook = copy.deepcopy(saved)
    cells = [(i, cell) for i, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    for _, cell in cells:
        cell.outputs = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        # A socket's path may be only about 100 bytes long.
        tempfile.TemporaryDirectory(prefix="chelate-", dir="/tmp") as sockets,
        _heartbeat(job),
    ):
        kernels = _manager(notebook, job, Path(sockets))
        folder = (_copy_project(job, Path(scratch, "copy")) / job.input.path).parent
        folder.mkdir(parents=True, exist_ok=True)
        client = NotebookClient(notebook, kernels, timeout=timeout, allow_errors=True)
        client.reset_execution_trackers()
        env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
        env["PATH"] = os.pathsep.join([str(Path(job.python).parent), env.get("PATH", "")])
        with client.setup_kernel(cwd=folder, env=env, cleanup_kc=True, stderr=subprocess.DEVNULL):
            for index, cell in cells:
                try:
                    client.execute_cell(cell, index)
                except CellTimeoutError:
                    _fail(cell, "Timeout", f"it ran for more than cell_timeout, {timeout} s")
                    client.shutdown_kernel = "immediate"
                    break
                except DeadKernelError:
                    _fail(cell, "DeadKernel", "the kernel died")
                    break
                if _errors(cell) - _errors(saved.cells[index]) and not _may_raise(cell):
                    break
    return notebook


def _errors(cell: NotebookNode) -> set[str]:
    return {output.ename for output in cell.get("outputs", []) if output.output_type == "error"}


def _may_raise(cell: NotebookNode) -> bool:
    return "raises-exception" in cell.metadata.get("tags", [])


def _fail(cell: NotebookNode, name: str, why: str) -> None:
    cell.outputs.append(new_output("error", ename=name, evalue=why, traceback=[]))


def _manager(notebook: NotebookNode, job: Job[Any], sockets: Path) -> AsyncKernelManager:
    declared = notebook.metadata.get("kernelspec", {})
    at = Place(job.input.path)
    if declared.get("language", "python").lower().startswith("python"):
        if subprocess.run([job.python, "-c", "import ipykernel"], capture_output=True).returncode:
            hint = f"Run: {job.python} -m pip install ipykernel"
            raise Unverifiable("the project's Python has no ipykernel", at, hint=hint)
        launch = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = KernelSpec(argv=[job.python, *launch, "--HistoryManager.enabled=False"])
    else:
        try:
            spec = KernelSpecManager().get_kernel_spec(declared.get("name", ""))
        except NoSuchKernel:
            raise Unverifiable(
                f"the kernel {declared.get('name')!r} is not installed", at
            ) from None
    files = {"ip": str(sockets / "k"), "connection_file": str(sockets / "kernel.json")}
    # About every other ipykernel hangs as it ends, and would be given seconds before a signal.
    manager = AsyncKernelManager(transport="ipc", shutdown_wait_time=0.8, **files)
    manager._kernel_spec = spec  # There is no public way to give a spec that is not on disk.
    return manager


def _copy_project(job: Job[Any], scratch: Path) -> Path:
    """Copy the project to the same path under `scratch`, with links to what lies around it."""
    root = job.files.root.resolve()
    inside = scratch / root.relative_to("/")
    inside.mkdir(parents=True)
    for ancestor in root.parents:  # So that `../data` is found.
        with suppress(OSError):
            for entry in ancestor.iterdir():
                if not root.is_relative_to(entry):
                    (scratch / entry.relative_to("/")).symlink_to(entry)
    files = size = 0
    pending = [root]
    while pending:
        for entry in pending.pop().iterdir():
            target = inside / entry.relative_to(root)
            files += 1
            if _is_left_in_place(entry, root) or scratch.is_relative_to(entry):
                target.symlink_to(entry)
            elif entry.is_symlink():
                target.symlink_to(entry.readlink())
            elif entry.is_dir():
                target.mkdir()
                pending.append(entry)
            elif entry.is_file():
                size += entry.stat().st_size
                shutil.copy2(entry, target)
            if files > _FILES or size > _BYTES:
                raise Unverifiable(
                    f"the project has over {_FILES} files or {_BYTES >> 30} GB to copy",
                    Place(job.input.path),
                    hint="Give a smaller --root, or make the notebook a step.",
                    rule="limit",
                )
    return inside


def _is_left_in_place(entry: Path, root: Path) -> bool:
    if not os.access(entry, os.R_OK):
        return True
    if entry.is_file():
        return entry.stat().st_size >= _LINKED_FROM
    environment = (entry / "pyvenv.cfg").exists() or (entry / "conda-meta").exists()
    promotions = entry == root / "results" and (root / "chelate.toml").exists()
    return entry.name.startswith(".") or entry.name in _NOT_COPIED or environment or promotions


@contextmanager
def _heartbeat(job: Job[Any]) -> Iterator[None]:
    """Holds the breaker off: a cell has `cell_timeout` in its place."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(10):
            job.progress("running the notebook")

    thread = threading.Thread(target=beat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
