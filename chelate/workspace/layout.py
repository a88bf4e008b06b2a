"""Where things are in a workspace. Every command imports this, so it stays light."""

from __future__ import annotations

import os
import re
import threading
import time
from pathlib import Path

from chelate.errors import UsageError

CONFIG = "chelate.toml"
WAIVERS = "waivers.toml"
DEFAULT_INPUTS = ["material/**"]
DOWNLOADED = "material/downloaded/"
# What the engine writes is never an input.
ENGINE_FOLDERS = frozenset({"process", "results", "_broadcast", "_sweeps", ".chelate"})
# Whatever is pruned is matched by its name, so that nothing else can go with it.
RUN_FOLDERS = "????????T??????_??????Z"
_REPORT = re.compile(r"pipeline_report_(\d{8}T\d{6}_\d{6}Z)\.json")


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / CONFIG
        self.waivers = root / WAIVERS
        self.process = root / "process"
        self.results = root / "results"
        self.broadcast = root / "_broadcast"
        self.state = root / ".chelate"
        self.lock = self.state / "lock"
        self.archive = self.state / "archive"
        self.sealed = self.state / "sealed"
        self.journal = self.state / "journal.json"
        self.held = self.state / "held.json"
        self.proposals = self.state / "proposed-waivers.json"
        self.agent_mark = self.state / "agent-was-here"

    @classmethod
    def around(cls, folder: Path) -> Workspace | None:
        """The nearest workspace at or above `folder`."""
        return next((cls(f) for f in (folder, *folder.parents) if (f / CONFIG).is_file()), None)

    @classmethod
    def find(cls, root: str | Path | None, cwd: Path) -> Workspace:
        """The workspace that `--root` names, or else the nearest one."""
        folder = typed_path(root or "", cwd)
        found = cls.around(folder)
        if found is None or (root and found.root != folder):
            where = f"in {folder}" if root else f"in {folder} or above it"
            raise UsageError(f"There is no {CONFIG} {where}. `chelate init` makes one.")
        return found

    def report_of(self, run: str) -> Path:
        return self.results / f"pipeline_report_{run}.json"

    def index_of(self, run: str) -> Path:
        return self.broadcast / f"pipeline_index_{run}.json"

    def last_run(self) -> str:
        """The `<TS>` of the newest report, or nothing."""
        names = os.listdir(self.results) if self.results.is_dir() else []
        return max((found[1] for found in map(_REPORT.fullmatch, names) if found), default="")

    def last_report(self) -> Path | None:
        return self.report_of(run) if (run := self.last_run()) else None

    def make_state(self) -> None:
        self.state.mkdir(mode=0o700, exist_ok=True)
        ignore = self.state / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n")

    def note_agent(self) -> None:
        """Record that an agent may have changed something since the last promotion."""
        self.make_state()
        self.agent_mark.touch()


def typed_path(name: str | Path, cwd: Path | None = None) -> Path:
    """A path as a person gave it. pathlib would raise on `~typo` and on a loop of links."""
    return Path(os.path.realpath(os.path.join(cwd or "", os.path.expanduser(name))))


_clock = threading.Lock()
_last_microsecond = 0


def timestamp(after: str = "") -> str:
    """UTC to the microsecond, such as `20270102T094520_123456Z`, later than every earlier one.

    `after` keeps the order when the clock has been set back.
    """
    global _last_microsecond
    with _clock:
        now = _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
    if _stamp(now) > after:
        return _stamp(now)
    from calendar import timegm

    seconds = timegm(time.strptime(after[:15], "%Y%m%dT%H%M%S"))
    return _stamp(seconds * 10**6 + int(after[16:22]) + 1)


def _stamp(microseconds: int) -> str:
    seconds, rest = divmod(microseconds, 10**6)
    return time.strftime(f"%Y%m%dT%H%M%S_{rest:06d}Z", time.gmtime(seconds))


def home(environment: os._Environ[str] | dict[str, str] = os.environ) -> Path:
    """The user's own state: the service, and the cache for files outside any workspace."""
    if chosen := environment.get("CHELATE_HOME"):
        return Path(os.path.expanduser(chosen)).absolute()
    from platformdirs import user_state_path

    return user_state_path("chelate")


def outside_state(command: str, root: Path) -> Path:
    """The cache and the products of a `check` or `run` that may not write beside its files."""
    from hashlib import sha256

    return home() / "outside" / f"{command}-{sha256(bytes(root)).hexdigest()[:16]}"
