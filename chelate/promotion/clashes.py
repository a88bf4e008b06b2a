"""Keeps a workspace's first run from replacing the user's own files."""

from chelate.errors import UsageError
from chelate.promotion import log
from chelate.workspace.layout import Workspace


def refuse_clashes(workspace: Workspace) -> None:
    if workspace.last_run() or workspace.journal.exists():
        return
    in_results = (workspace.results / name for name in ("latest", log.NAME))
    for path in (workspace.process, workspace.broadcast, *in_results):
        if path.is_symlink() or path.is_file() or any(path.glob("[!.]*")):
            name = path.relative_to(workspace.root)
            raise UsageError(
                f"{workspace.root} has its own {name}, and every run of Chelate replaces that. "
                f"Rename yours, as with `mv {name} {name}-own`, and try again."
            )
