"""The units that a document gives its symbols, in a table or as in "m is the mass (kg)"."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from chelate.readers.documents import Passage
from chelate.readers.units import Unit, read_unit, unit_at

from .tokens import GREEK, symbol_name

_LETTER = rf"(?:\\(?:{GREEK})(?![A-Za-z])|[A-Za-zα-ωΑ-Ωϵϕħℏ])"
_SUBSCRIPT = r"(?:_(?:\{(?:[^{}]|\{[^{}]*\}){0,30}\}|\\?\w{0,20})|[\d₀-₉]{1,2})?"
_IN_MATH = re.compile(
    rf"(?P<delta>\\Delta ?)?(?:\\(?:vec|mathbf|boldsymbol|bm) ?)?\{{?"
    rf"(?P<name>(?:\\(?:math|text)\w*\{{\w+\}}|[A-Za-z]{{2,12}}\d?|{_LETTER})\}}?{_SUBSCRIPT})\}}?"
    r"(?:\([a-z, ]{1,9}\))?\s*(?:=.*)?"
)
_SYMBOL = re.compile(
    r"\$(?P<math>[^$]{1,80})\$|`(?P<code>\w{1,20})`"
    # Without markup, only the verb after it or the word before it shows that it is a symbol.
    r"|(?<![\w\\(/^*·'°.-])"
    r"(?P<bare>\w{1,12}(?= (?:is|denotes) (?:the|an?|in|dimensionless|measured)\b)"
    rf"|{_LETTER}{_SUBSCRIPT}(?= the | is | \(|: | ?[为是表]| ?——))"
    rf"|(?<=[中，；])(?P<chinese>{_LETTER}{_SUBSCRIPT})(?= ?[为是表])",
)
_DESCRIBES = re.compile(
    r"\s*(?:[(\[（:：=—–为是表-]|(?:,\s)?(?:is|are|be|being|denotes?|represents?|stands?|has|have|the"
    r"|in|measured|expressed)\b)"
)
_VALUE = re.compile(r"=[\s\d.]+(?:\\times\s*10\^(?:\{-?\d+\}|\d))?(.*\\(?:mathrm|text|si)\b.*)\$")
_AND = re.compile(r"\s*(?:,|,? ?and|、|和|与)\s*")
_CLAUSE_END = re.compile(
    r"[;；。\n\t]|\.(?:\s|$)|[,，](?!\s*(?:in |measured|expressed|单位))(?![^()]*\))| and "
)
# How Chinese standards list a formula's symbols: "m——质量，kg；".
_AFTER_A_COMMA = re.compile(
    r" ?[—–-]{1,3} ?[\u4e00-\u9fff]{1,30}[，,]([^\u4e00-\u9fff；;。\n]{1,40})"
)
_BRACKETED = re.compile(
    r"[(\[（](?:in |units?:? (?:of )?|单位[:：为]?)?((?:[^()]|\([^()]*\)){1,80}?)[)\]）](?! per )"
)
_SPOKEN = re.compile(r"\b(?:in units of|with units? of|has units? of|in) |单位[为是:：]\s*")
# A polynomial "in $t$" is not in tonnes.
_VARIABLE = re.compile(r"\$[^\W\dmsKJNW]\$|[tdl]")
_PURE = re.compile(r"\b(?:dimensionless|unitless)\b|无量纲")
_UNIT_HEADER = re.compile(r"(?:SI )?(?:units?|dimensions?)\b|单位|量纲", re.I)
_SYMBOL_HEADER = re.compile(r"symbols?|notation|符号", re.I)
_NATURAL_UNITS = re.compile(
    r"(?:natural|atomic|Gaussian|cgs|geometri[sz]ed|reduced|Planck) units|自然单位|原子单位"
    r"|(?:\bc|\\hbar|\bk_\{?B\}?|\bG) ?= ?1(?![\d.]| ?\\)",
    re.I,
)
_EXPLAINS = re.compile(r"\W*(?:[Ww]here|[Hh]ere|with|in which|其中|式中)")
_PRONOUNS = frozenset(["this", "that", "it", "which", "there", "what", "here"])


@dataclass(frozen=True)
class _Declaration:
    unit: Unit
    tabled: bool
    section: int


class Declarations:
    """Papers use a letter for several things, so the declaration nearest to a formula counts."""

    def __init__(self, passages: list[Passage], configured: Mapping[str, Unit]) -> None:
        self._configured = {symbol_name(name): unit for name, unit in configured.items()}
        self._passages = passages
        self._sections = list(accumulate(int(passage.kind == "heading") for passage in passages))
        self._in_passage: dict[tuple[str, int], set[_Declaration]] = defaultdict(set)
        self._in_section: dict[tuple[str, int], set[_Declaration]] = defaultdict(set)
        self._anywhere: dict[str, set[_Declaration]] = defaultdict(set)
        for index, name, unit in _declarations(passages):
            declaration = _Declaration(unit, passages[index].kind == "table", self._sections[index])
            self._in_passage[name, index].add(declaration)
            self._in_section[name, declaration.section].add(declaration)
            self._anywhere[name].add(declaration)
        self.names = frozenset({*self._configured, *self._anywhere})

    def unit(self, name: str, passage: int) -> Unit | None:
        if name in self._configured:
            return self._configured[name]
        units = {declaration.unit for declaration in self._nearest(name, passage)}
        return units.pop() if len({unit.dimensionality for unit in units}) == 1 else None

    def are_firm(self, names: Set[str], passage: int) -> bool:
        """Whether the units of a formula's symbols surely apply to it.

        A clause speaks for the formula beside it. Further off in its section, it speaks only for
        a law whose symbols all have units, and not for the `x` of `x - 1 = 0`.
        """
        stated = (names & self._anywhere.keys()) - self._configured.keys()
        is_law = len(names) > 1 and all(self._is_declared(name) for name in names)

        def applies(name: str) -> bool:
            here = self._sections[passage]
            return bool(self._beside(name, passage)) or any(
                d.tabled or (is_law and d.section == here) for d in self._nearest(name, passage)
            )

        return not stated or (all(map(applies, stated)) and not self._natural)

    def _is_declared(self, name: str) -> bool:
        """`Delta x` and `x(t)` have the unit of x."""
        return name in self.names or name.partition("(")[0].split()[-1] in self.names

    @cached_property
    def _natural(self) -> bool:
        return any(_NATURAL_UNITS.search(passage.text) for passage in self._passages)

    def _nearest(self, name: str, passage: int) -> set[_Declaration]:
        if name not in self._anywhere:
            return set()
        in_section = self._in_section.get((name, self._sections[passage]))
        return self._beside(name, passage) or in_section or self._anywhere[name]

    def _beside(self, name: str, passage: int) -> set[_Declaration]:
        following = self._passages[passage + 1 : passage + 2]
        explained = [passage + 1] if following and _EXPLAINS.match(following[0].text) else []
        for near in (passage, *explained, passage - 1):
            if adjacent := self._in_passage.get((name, near)):
                return adjacent
        return set()


def _declarations(passages: list[Passage]) -> Iterator[tuple[int, str, Unit]]:
    columns: tuple[int, int] | None = None
    for index, passage in enumerate(passages):
        if passage.kind != "table":
            columns = None
            if passage.kind in ("prose", "caption"):
                yield from ((index, name, unit) for name, unit in _clauses(passage.text))
            continue
        cells = [cell.strip() for cell in passage.text.split("\t")]
        if units := [n for n, cell in enumerate(cells) if _UNIT_HEADER.match(cell)]:
            symbols = [n for n, cell in enumerate(cells) if _SYMBOL_HEADER.match(cell)]
            columns = (symbols or [0])[0], units[0]
        elif columns and len(cells) > max(columns):
            unit = read_unit(cells[columns[1]].strip("[]`"))
            for written in re.split(r",(?![^{]*\})", cells[columns[0]]):
                if unit is not None and (name := _name(written.strip(" $`"))):
                    yield index, name, unit


def _name(written: str) -> str | None:
    if match := _IN_MATH.fullmatch(written.strip()):
        return "Delta " * bool(match["delta"]) + symbol_name(match["name"])
    return symbol_name(written) if re.fullmatch(r"[A-Za-z]\w{0,20}", written) else None


def _clauses(text: str) -> Iterator[tuple[str, Unit]]:
    symbols = [
        (match, name)
        for match in _SYMBOL.finditer(text)
        if (name := _name(match[match.lastgroup or 0]))
        and name.lower() not in _PRONOUNS
        and not _is_unit_here(text, match)
    ]
    waiting: list[str] = []
    for index, (match, name) in enumerate(symbols):
        last = index + 1 == len(symbols)
        between = text[match.end() : len(text) if last else symbols[index + 1][0].start()][:200]
        waiting.append(name)
        if not last and _AND.fullmatch(between) and "=" not in match[0]:
            continue
        unit = _unit_for(match[0], between)
        if unit is not None and not (len(waiting) > 1 and "respectively" in between):
            yield from ((each, unit) for each in waiting)
        waiting = []


def _unit_for(symbol: str, description: str) -> Unit | None:
    if "=" in symbol:  # As in "$g = 9.81 m/s^2$ is gravity".
        value = _VALUE.search(symbol)
        return read_unit(value[1]) if value and description.startswith(" is ") else None
    if listed := _AFTER_A_COMMA.match(description):
        return read_unit(listed[1].strip())
    return _unit_in(_CLAUSE_END.split(description)[0]) if _DESCRIBES.match(description) else None


def _is_unit_here(text: str, match: re.Match[str]) -> bool:
    """True for the `$\\mathrm{kg}$` of "the mass ($\\mathrm{kg}$)"."""
    opened = text.endswith(("(", "[", "（", " in ", "units of "), 0, match.start())
    return opened and read_unit(match[0].strip("`")) is not None


def _is_label(written: str, before: str) -> bool:
    """True for "panel (a)", "nitrogen (N)" and "particle(s)", though pint has a unit for each."""
    word = re.sub(r".*\W", "", before.rstrip()).lower()
    initial = word[:1] == written.lower() and not word.startswith("volt")
    plural = written == "s" and before[-1:].isascii() and before[-1:].isalpha()
    unusual = written.isalnum() and not (unit_at(written) or _PURE.match(written))
    return (
        initial
        or plural
        or unusual
        or bool(_VARIABLE.fullmatch(written))
        or (word, written) == ("potassium", "K")
    )


def _unit_in(clause: str) -> Unit | None:
    for bracket in _BRACKETED.finditer(clause):
        written = bracket[1].strip("` ")
        if (
            not _is_label(written, clause[: bracket.start()])
            and (unit := read_unit(written)) is not None
        ):
            return unit
    for spoken in _SPOKEN.finditer(clause):
        rest = clause[spoken.end() :].strip("` )）")
        if (
            unit_at(rest)
            and not _VARIABLE.fullmatch(rest)
            and (unit := read_unit(rest)) is not None
        ):
            return unit
    return read_unit("1") if _PURE.search(clause) else None
