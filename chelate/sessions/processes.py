"""Ends process trees, also when the process that started them is killed.

Every kernel and shell leads a POSIX session of its own. The warden is this module run as a
program: it is told of each leader, and kills what is left when its standard input closes.
`PR_SET_PDEATHSIG` cannot do that job: it follows the thread that forked, and misses grandchildren.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil


def tree(leader: int) -> list[psutil.Process]:
    """The members of a POSIX session, and their descendants that have left it."""
    members = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == leader:
                members[pid] = psutil.Process(pid)
    found = dict(members)
    for member in members.values():
        with suppress(psutil.Error):
            if member.ppid() not in members:
                found.update((child.pid, child) for child in member.children(recursive=True))
    return list(found.values())


def kill_tree(leader: int) -> None:
    doomed = tree(leader)
    with suppress(OSError):  # A signal to the group also gets what was forked a moment ago.
        os.killpg(leader, signal.SIGKILL)
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()


def memory_of(leader: int) -> int:
    total = 0
    for process in tree(leader):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def describe_exit(returncode: int) -> str:
    if returncode >= 0:
        return f"exited with status {returncode}"
    names = {known.value: known.name for known in signal.Signals}
    cause = " (often a sign that memory ran out)" if -returncode == signal.SIGKILL else ""
    return f"was killed by {names.get(-returncode, f'signal {-returncode}')}{cause}"


class Warden:
    """Also owns a private folder for sockets, whose paths may be only about 100 bytes long."""

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="chelate-", dir="/tmp")
        self._lock = threading.Lock()
        self._leaders: set[int] = set()
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )

    def folder(self) -> Path:
        # Systems clean /tmp of what is old, and a service may live for weeks.
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="", dir=self._folder))

    def watch(self, leader: int) -> None:
        with self._lock:
            if self._tell(leader):
                self._leaders.add(leader)
                return
        kill_tree(leader)

    def kill(self, leader: int) -> None:
        """Kill a watched tree, once: later its number may be another process's."""
        with self._lock:
            if leader in self._leaders:
                self._leaders.remove(leader)
                kill_tree(leader)
                self._tell(-leader)

    def close(self) -> None:
        with self._lock:
            self._leaders.clear()
            if self._process.returncode is None:
                self._process.communicate()

    def _tell(self, number: int) -> bool:
        assert self._process.stdin
        try:
            self._process.stdin.write(b"%d\n" % number)
        except (ValueError, BrokenPipeError):
            return False
        return True


def _keep_watch(folder: str) -> None:
    leaders = set()
    for number in map(int, sys.stdin):
        if number > 0:
            leaders.add(number)
        else:
            leaders.discard(-number)
    for leader in leaders:
        kill_tree(leader)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _keep_watch(sys.argv[1])
