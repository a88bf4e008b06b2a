"""Citations and the reference list, set by pandoc so that the export needs no BibTeX run."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from chelate.readers.bibliography import Entry, read_bibliography
from chelate.readers.bibliography.model import INHERITED
from chelate.readers.documents import Document
from chelate.skill import Input
from chelate.skill.brevity import some_of

from . import pandoc
from .manuscript import Warn
from .pandoc import Node, node

_NAMED_KINDS = {"fig": "Figure", "tbl": "Table", "eq": "Equation", "sec": "Section"}
_CROSS_REFERENCE = re.compile(rf"({'|'.join(_NAMED_KINDS)})[-:]", re.IGNORECASE)
_NOT_PRINTED = frozenset(["abstract", "file", "annote", "keywords", "crossref"])


def with_references(tree: Node, source: Input, document: Document, warn: Warn) -> Node:
    entries = _entries(source, document, warn)
    listed = {mention.name: n for n, mention in enumerate(document.listed_keys, 1)}
    cited: dict[str, Entry] = {e.key: e for e in entries.values()} if document.cites_all else {}
    missing: list[str] = []

    def resolve(element: Node) -> list[Node] | None:
        if element["t"] != "Cite":
            return None
        keys = [citation["citationId"] for citation in element["c"][0]]
        if all(map(_CROSS_REFERENCE.match, keys)):
            return [part for key in keys for part in _cross_reference(key)][1:]
        if all(key in listed for key in keys):
            return pandoc.words(f"[{', '.join(str(listed[key]) for key in keys)}]")
        missing.extend(key for key in keys if key.lower() not in entries)
        for citation in element["c"][0]:
            if entry := entries.get(citation["citationId"].lower()):
                citation["citationId"], cited[entry.key] = entry.key, entry
        known = any(key.lower() in entries for key in keys)
        return None if known else pandoc.words("; ".join(f"@{key}" for key in keys))

    tree = pandoc.rewrite(tree, resolve)
    if missing and document.bibliographies:
        warn("missing-reference", f"no entry for {some_of(sorted(set(missing)))}")
    return _with_list(tree, list(cited.values())) if cited else tree


def _cross_reference(label: str) -> list[Node]:
    kind, label = re.split("[-:]", label)[0].lower(), label[0].lower() + label[1:]
    link = node("Link", ["", [], [["reference", label]]], pandoc.words(label), [f"#{label}", ""])
    return [{"t": "Space"}, node("Str", f"{_NAMED_KINDS[kind]}\xa0"), link]


def _entries(source: Input, document: Document, warn: Warn) -> dict[str, Entry]:
    """By key in lower case, as BibTeX matches them."""
    entries: dict[str, Entry] = {}
    for named in document.bibliographies:
        found = source.beside(named.name) or source.files.locate(named.name)
        if not found or found.suffix not in (".bib", ".bibtex"):
            warn("missing-reference", f"the bibliography {named.name} is absent, or is not BibTeX")
            continue
        for entry in read_bibliography(found).entries:
            entries.setdefault(entry.key.lower(), entry)
    entries.pop("", None)
    return entries


def _with_list(tree: Node, entries: list[Entry]) -> Node:
    blocks = tree["blocks"]
    has_place = any(div["c"][0][0] == "refs" for div in pandoc.nodes(blocks, "Div"))
    if not has_place and not (blocks and blocks[-1]["t"] == "Header"):
        blocks.append(pandoc.heading(1, pandoc.words("References")))
    everything = {
        "citationId": "*",
        "citationPrefix": [],
        "citationSuffix": [],
        "citationMode": {"t": "NormalCitation"},
        "citationNoteNum": 0,
        "citationHash": 0,
    }
    tree["meta"]["nocite"] = node("MetaInlines", [node("Cite", [everything], [])])
    with TemporaryDirectory() as folder:
        # Only what is cited, rewritten: pandoc refuses a whole file for one bad entry.
        file = Path(folder, "cited.bib")
        file.write_text("".join(map(_as_bibtex, entries)), encoding="utf-8")
        written = pandoc.write(tree, "--citeproc", f"--bibliography={file}", "--to=json")
    return dict(json.loads(written))


def _as_bibtex(entry: Entry) -> str:
    names = [name for name in dict.fromkeys([*entry.named, *INHERITED]) if entry.get(name)]
    fields = (f"{name} = {{{entry.get(name)}}}" for name in names if name not in _NOT_PRINTED)
    return f"@{entry.type}{{{entry.key},\n" + ",\n".join(fields) + "\n}\n"
