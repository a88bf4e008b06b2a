"""Copies a promotion's step outputs to their places in the project."""

import os
import shutil
from pathlib import Path

from pydantic import BaseModel

from chelate.errors import UsageError
from chelate.promotion.stored import Stored, place
from chelate.workspace.hashes import sha256_of
from chelate.workspace.layout import Workspace, timestamp


class Checkout(BaseModel):
    promotion: str
    created: list[str] = []
    replaced: list[str] = []
    unchanged: list[str] = []
    kept_in: str | None = None
    """The folder that has the replaced files, at their paths."""


def checkout(workspace: Workspace, bundle: Stored) -> Checkout:
    """It needs the workspace's lock. Nothing is written unless all of it can be."""
    done, sources = Checkout(promotion=bundle.manifest.name), {}
    for path, name in sorted(bundle.outputs.items()):
        target = place(workspace.root, path)
        if target.is_file() and sha256_of(target) == bundle.manifest.files[name]:
            done.unchanged.append(path)
            continue
        _check_room(target)
        sources[path] = bundle.file(name)
        (done.replaced if os.path.lexists(target) else done.created).append(path)
    kept = workspace.state / "replaced" / timestamp()
    programs = {p for gate in bundle.steps.values() for p in gate.provenance.get("executable", ())}
    for path, source in sources.items():
        _put(source, workspace.root / path, kept / path, path in programs)
    done.kept_in = str(kept) if done.replaced else None
    return done


def _check_room(target: Path) -> None:
    nearest = next(filter(os.path.lexists, target.parents))
    if target.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        obstacle = target if target.is_dir() else nearest
        raise UsageError(f"{target} cannot be written, for {obstacle}. Nothing was changed.")


def _put(source: Path, target: Path, kept: Path, executable: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        draft.touch(0o777 if executable else 0o666)
        shutil.copyfile(source, draft)
        if os.path.lexists(target):
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(target, kept, follow_symlinks=False)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
