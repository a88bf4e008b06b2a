"""Edits the words of a docx in place, so that its formatting, fields and math stay as they are."""

import html
import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from chelate.readers.documents.word.package import MAX_XML_BYTES, open_package
from chelate.skill import Input, Unverifiable

from .traces import Trace

_LARGEST = 1_000_000_000
_TOKEN = re.compile(
    r"<w:t(?: [^<>]*)?>(?P<words>[^<]*)</w:t>|(?P<end></w:p>)|(?P<gap><w:(?:tab|br)/>)"
    r"|<w:pStyle w:val=\"(?P<style>[^\"]*)\"|w:fldCharType=\"(?P<field>begin|end)\""
    r"|(?P<object><m:oMath>|<w:footnoteReference|<w:drawing)"
)
_KEPT_STYLE = re.compile("Quot|Block|Code|Bibliograph")


class WordFile:
    def __init__(self, source: Input) -> None:
        with open_package(source) as package:
            archive, self._body = package.archive, package.main
            unpacked = sum(part.file_size for part in archive.infolist())
            if unpacked > _LARGEST or archive.getinfo(self._body).file_size > MAX_XML_BYTES:
                raise Unverifiable("this file unpacks to too much to edit", rule="limit")
            self._parts = [(part, archive.read(part)) for part in archive.infolist()]
            self._xml = archive.read(self._body).decode()
        self.keep: list[tuple[int, int]] = []
        """Spans of `text` in quotations, code, and fields such as citations."""
        self._runs: list[tuple[int, str, tuple[int, int]]] = []
        pieces, length, fields, kept_style = [], 0, 0, False
        for token in _TOKEN.finditer(self._xml):
            kind = token.lastgroup
            piece = {"end": "\n\n", "gap": "\n", "object": "\ufffc"}.get(kind or "", "")
            if kind == "words":
                piece = html.unescape(token["words"])
                self._runs.append((length, piece, token.span()))
            elif kind == "field":
                fields += 1 if token["field"] == "begin" else -1
            elif kind in ("style", "end"):
                kept_style = bool(_KEPT_STYLE.search(token["style"] or ""))
            if kind == "object" or (kind == "words" and (fields > 0 or kept_style)):
                self.keep.append((length, length + len(piece)))
            pieces.append(piece)
            length += len(piece)
        self.text = "".join(pieces)

    def save(self, traces: Sequence[Trace], target: Path) -> None:
        """A replacement takes the formatting of the first letter that it replaces."""
        letters = list(self.text)
        touched: set[int] = set()
        for trace in traces:
            if trace.replacement is not None:
                rest = [""] * (trace.end - trace.start - 1)
                letters[trace.start : trace.end] = [trace.replacement, *rest]
                first, last = (
                    bisect_right(self._runs, offset, key=lambda run: run[0])
                    for offset in (trace.start, trace.end - 1)
                )
                touched.update(range(first - 1, last))
        pieces, done = [], 0
        for start, words, (opening, closing) in (self._runs[n] for n in sorted(touched)):
            new = html.escape("".join(letters[start : start + len(words)]), quote=False)
            pieces += [self._xml[done:opening], f'<w:t xml:space="preserve">{new}</w:t>']
            done = closing
        body = "".join([*pieces, self._xml[done:]]).encode()
        with ZipFile(target, "w") as archive:
            for part, content in self._parts:
                archive.writestr(part, body if part.filename == self._body else content)
