"""Pandoc, kept from every file and address that it is not handed, and its syntax tree."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pypandoc

from chelate.skill import Unverifiable

Node = dict[str, Any]
NO_ATTRIBUTES: list[Any] = ["", [], []]
TIMEOUT_S = 100
_MEMORY = "-M2g"
_API_VERSION = [1, 23]
_COLUMNS = 72
_DIVIDER = "ChelateDividesTextsHere"
# At each `<` of a `p < .001`, pandoc would read the rest of the text in search of a tag's end.
_LESS_THAN = re.compile(rb"<(?<!\\<)(?<!\]\(<)(?<!\]: <)(?=[\s=]|-?\.?\d(?![^\s<>]{0,200}>))")
_STAND_IN = "\ufdd0".encode()


def pandoc(content: bytes, *arguments: str) -> tuple[bytes, str]:
    """Its output and its messages."""
    command = [pypandoc.get_pandoc_path(), "+RTS", _MEMORY, "-RTS", "--sandbox", *arguments]
    # A fixed date keeps Word files the same from run to run.
    environment = {"SOURCE_DATE_EPOCH": "315532800", "LANG": "C.UTF-8"}
    try:
        done = subprocess.run(
            command, input=content, capture_output=True, env=environment, timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise Unverifiable(f"pandoc took more than {TIMEOUT_S} s", rule="limit") from None
    messages = done.stderr.decode(errors="replace")
    if done.returncode:
        said = " ".join(line for line in messages.splitlines() if not line.startswith("[INFO]"))
        raise Unverifiable(f"pandoc could not convert it: {said[:300]}", rule="not-exported")
    return done.stdout, messages


def read(content: str | bytes, dialect: str) -> tuple[Node, str]:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if dialect.startswith("markdown"):
        data = _LESS_THAN.sub(_STAND_IN, data.replace(_STAND_IN, b""))
    output, messages = pandoc(data, "--verbose", f"--from={dialect}", "--to=json")
    tree = json.loads(output.replace(_STAND_IN, b"<") if dialect.startswith("markdown") else output)
    for block in tree["blocks"]:
        if block["t"] == "Para":
            block["c"] = _in_lines(block["c"])
    return tree, messages


def _in_lines(inlines: list[Node]) -> list[Node]:
    """A node for each line's worth of plain words. Every later pass costs by the node."""
    joined: list[Node] = []
    for inline in inlines:
        after_a_word = len(joined) > 1 and joined[-1]["t"] == "Space" and joined[-2]["t"] == "Str"
        if after_a_word and inline["t"] == "Str" and len(joined[-2]["c"] + inline["c"]) < _COLUMNS:
            joined.pop()
            joined[-1]["c"] += f" {inline['c']}"
        else:
            joined.append(inline)
    return joined


def read_each(texts: Sequence[str], dialect: str) -> list[list[Node]]:
    """The blocks of several texts, for one start of pandoc. One it cannot read stays as typed."""
    if not texts:
        return []
    parts: list[list[Node]] = [[]]
    try:
        for block in read(f"\n\n{_DIVIDER}\n\n".join(texts), dialect)[0]["blocks"]:
            if block == paragraph(_DIVIDER):
                parts.append([])
            else:
                parts[-1].append(block)
    except Unverifiable:
        parts = []
    if len(parts) == len(texts):
        return parts
    if len(texts) == 1:
        return [[node("CodeBlock", NO_ATTRIBUTES, texts[0])]]
    half = len(texts) // 2
    return read_each(texts[:half], dialect) + read_each(texts[half:], dialect)


def write(tree: Node, *arguments: str) -> bytes:
    return write_with_messages(tree, *arguments)[0]


def write_with_messages(tree: Node, *arguments: str) -> tuple[bytes, str]:
    return pandoc(json.dumps(tree).encode(), "--from=json", "--output=-", *arguments)


def document(blocks: list[Node], meta: Node | None = None) -> Node:
    return {"pandoc-api-version": _API_VERSION, "meta": meta or {}, "blocks": blocks}


def node(kind: str, *content: Any) -> Node:
    return {"t": kind, "c": content[0] if len(content) == 1 else list(content)}


def words(text: str) -> list[Node]:
    """Text that stays text: pandoc escapes it for whatever it writes."""
    return [part for word in text.split() for part in ({"t": "Space"}, node("Str", word))][1:]


def paragraph(text: str) -> Node:
    return node("Para", words(text))


def heading(level: int, text: list[Node]) -> Node:
    return node("Header", level, ["", ["unnumbered"], []], text)


def nodes(tree: Any, *kinds: str) -> Iterator[Node]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, dict):
            if item.get("t") in kinds:
                yield item
            pending += reversed(item.values())


def rewrite(tree: Any, change: Callable[[Node], list[Node] | None]) -> Any:
    """A copy in which each element, innermost first, is what `change` gives for it, if anything."""
    if isinstance(tree, dict):
        return {key: rewrite(value, change) for key, value in tree.items()}
    if not isinstance(tree, list):
        return tree
    rewritten: list[Any] = []
    for item in tree:
        item = rewrite(item, change)
        changed = change(item) if isinstance(item, dict) and "t" in item else None
        rewritten += [item] if changed is None else changed
    return rewritten
