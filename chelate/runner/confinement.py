"""Limits what a skill's process can do, with Landlock where Linux has it."""

import ctypes
import os
import resource
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

# From linux/landlock.h and linux/prctl.h. These system calls have one number on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_REMOVE_AND_MAKE = (1 << 13) - (1 << 4)
_BIND_AND_CONNECT_TCP = 0b11
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

_libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    """0 where there is none. Version 4 can also forbid TCP, and 6 signals."""
    if sys.platform != "linux":
        return 0
    return max(0, int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)))


def confine(writable: Sequence[Path], *, network: bool) -> None:
    """From now on, this process and its children write only below `writable`."""
    version = landlock_version()
    if not version:
        return
    to_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    to_folders = to_files | _REMOVE_AND_MAKE | (_REFER if version >= 2 else 0)
    handled = struct.pack(
        "=QQQ",
        to_folders,
        _BIND_AND_CONNECT_TCP if version >= 4 and not network else 0,
        _SIGNALS_AND_ABSTRACT_SOCKETS if version >= 6 else 0,
    )
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    # POSIX semaphores, which joblib and multiprocessing need, are files in /dev/shm.
    for path in filter(Path.exists, [*writable, Path(os.devnull), Path("/dev/shm")]):
        descriptor = os.open(path, os.O_RDONLY)
        rule = struct.pack("=Qi", to_folders if path.is_dir() else to_files, descriptor)
        _checked(_libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0))
        os.close(descriptor)
    _checked(_libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def cap_memory(megabytes: int) -> None:
    """The data limit counts what is allocated, and not files that are only mapped for reading."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = megabytes << 20
    soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _checked(returned: int) -> int:
    if returned < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return returned
