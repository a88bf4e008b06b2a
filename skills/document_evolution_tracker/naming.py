"""Which files are versions of one document, and in what order, going by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from chelate.skill import Input

_STAGES = {
    **dict.fromkeys(["old", "before", "original", "orig", "backup", "初稿", "旧版"], -2),
    **dict.fromkeys(["draft", "草稿"], -1),
    **dict.fromkeys(["submitted", "submission"], 0),
    **dict.fromkeys(["revised", "revision", "rev", "r", "edited", "new", "after", "修改稿"], 1),
    **dict.fromkeys(["final", "accepted", "latest", "终稿", "定稿", "最终版"], 2),
}
_MARK = re.compile(
    rf"(?<![a-z])(?:(?P<stage>{'|'.join(sorted(_STAGES, key=len, reverse=True))})(?![a-z])[ _-]?\d*"
    r"|v(?:er(?:sion)?)?[ _.-]?\d+(?:\.\d+)*)|\d{4}[-_.]?\d\d[-_.]?\d\d|\(\d+\)|第\d+[版稿]"
)


def families(sources: Iterable[Input]) -> list[list[Input]]:
    """Oldest first. A bare number is no mark of a version: `chapter2` is another document."""
    found = defaultdict(list)
    for source in sources:
        found[re.sub(r"[\W_]+", "", _MARK.sub("", _stem(source)))].append(source)
    return [sorted(family, key=_age) for family in found.values()]


def _stem(source: Input) -> str:
    return str(PurePosixPath(source.path).with_suffix("")).lower()


def _age(source: Input) -> tuple[int, list[int]]:
    marks = list(_MARK.finditer(_stem(source)))
    stage = sum(_STAGES.get(mark["stage"], 0) for mark in marks)
    return stage, [int(n) for mark in marks for n in re.findall(r"\d+", mark[0])]
