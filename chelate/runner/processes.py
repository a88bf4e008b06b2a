"""The worker's side of skill processes: a pool of warm ones, and the breaker."""

import errno
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from weakref import WeakSet

import psutil

from chelate.cancellation import Cancellation
from chelate.errors import EngineError
from chelate.plan.catalog import Skill
from chelate.runner.child import SHARED_LIBRARIES, Message, Opening
from chelate.sessions.processes import describe_exit, kill_tree
from chelate.workspace.atomic import remove_tree

IDLE_SECONDS = 600
# Those that have been idle for this long keep no more memory than this among them.
RESTING_SECONDS = 60
MOST_RESTING_BYTES = 160 << 20
MOST_IDLE = 24
MOST_IDLE_BYTES = 600 << 20
_LOG_TAIL = 20_000

Template = tuple[subprocess.Popen[bytes], socket.socket]


class SkillFault(Exception):
    """The skill's process gave no answer. `rule` is `crash`, `timeout` or `missing-dependency`."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


class SkillProcess:
    def __init__(self, channel: socket.socket, opening: Opening, key: str) -> None:
        self.key = key
        self.output = opening.scratch / "output"
        self.idle_since = 0.0
        self.pid = 0
        self.loaded = False
        self._channel = channel
        self._opening: Opening | None = opening
        self._scratch = opening.scratch
        self._buffer = bytearray()
        self._poll = select.poll()
        self._poll.register(channel, select.POLLIN)
        self._broken = False
        self._own_bytes = 0

    def ask(self, message: Message, timeout: float, progress: Callable[[str], None]) -> Message:
        """The breaker trips after `timeout` seconds with neither an answer nor progress."""
        self._broken, self._own_bytes = True, 0
        if self._opening:
            self.pid = self._receive(120, progress)["pid"]
            self._send(self._opening.model_dump(mode="json"))
            self._opening = None
            # A short breaker is meant for the work, not for the imports before it.
            self._receive(max(timeout, 120), progress)
            self.loaded = True
        self._send(message)
        answer = self._receive(timeout, progress)
        self._broken = False
        return answer

    def printed(self) -> str:
        """The end of what the skill has printed since the last call of this."""
        with suppress(OSError), (self._scratch / "log").open("r+b") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
            text = log.read().decode(errors="replace")
            log.truncate(0)
            return text
        return ""

    def is_reusable(self) -> bool:
        try:
            quiet = not (self._broken or self._poll.poll(0))
            return quiet and psutil.Process(self.pid).memory_info().rss < MOST_IDLE_BYTES
        except psutil.Error:
            return False

    def own_bytes(self) -> int:
        """The memory that closing it would free. Counting is slow, so it is done once a rest."""
        if not self._own_bytes:
            with suppress(psutil.Error):
                self._own_bytes = psutil.Process(self.pid).memory_full_info().uss
        return self._own_bytes

    def interrupt(self) -> None:
        """Wake the thread that is waiting for it."""
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self.pid:
            kill_tree(self.pid)
        self._channel.close()
        with suppress(OSError):
            remove_tree(self._scratch)

    def _send(self, message: Message) -> None:
        with suppress(OSError):  # The answer will say how it died.
            self._channel.sendall(json.dumps(message, default=str).encode() + b"\n")

    def _receive(self, timeout: float, progress: Callable[[str], None]) -> Message:
        while True:
            try:
                message: Message = json.loads(self._line(timeout))
            except ValueError:
                continue
            if "progress" not in message:
                return self._unless_fault(message)
            progress(message["progress"])

    def _line(self, timeout: float) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not self._poll.poll(min(timeout * 1000, 2**31 - 1)):
                raise SkillFault("timeout", f"it was stopped after {timeout:g} s without progress")
            chunk = b""
            with suppress(OSError):
                chunk = self._channel.recv(1 << 20)
            if not chunk:
                raise SkillFault("crash", "its process ended")
            self._buffer += chunk
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    def _unless_fault(self, message: Message) -> Message:
        if "exit" in message:
            self.pid = 0
            raise SkillFault("crash", f"its process {describe_exit(message['exit'])}")
        if "missing" in message:
            raise SkillFault("missing-dependency", message["missing"])
        if message.get("errno") in (errno.ENOSPC, errno.EDQUOT):
            raise EngineError(f"The disk is full: {message['crash']}")
        if "crash" in message:
            raise SkillFault("crash", message["crash"])
        return message


class SkillProcesses:
    """Each process serves one skill, and stays warm between runs until it has long been idle."""

    def __init__(self, home: Path, env: Mapping[str, str]) -> None:
        self._home = home
        self._env = dict(env)
        self._lock = threading.Lock()
        self._idle: list[SkillProcess] = []
        self._confined: WeakSet[SkillProcess] = WeakSet()
        self._templates: list[Template] = []
        self._versions: list[str] = []
        self._scratch = home / "skill-processes" / f"worker-{os.getpid()}"
        self._closed = threading.Event()
        threading.Thread(target=self._reap, name="skill-reaper", daemon=True).start()

    @contextmanager
    def process(
        self, skill: Skill, key: str, env: Mapping[str, str], cancellation: Cancellation
    ) -> Iterator[SkillProcess]:
        """`key` covers all that the process fixes when it starts, such as the skill's code."""
        process = self._take(key) or self._fork(skill, key, env)
        if skill.manifest.confined:
            with self._lock:
                self._confined.add(process)
        try:
            with cancellation.calling(process.interrupt):
                yield process
        except BaseException:
            process.close()
            raise
        process.idle_since = time.monotonic()
        if not process.is_reusable():
            process.close()
            return
        with self._lock:
            self._idle.append(process)
        self._retire(lambda idle: idle[:-MOST_IDLE])

    def confines(self, pid: int) -> bool:
        """Whether this is a confined skill's process, or one that it started."""
        with self._lock:
            leaders = {process.pid for process in self._confined}
        with suppress(OSError):
            return os.getsid(pid) in leaders - {0}
        return False

    def warm(self) -> socket.socket:
        """Start a template, unless one is running with the libraries that are installed now."""
        versions = list(map(version, SHARED_LIBRARIES))
        with self._lock:
            if versions == self._versions and self._templates[-1][0].poll() is None:
                return self._templates[-1][1]
            for folder in self._scratch.parent.glob("worker-[0-9]*"):
                if not psutil.pid_exists(int(folder.name.removeprefix("worker-"))):
                    remove_tree(folder)
            self._scratch.mkdir(parents=True, exist_ok=True)
            ours, theirs = socket.socketpair()
            with theirs:
                template = subprocess.Popen(
                    [sys.executable, "-P", "-m", "chelate.runner.template", str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    cwd=self._scratch,
                    env=self._env,
                    start_new_session=True,
                )
            self._templates.append((template, ours))
            self._versions = versions
            return ours

    def close(self) -> None:
        self._closed.set()
        self._retire(list)
        self._versions = []
        self._end_templates(list)
        remove_tree(self._scratch)

    def rest(self) -> None:
        """End the processes that are surplus, and each outdated template once it has none."""
        self._retire(lambda idle: surplus(idle, time.monotonic()))
        self._end_templates(lambda templates: [t for t in templates[:-1] if _is_childless(t[0])])

    def _end_templates(self, choose: Callable[[list[Template]], list[Template]]) -> None:
        with self._lock:
            ended = choose(self._templates)
            self._templates = [each for each in self._templates if each not in ended]
        for template, control in ended:
            control.close()
            template.wait()

    def _take(self, key: str) -> SkillProcess | None:
        while True:
            with self._lock:
                found = next((p for p in reversed(self._idle) if p.key == key), None)
                if found is None:
                    return None
                self._idle.remove(found)
            if found.is_reusable():
                return found
            found.close()

    def _fork(self, skill: Skill, key: str, env: Mapping[str, str]) -> SkillProcess:
        control = self.warm()
        opening = Opening(
            folder=skill.folder,
            manifest=skill.manifest,
            installed=skill.installed,
            scratch=Path(tempfile.mkdtemp(dir=self._scratch)),
            # Skills that use the network share a store, since they share the services' limits.
            store=self._home / "store" / ("_network" if skill.manifest.network else skill.name),
            caches=self._home / "store" / "_caches",
            env=dict(env),
        )
        for folder in (opening.scratch / "tmp", opening.store, opening.caches):
            folder.mkdir(parents=True, exist_ok=True)
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(control, [b"f"], [theirs.fileno()])
        return SkillProcess(ours, opening, key)

    def _retire(self, choose: Callable[[list[SkillProcess]], list[SkillProcess]]) -> None:
        with self._lock:
            retired = choose(self._idle)
            self._idle = [process for process in self._idle if process not in retired]
        for process in retired:
            process.close()

    def _reap(self) -> None:
        while not self._closed.wait(RESTING_SECONDS / 3):
            self.rest()


def _is_childless(template: subprocess.Popen[bytes]) -> bool:
    return template.poll() is not None or not psutil.Process(template.pid).children()


def surplus(idle: Sequence[SkillProcess], now: float) -> list[SkillProcess]:
    """Those to close: the long idle, and the older ones for which there is no room."""
    room, unwanted = MOST_RESTING_BYTES, []
    for process in reversed(idle):
        if now - process.idle_since > IDLE_SECONDS:
            unwanted.append(process)
        elif now - process.idle_since > RESTING_SECONDS:
            if (size := process.own_bytes()) > room:
                unwanted.append(process)
            else:
                room -= size
    return unwanted
