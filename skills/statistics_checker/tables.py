"""Tests that a table spreads over columns, and percentages under a column's `n`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from chelate.readers.documents.model import Passage
from chelate.readers.prose import Sentence

from .outcome import Outcome
from .percentages import COUNT, check_percentages
from .reports import reports_in
from .significance import Judge

_STATISTIC = re.compile(
    r"(?P<name>[tFzZrQ]|(?:χ|X|[Cc]hi)\^?2|[Cc]hi-?sq(?:uared?)?)"
    r"(?:[- ]?(?:value|Value|statistic|stat|ratio|score|值))? ?(?P<df>\([\d., ]+\))?"
)
_DF = re.compile(r"(?i)(?:num|den)? ?d\.?f\.?[_ ]?(?:[12nd]|num|den)?|自由度")
_P = re.compile(r"(?i)p(?:[-. ]?(?:value|val|值))?|sig\.?(?: \(2-tailed\))?|pr\(>.*\)")
_GROUP_SIZE = re.compile(rf"\b[nN] ?= ?({COUNT})")
_SHARE = re.compile(rf"({COUNT}) ?(\([\d.,]+ ?%\))")

Row = tuple[Sentence, Outcome]


def check_tables(passages: Sequence[Passage], judge: Judge) -> Iterator[Row]:
    for is_table, group in groupby(passages, key=lambda passage: passage.kind == "table"):
        if is_table:
            rows = list(group)
            yield from _believable(list(_outcomes(rows, judge)))
            yield from _shares(rows)


def _shares(rows: list[Passage]) -> Iterator[Row]:
    """Each `12 (5.9%)` under `n = 205`. A row may have fewer people, so a mismatch only warns."""
    sizes: list[re.Match[str] | None] = []
    for row in rows:
        cells = [cell.strip(" *†") for cell in row.text.split("\t")]
        if any(stated := [_GROUP_SIZE.search(cell) for cell in cells]):
            sizes = stated
        for size, share in zip(sizes, map(_SHARE.fullmatch, cells), strict=False):
            if size and share:
                for outcome in check_percentages(f"{share[1]} of {size[1]} {share[2]}"):
                    yield Sentence(row.text, row, 0), _of_a_column(outcome)


def _of_a_column(outcome: Outcome) -> Outcome:
    if outcome.status != "error":
        return replace(outcome, offset=0)
    problem = f"{outcome.problem}, though this row may have another total than its column"
    return replace(outcome, status="warning", offset=0, problem=problem, computed=None)


def _outcomes(rows: list[Passage], judge: Judge) -> Iterator[Row]:
    header: list[str] = []
    for row in rows:
        cells = [cell.strip(" *†") for cell in row.text.split("\t")]
        if any(map(_P.fullmatch, cells)):
            header = cells
        elif len(cells) == len(header):
            sentence = Sentence(row.text, row, 0)
            for report in reports_in("; ".join(_spelt_out(header, cells))):
                if outcome := judge(report, sentence):
                    yield sentence, replace(outcome, offset=0)


def _spelt_out(header: list[str], cells: list[str]) -> Iterator[str]:
    """Each test in a row as prose would give it. Its columns end with its p-value's."""
    statistic, value, df = None, "", []
    for title, cell in zip(header, cells, strict=True):
        if named := _STATISTIC.fullmatch(title):
            statistic, value = named, cell
        elif _DF.fullmatch(title) and cell:
            df.append(cell.strip("()"))
        elif _P.fullmatch(title):
            if statistic and value and cell:
                stated = statistic["df"] or (f"({', '.join(df)})" if df else "")
                p = cell if cell[0] in "<>≤≥" else f"= {cell}"
                yield f"{statistic['name']}{stated} = {value}, p {p}"
            statistic, df = None, []


def _believable(rows: list[Row]) -> list[Row]:
    """Where most rows disagree, the columns more likely mean something else than are all wrong."""
    errors = sum(outcome.status == "error" for _, outcome in rows)
    if errors < 2 or errors <= sum(outcome.status == "consistent" for _, outcome in rows):
        return rows
    return [
        (row, _doubted(outcome) if outcome.status == "error" else outcome) for row, outcome in rows
    ]


def _doubted(outcome: Outcome) -> Outcome:
    problem = f"{outcome.problem}, but most of this table differs, so its columns may be misread"
    return replace(outcome, status="unchecked", rule="p-in-doubt", problem=problem, computed=None)
