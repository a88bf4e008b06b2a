"""Imports ipykernel once, then forks a fresh kernel for each request on standard input.

No science library is imported here: a notebook may set variables that one reads on import,
and siblings would share NumPy's random state. The `random` module reseeds itself after a fork.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

# What a kernel otherwise imports while it starts, or in its first cell.
_LATE_IMPORTS = """
    ipykernel.kernelapp ipykernel.ipkernel ipykernel.debugger ipykernel.displayhook
    ipykernel.comm IPython.core.completerlib IPython.core.debugger IPython.core.oinspect
    IPython.core.logger IPython.core.magics IPython.extensions.storemagic IPython.utils.process
    faulthandler pdb psutil tornado.platform.asyncio
"""
_OPTIONS = ["--HistoryManager.enabled=False", "--Kernel._execute_sleep=0"]


def enter(cwd: str, variables: dict[str, str]) -> None:
    """Move a spare kernel to where its user works."""
    os.chdir(cwd)
    os.environ.update(variables, PWD=cwd)
    importlib.invalidate_caches()
    _shell().user_ns["_dh"][:] = [type(_shell().user_ns["_dh"][0])(cwd)]
    _shell().starting_dir = cwd


def finish() -> None:
    """Do what users rely on an exit for: run their exit handlers, and close their open files."""
    # Pools of workers are told to stop here. Otherwise an exit handler waits for them for ever.
    for stop in reversed(getattr(threading, "_threading_atexits", [])):
        stop()
    atexit._run_exitfuncs()
    _shell().user_ns.clear()
    gc.collect()


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython()


def _report_failed_commands(zmqshell: Any) -> None:
    run = zmqshell.system

    def system(command: str) -> Any:
        status = run(command)
        if status:
            failure = {"source": "failed_command", "command": command, "status": status}
            _shell().payload_manager.write_payload(failure, single=False)
        return status

    zmqshell.system = system


def _run_kernel(request: dict[str, str], report: socket.socket) -> None:
    os.setsid()
    report.sendall(b"%d\n" % os.getpid())
    log = os.open(request["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    os.close(log)
    os.chdir(os.path.dirname(request["log"]))
    sys.argv = ["ipykernel_launcher.py", "-f", request["connection_file"]]
    app = sys.modules["ipykernel.kernelapp"].IPKernelApp.instance()
    init_iopub = app.init_iopub

    def init_lossless_iopub(context: Any) -> None:
        context.sndhwm = 0  # By default, output is dropped once 1,000 messages wait.
        init_iopub(context)

    app.init_iopub = init_lossless_iopub
    app.initialize([*sys.argv[1:], *_OPTIONS])
    for handler in (app.close, app.iopub_thread.stop, app.shell.atexit_operations):
        atexit.unregister(handler)  # The kernel must still be able to answer after `finish`.
    report.sendall(b"ready\n")
    report.close()
    app.start()
    finish()


def _keep_kernel(request: dict[str, str], report: socket.socket) -> None:
    """Be the kernel's parent, since only a parent learns how a process ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    pid = os.fork()
    if pid == 0:
        _run_kernel(request, report)
    else:
        _, ending = os.waitpid(pid, 0)
        status = -os.WTERMSIG(ending) if os.WIFSIGNALED(ending) else os.WEXITSTATUS(ending)
        with suppress(OSError):
            report.sendall(b"%d\n" % status)


def _preload() -> None:
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # Slow, and nothing attaches to it.
    for name in _LATE_IMPORTS.split():
        with suppress(ImportError):  # Which of them exist depends on the versions installed.
            importlib.import_module(name)
    del sys.modules["debugpy"]
    _report_failed_commands(importlib.import_module("ipykernel.zmqshell"))
    gc.freeze()


def _serve() -> None:
    requests = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        _, passed, _, _ = requests.recvmsg(1, socket.CMSG_LEN(4))
        if not passed:
            return
        with socket.socket(fileno=int.from_bytes(passed[0][2], sys.byteorder)) as report:
            if os.fork() == 0:
                try:
                    requests.close()
                    _keep_kernel(json.loads(report.recv(1 << 16)), report)
                except BaseException:
                    traceback.print_exc(file=sys.__stderr__)
                    os._exit(1)
                os._exit(0)


if __name__ == "__main__":
    sys.path[:] = [p for p in sys.path if p != os.path.dirname(os.path.realpath(__file__))]
    sys.modules["_chelate_template"] = sys.modules[__name__]
    _preload()
    _serve()
