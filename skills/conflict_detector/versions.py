"""Tells which documents are versions of one, whose numbers are expected to differ."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from chelate.readers.documents import Passage

_VERSION_MARK = re.compile(
    r"(?<![a-z])(?:v|ver|version|r|rev|revision|revised|draft|final|old|new|copy|backup|bak|clean"
    r"|submitted|resubmitted|submission|accepted|original|edited|latest|tracked)(?![a-z])"
    r"|[初终定]稿|修改稿?|副本|[\W\d_]"
)
_PART = re.compile(r"(?:chapter|chap|ch|section|sec)[ _-]?\d+")
_TELLING_LENGTH = 60
_LEAST_SHARED = 3


def families(documents: Mapping[str, Sequence[Passage]]) -> dict[str, str]:
    """For each path, one path that stands for all versions of that document.

    Versions have one name but for marks such as `_v2`, or share half of their paragraphs.
    """
    if len(documents) < 2:
        return {path: path for path in documents}
    from scipy.cluster.hierarchy import DisjointSet  # It takes longer than most checks do.

    groups = DisjointSet(documents)
    first_named: dict[str, str] = {}
    first_holding: dict[str, str] = {}
    sizes: dict[str, int] = {}
    for path, passages in documents.items():
        stem = PurePosixPath(path).stem.lower()
        name = stem if _PART.search(stem) else _VERSION_MARK.sub("", stem)
        groups.merge(path, first_named.setdefault(name, path))
        paragraphs = {re.sub(r"[\W\d]", "", p.text) for p in passages}
        telling = [text for text in paragraphs if len(text.encode()) >= _TELLING_LENGTH]
        sizes[path] = len(telling)
        shared = Counter(first_holding.setdefault(text, path) for text in telling)
        for other, count in shared.items():
            if count >= max(_LEAST_SHARED, min(sizes[path], sizes[other]) / 2):
                groups.merge(path, other)
    return {path: groups[path] for path in documents}
