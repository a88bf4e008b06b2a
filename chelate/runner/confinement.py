"""Limits what a skill's process can do, with Landlock where Linux has it."""

import ctypes
import errno
import os
import resource
import socket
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

# From linux/seccomp.h, linux/filter.h and linux/audit.h.
_SET_SECCOMP, _FILTER = 22, 2
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL_AT, _PROCESSOR_AT, _FIRST_ARGUMENT_AT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x50000 | errno.EACCES
_PROCESSOR_AND_SOCKET_CALL = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}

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
    if not network:
        _refuse_network_sockets()


def cap_memory(megabytes: int) -> None:
    """The data limit counts what is allocated, and not files that are only mapped for reading."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = megabytes << 20
    soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _refuse_network_sockets() -> None:
    """Landlock knows only TCP. This seccomp filter also covers UDP, and with it DNS."""
    if not (known := _PROCESSOR_AND_SOCKET_CALL.get(os.uname().machine)):
        return
    processor, socket_call = known
    # Each is an operation, how many to skip if it is true and if it is false, and its operand.
    program = [
        (_LOAD, 0, 0, _PROCESSOR_AT),
        (_IF_EQUAL, 0, 6, processor),
        (_LOAD, 0, 0, _CALL_AT),
        (_IF_EQUAL, 0, 4, socket_call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT_AT),
        (_IF_EQUAL, 2, 0, socket.AF_UNIX),
        (_IF_EQUAL, 1, 0, socket.AF_NETLINK),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    _checked(_libc.prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER), header))


def _checked(returned: int) -> int:
    if returned < 0:
        raise OSError(ctypes.get_errno(), f"Confining the skill: {os.strerror(ctypes.get_errno())}")
    return returned
