"""The warm process that skill processes are forked from. The threaded worker is never forked.

It gets one socket for each child, reports that child's end on it, and ends them all when the
worker's socket closes, as it does however the worker dies.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from chelate.runner.child import SHARED_LIBRARIES, serve
from chelate.sessions.processes import kill_tree


def main(control: socket.socket) -> None:
    children: dict[int, socket.socket] = {}
    wakeup, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    gc.freeze()  # Collections in a child would otherwise copy the shared pages.
    gc.set_threshold(20_000)  # A parsed document is many new objects, and none is garbage.
    gc.enable()
    while True:
        ready, _, _ = select.select([control, wakeup], [], [])
        if wakeup in ready:
            wakeup.recv(4096)
            _report_ends(children)
        if control in ready:
            _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if not descriptors:
                break
            channel = socket.socket(fileno=descriptors[0])
            channel.set_inheritable(False)
            pid = os.fork()
            if pid == 0:
                _become_child(channel, [control, wakeup, alarm, *children.values()])
            children[pid] = channel
    signal.set_wakeup_fd(-1)
    for pid in children:
        kill_tree(pid)


def _become_child(channel: socket.socket, others: list[socket.socket]) -> None:
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for other in others:
            other.close()
        with suppress(ConnectionError):  # The worker has no more use for it.
            serve(channel)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _report_ends(children: dict[int, socket.socket]) -> None:
    for pid in list(children):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with suppress(OSError):  # Programs that it started may still run.
                os.killpg(pid, signal.SIGKILL)
            with children.pop(pid) as channel, suppress(OSError):
                # The child may have died in the middle of a line.
                notice = json.dumps({"exit": os.waitstatus_to_exitcode(status)})
                channel.send(f"\n{notice}\n".encode(), socket.MSG_DONTWAIT)


if __name__ == "__main__":
    gc.disable()
    for library in (*SHARED_LIBRARIES, "chelate.readers.documents", "chelate.readers.units"):
        import_module(library)
    from chelate.readers.text import decode

    decode("The first call loads the detector's models: é.".encode(), "")

    main(socket.socket(fileno=int(sys.argv[1])))
