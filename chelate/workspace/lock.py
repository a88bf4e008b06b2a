"""One run at a time in a workspace. The operating system frees the lock of a process that dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from chelate.workspace.layout import Workspace


def lock(workspace: Workspace, waiting: Callable[[], None] = lambda: None) -> BaseFileLock:
    """Wait for the workspace. `waiting` is called meanwhile, and may raise to give up."""
    workspace.make_state()
    held = FileLock(workspace.lock, thread_local=False)
    while True:
        try:
            held.acquire(timeout=0.2, poll_interval=0.01)
        except Timeout:
            waiting()
        else:
            return held


@contextmanager
def if_free(workspace: Workspace) -> Iterator[bool]:
    """Hold the workspace unless a run does, or none ever has. Says whether it is held."""
    held = FileLock(workspace.lock)
    try:
        free = workspace.state.is_dir() and bool(held.acquire(blocking=False))
    except Timeout:
        free = False
    try:
        yield free
    finally:
        held.release()
