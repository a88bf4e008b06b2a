"""Users' values, tables and pictures in a skill's summary."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath


def plain(value: object) -> str:
    """A value as Markdown that shows just that value."""
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return re.sub(r"[\\`*_\[\]<>|$&~@^]", r"\\\g<0>", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(plain, line))} |" for line in lines)


def artifact_stem(path: str) -> str:
    """A name after the input's that is safe in a Markdown link and in TeX."""
    return re.sub(r"[^\w-]+", "_", PurePosixPath(path).stem)[:60]
