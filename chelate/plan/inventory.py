"""The files of one run: what each is, and what it held when the run began."""

import os
import posixpath
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from chelate.errors import UsageError
from chelate.readers.includes import included_names
from chelate.readers.kinds import kinds_of
from chelate.workspace.hashes import Hashes, Seen
from chelate.workspace.layout import DOWNLOADED


@dataclass(frozen=True, slots=True)
class Item:
    """A file that skills may be given. One that a dry run only expects has no hash."""

    path: str
    file: str
    sha256: str
    kinds: frozenset[str]
    step: str | None = None
    converted: bool = False

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.path if self.step else self.file)[1].lower()


class Inventory:
    def __init__(self, root: Path, hashes: Hashes) -> None:
        self.root = root
        self.hashes = hashes
        self.began = time.time_ns()
        self.seen: dict[str, Seen] = {}
        """Every file of the workspace that the run depends on."""
        self.inputs: dict[str, Item] = {}
        self.code: dict[str, Item] = {}
        """What steps run. The screens see it, whether or not it is an input."""
        self.outputs: dict[str, Item] = {}
        self.conversions: dict[str, Item] = {}
        self.named: frozenset[str] = frozenset()
        """Files that the command named one by one, which count wherever they lie."""
        self.parts: dict[str, set[str]] = {}
        """Each document with all that it includes, once `items` has been called."""
        self._seeing = threading.Lock()
        # Written during the run, but first hashed after a skill had read them.
        self._late: set[str] = set()

    def see(self, path: str) -> Seen:
        """A workspace file's state when the run first asked for it."""
        with self._seeing:
            if path not in self.seen:
                self.seen[path] = self._first_sight(path)
            return self.seen[path]

    def item(self, path: str) -> Item:
        file, sha256 = f"{self.root}/{path}", self.see(path).sha256
        return Item(path, file, sha256, kinds_at(file, sha256))

    def hash_at(self, path: str, reachable: Callable[[str], bool]) -> str | None:
        """The hash of what a skill would find at a path, or None if it would find nothing."""
        if path in self.outputs:
            return self.outputs[path].sha256
        if path not in self.seen:
            if not reachable(path):
                return None
            if self.began < self.see(path).ctime <= time.time_ns():
                self._late.add(path)
        return self.seen[path].sha256

    def changed(self, paths: Iterable[str]) -> list[str]:
        """Which of these workspace files have been written since the run saw them."""
        return [
            path
            for path in paths
            if path in self._late
            or (path in self.seen and not self.hashes.still(f"{self.root}/{path}", self.seen[path]))
        ]

    def items(self) -> list[Item]:
        """Inputs, outputs and conversions in path order, with the main documents marked."""
        files = {**self.inputs, **self.outputs}
        everything = [*files.values(), *self.conversions.values()]
        documents = {item.path: item for item in everything if "document" in item.kinds}
        mains = set(self._main_documents({p: i for p, i in documents.items() if self.is_own(p)}))
        marked = (
            replace(item, kinds=item.kinds | {"manuscript"})
            if item.path in mains and "document" in item.kinds
            else item
            for item in everything
        )
        return sorted(marked, key=lambda item: (item.path, item.converted))

    def is_own(self, path: str) -> bool:
        return path in self.named or f"/{DOWNLOADED}" not in f"/{path}"

    def _main_documents(self, documents: dict[str, Item]) -> Iterator[str]:
        parts = self.parts = {path: _parts_of(path, documents) for path in documents}
        covered: set[str] = set()
        # A whole comes before its parts, and documents that include each other give one main.
        for path in sorted(documents, key=lambda path: (-len(parts[path]), path)):
            if path not in covered:
                covered |= parts[path]
                yield path

    def _first_sight(self, path: str) -> Seen:
        file = f"{self.root}/{path}"
        try:
            path.encode()
            return self.hashes.see(file)
        except UnicodeEncodeError:
            raise UsageError(f"The name {path!r} is not UTF-8. Rename or exclude it.") from None
        except OSError as problem:
            cause = "it is a link to nothing" if _dangles(file) else problem.strerror
            raise UsageError(f"{path} cannot be read: {cause}. Mend or exclude it.") from None


@lru_cache(maxsize=1 << 17)
def kinds_at(file: str, sha256: str) -> frozenset[str]:
    return kinds_of(Path(file))


def _dangles(file: str) -> bool:
    return os.path.islink(file) and not os.path.exists(file)


def _parts_of(main: str, documents: dict[str, Item]) -> set[str]:
    """The main document and all that it includes, however deep."""
    found, pending = {main}, [main]
    while pending:
        item = documents[pending.pop()]
        for name in _included(item.file, item.sha256):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(main), name))
            if path in documents and path not in found:
                found.add(path)
                pending.append(path)
    return found


@lru_cache(maxsize=1 << 14)
def _included(file: str, sha256: str) -> list[str]:
    return included_names(Path(file)) if sha256 else []
