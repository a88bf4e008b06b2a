"""Keeps a workspace's first run from replacing the user's own files."""

from pathlib import Path

from chelate.errors import UsageError
from chelate.promotion import log
from chelate.workspace.layout import RUN_FOLDERS, Workspace

# What an earlier run leaves, even if results/ has been removed since.
_MARKS = (f"gates/*_{RUN_FOLDERS}.json", "LOCKED.json", f"pipeline_index_{RUN_FOLDERS}.json")


def _links_to_a_promotion(path: Path) -> bool:
    return path.is_symlink() and path.readlink().match(f"promoted_{RUN_FOLDERS}")


def refuse_clashes(workspace: Workspace) -> None:
    if workspace.last_run() or workspace.journal.exists():
        return
    in_results = (workspace.results / name for name in ("latest", log.NAME))
    for path in (workspace.process, workspace.broadcast, *in_results):
        ours = any(any(path.glob(mark)) for mark in _MARKS) or _links_to_a_promotion(path)
        if not ours and (path.is_symlink() or path.is_file() or any(path.glob("[!.]*"))):
            name = path.relative_to(workspace.root)
            raise UsageError(
                f"{workspace.root} has its own {name}, and every run of Chelate replaces that. "
                f"Rename yours, as with `mv {name} {name}-own`, and try again."
            )
