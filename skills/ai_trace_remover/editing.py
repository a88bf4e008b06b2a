"""Chooses the traces that may be edited, and edits them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .protected import protected, reference_lists
from .traces import Trace, traces_in

_BLANK_LINES = re.compile(r"\n*")


class Piece(NamedTuple):
    """A stretch of the copy: the text from `start` on as far as a trace, and its replacement."""

    start: int
    text: str


def find(
    text: str, *, latex: bool, filler: bool, keep: Iterable[tuple[int, int]] = ()
) -> list[Trace]:
    """In order, without overlaps, and clear of protected text and of the spans in `keep`."""
    traces = sorted(traces_in(text, filler=filler), key=lambda trace: (trace.start, -trace.end))
    if not traces:
        return []
    closed = _mask(text, [*keep, *protected(text, latex=latex)])
    titles = _mask(text, reference_lists(text))
    chosen: list[Trace] = []
    for trace in traces:
        span = slice(trace.start, trace.end)
        if any(closed[span]) or (trace.rule == "filler" and any(titles[span])):
            continue
        if trace.rule == "chat-leftover" and re.search(r"[{}\\\[\]*]", text[span]):
            trace = replace(trace, replacement=None)  # Half of some markup would be left.
        if not chosen or trace.start >= chosen[-1].end:
            chosen.append(trace)
    return chosen


def edit(text: str, traces: Sequence[Trace]) -> list[Piece]:
    pieces: list[Piece] = []
    done, at_line_start = 0, True
    for trace in traces:
        if trace.replacement is None:
            continue
        kept = text[done : trace.start] + trace.replacement
        at_line_start = kept.endswith("\n") if kept else at_line_start
        start, done = done, trace.end
        if trace.rule == "chat-leftover" and text[done : done + 1] in ("\n", ""):
            kept = kept.rstrip(" ")
            if at_line_start:  # The line goes too, and a whole paragraph takes its gap along.
                alone = "".join([*(p.text[-2:] for p in pieces[-2:]), kept])[-2:].strip("\n") == ""
                gap = _BLANK_LINES.match(text, done)
                breaks = len(gap[0]) if gap else 0
                done += breaks if alone else min(breaks, 1)
        pieces.append(Piece(start, kept))
    return [*pieces, Piece(done, text[done:])]


def _mask(text: str, spans: Iterable[tuple[int, int]]) -> bytearray:
    mask = bytearray(len(text))
    for start, end in spans:
        mask[start:end] = b"\1" * (end - start)
    return mask
