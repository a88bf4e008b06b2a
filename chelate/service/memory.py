"""Keeps a process that lives for days from growing."""

import ctypes
import gc

_libc = ctypes.CDLL(None)
_ARENA_MAX = -8  # From glibc's malloc.h. Other C libraries have no such setting, nor need it.


def before_imports() -> None:
    """Imports make much that lasts and little to collect, and collecting adds a fifth to them."""
    gc.disable()
    # Each thread would get a heap of its own, and each heap would stay at its peak.
    getattr(_libc, "mallopt", lambda *_: None)(_ARENA_MAX, 1)


def after_imports() -> None:
    gc.freeze()
    gc.set_threshold(20_000, 2, 2)  # A large report is many new objects, and none is garbage.
    gc.enable()


def give_back() -> None:
    gc.collect()
    getattr(_libc, "malloc_trim", lambda _: None)(0)
