"""What one process keeps warm for all of its runs."""

import atexit
import os
import threading
from functools import lru_cache
from pathlib import Path

from chelate.runner.environment import for_children
from chelate.runner.processes import SkillProcesses
from chelate.sessions.pool import Pool
from chelate.workspace.cache import Cache
from chelate.workspace.layout import home


class Host:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home = folder
        self.skills = SkillProcesses(folder, for_children(os.environ))
        self.pool = Pool()
        self.cache = lru_cache(maxsize=16)(Cache)

    def close(self) -> None:
        self.pool.close()
        self.skills.close()


_host: Host | None = None
_starting = threading.Lock()


def host() -> Host:
    """This process's own. It lives as long as the process does."""
    global _host
    with _starting:
        if _host is None:
            _host = Host(home())
            atexit.register(_host.close)
        return _host
