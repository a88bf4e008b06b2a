"""Moves files, and remembers the moves so that they can be undone, also after a kill.

The journal is written before the first file moves. From then on, where each file is on disk says
how far the work got, so a batch can be run again in either direction from any point.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from chelate.skill import CorruptInput, Place

FOLDER = ".chelate/organizer"
Direction = Literal["redo", "undo"]


class Batch(BaseModel):
    moves: dict[str, str]
    new_folders: list[str]


class _State(BaseModel):
    format: Literal[1] = 1
    shown: dict[str, str] = {}
    """The moves of the plan that the user saw last."""
    done: list[Batch] = []
    undone: list[Batch] = []
    unfinished: Direction | None = None


class Journal:
    def __init__(self, root: Path, progress: Callable[[str], None]) -> None:
        self._root = root
        self._file = root / FOLDER / "journal.json"
        self._progress = progress
        self.moved: dict[str, str] = {}
        self.stuck: dict[str, str] = {}
        """Files that could not be moved, each with the reason."""
        try:
            saved = self._file.read_bytes() if self._file.exists() else b"{}"
            self.state = _State.model_validate_json(saved)
        except ValidationError:
            hint = "Restore it, or move it away to start a new history."
            at = Place(f"{FOLDER}/journal.json")
            raise CorruptInput(
                "the record of earlier moves cannot be read", at, hint=hint
            ) from None

    def show(self, moves: dict[str, str]) -> None:
        self.state.shown = moves
        self._save()

    def apply(self, moves: dict[str, str]) -> None:
        folders = {str(folder) for target in moves.values() for folder in Path(target).parents}
        new = sorted(folder for folder in folders if not (self._root / folder).exists())
        self.state.undone, self.state.shown = [Batch(moves=moves, new_folders=new)], {}
        self.state.unfinished = None
        self.step("redo")

    def step(self, direction: Direction) -> bool:
        """Undo or redo one batch, or finish doing so. False if there is none."""
        state, forward = self.state, direction == "redo"
        source, target = (state.undone, state.done) if forward else (state.done, state.undone)
        if state.unfinished != direction:
            if not source:
                return False
            target.append(source.pop())
            state.unfinished = direction
            self._save()
        batch = target[-1]
        for old, new in batch.moves.items():
            self._move(*((old, new) if forward else (new, old)))
        for folder in () if forward else reversed(batch.new_folders):
            with suppress(OSError):  # It is not empty.
                self._inside(folder).rmdir()
        # An undo that something is in the way of can be tried again.
        in_the_way = not forward and any((self._root / path).exists() for path in self.stuck)
        state.unfinished = direction if in_the_way else None
        self._save()
        return True

    def _move(self, old: str, new: str) -> None:
        self._progress(f"moving {old}")
        try:
            source, target = self._inside(old), self._inside(new)
            if os.path.lexists(source) or not os.path.lexists(target):
                _rename(source, target)
                self.moved[old] = new
        except FileExistsError:
            self.stuck[old] = f"something else is at {new}"
        except OSError as problem:
            self.stuck[old] = str(problem.strerror).lower()

    def _inside(self, path: str) -> Path:
        file = self._root / path
        if not file.parent.resolve().is_relative_to(self._root.resolve()):
            raise OSError(errno.EXDEV, "the move would leave the workspace")
        return file

    def _save(self) -> None:
        draft = self._file.with_suffix(".new")
        with draft.open("w", encoding="utf-8") as file:
            file.write(self.state.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._file)


def _rename(source: Path, target: Path) -> None:
    """Unlike `os.rename`, this never replaces a file: making a link fails if the name is taken."""
    own = source.lstat()
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except FileExistsError:
        if not os.path.samestat(own, target.lstat()) or own.st_nlink < 2:
            raise
    except OSError as problem:  # FAT and some network drives have no links.
        if problem.errno not in (errno.EPERM, errno.ENOTSUP) or os.path.lexists(target):
            raise
        source.rename(target)
        return
    source.unlink()
