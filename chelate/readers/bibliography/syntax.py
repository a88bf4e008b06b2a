"""The grammar of a `.bib` file: what BibTeX accepts, and the `%` comments that Biber adds.

bibtexparser is not used, because it reads some faults as data (a missing comma swallows the
next field) and some valid files as faults (a Windows path that ends in a backslash).
"""

import calendar
import re
from bisect import bisect_right
from functools import reduce

from chelate.errors import Unverifiable
from chelate.gates.finding import Place, Severity
from chelate.readers.bibliography.model import Bibliography, Entry, Field, Problem

MAX_CHARACTERS = 200_000_000
_MAX_DEPTH = 30
# A value may hold lines that look like the start of an entry. Past this many, it is unclosed.
_MAX_FALSE_STARTS = 8

# Every repeat is possessive, so no match backtracks. BibTeX counts `\{` as a brace too.
_BRACED = reduce(
    lambda inner, _: rf"\{{(?>[^{{}}]++|{inner})*+\}}", range(_MAX_DEPTH), r"\{[^{}]*+\}"
)
_NAME = r"""[^\s"#%'(),={}]++"""
_GAP = r"\s*+(?>%[^\n]*+\s*+)*+"
_PART = rf"""{_BRACED}|"(?>[^"{{}}]++|{_BRACED})*+"|{_NAME}"""
_OPENING = r"@[ \t]*+([A-Za-z][\w-]*+)\s*+([{(])"

_NEXT = re.compile(rf"%[^\n]*+|{_OPENING}")
_LINE_START = re.compile(rf"^[ \t]*+{_OPENING}", re.MULTILINE)
_KEY = {
    "}": re.compile(r"\s*+([^\s,{}]*+)"),
    ")": re.compile(r"\s*+([^\s,]*?)(?=[\s,]|\)\s|\)?\Z)"),
}
_LABEL = re.compile(rf"({_GAP})(,?)({_GAP})(?:({_NAME})({_GAP})=({_GAP}))?")
_VALUE = re.compile(rf"({_PART})(?:({_GAP})(#)({_GAP}))?")
_GROUP = re.compile(_BRACED)
_LIVE_ENTRY = re.compile(r"@\w++\s*+\{\s*+([^\s,{}]++)\s*+,\s*+[^\s%]")
_MONTHS = {name[:3].lower(): name for name in calendar.month_name[1:]}


class _Broken(Exception):
    def __init__(self, offset: int, message: str, hint: str, *, unclosed: bool = False) -> None:
        self.offset, self.message, self.hint, self.unclosed = offset, message, hint, unclosed


def parse_bibliography(text: str, path: str) -> Bibliography:
    if len(text) > MAX_CHARACTERS:
        message = f"the bibliography is longer than {MAX_CHARACTERS:,} characters"
        raise Unverifiable(message, Place(path), hint="Split it.", rule="limit")
    bibliography = _Parser(text, path).parse()
    by_key = {entry.key.lower(): entry for entry in reversed(bibliography.entries)}
    for entry in bibliography.entries:
        if parents := entry.keys_in("crossref", "xdata"):
            entry.parent = by_key.get(parents[0].lower())
    return bibliography


class _Parser:
    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.found = Bibliography(path, text)
        self.line_ends = [match.end() for match in re.finditer("\n", text)]
        self.starts = [match.start(1) for match in _LINE_START.finditer(text)]
        self.expansion_left = MAX_CHARACTERS

    def parse(self) -> Bibliography:
        offset = 0
        while match := _NEXT.search(self.text, offset):
            if match[1] is None:
                offset = match.end()
                self.note_commented(match.start(), offset)
            elif match[1].lower() == "comment":
                offset = self.comment(match)
            elif self.text[match.start() - 1 : match.start()].isalnum():
                offset = match.end()  # An e-mail address between entries.
            else:
                offset = self.block(match)
        return self.found

    def line(self, offset: int) -> int:
        return bisect_right(self.line_ends, offset) + 1

    def place(self, offset: int) -> Place:
        return Place(self.found.path, self.line(offset))

    def limit(self, opening: re.Match[str], false_starts: int) -> int:
        """The `@` of a later entry. No block is read past it, which keeps reading linear."""
        index = bisect_right(self.starts, opening.end()) + false_starts
        if index >= len(self.starts):
            return len(self.text)
        return self.text.rindex("@", 0, self.starts[index])

    def report(self, severity: Severity, rule: str, message: str, offset: int, hint: str) -> None:
        self.found.problems.append(Problem(severity, rule, message, self.place(offset), hint))

    def comment(self, opening: re.Match[str]) -> int:
        body = _GROUP.match(self.text, opening.start(2), self.limit(opening, _MAX_FALSE_STARTS))
        end = body.end() if body else self.limit(opening, 0) if opening[2] == "{" else opening.end()
        self.note_commented(opening.end(), end)
        return end

    def note_commented(self, start: int, end: int) -> None:
        while (start := self.text.find("@", start, end) + 1) > 0:
            if entry := _LIVE_ENTRY.match(self.text, start - 1, start + 300):
                self.found.commented[entry[1]] = self.place(start)

    def block(self, opening: re.Match[str]) -> int:
        """Read one `@` block, and return where reading goes on."""
        reported = len(self.found.problems)
        for false_starts in (0, _MAX_FALSE_STARTS, 0):
            del self.found.problems[reported:]
            limit = self.limit(opening, false_starts)
            start = opening.start()
            entry = Entry(opening[1].lower(), "", self.place(start), (start, limit))
            fault = None
            try:
                entry.span = (start, self.body(entry, opening, limit))
                break
            except _Broken as broken:
                fault = broken
        if fault:
            name = entry.key or f"@{entry.type}"
            self.report("error", "syntax", f"{name}: {fault.message}", fault.offset, fault.hint)
            entry.whole = False
            entry.span = (start, limit if fault.unclosed else fault.offset)
        if entry.type == "string":
            self.found.strings.update((field.name, field.value) for field in entry.fields)
        elif entry.type != "preamble":
            self.found.entries.append(entry)
        return entry.span[1]

    def body(self, entry: Entry, opening: re.Match[str], limit: int) -> int:
        closing = "}" if opening[2] == "{" else ")"
        offset = opening.end()
        if entry.type == "preamble":
            offset = self.label(offset, limit).end()
            if not self.text.startswith(closing, offset):
                _, _, offset = self.value(entry, "the preamble", offset, limit)
        elif entry.type != "string" and (key := _KEY[closing].match(self.text, offset, limit)):
            entry.key, offset = key[1], key.end()
        while (label := self.label(offset, limit))[4]:
            if not label[2] and (entry.fields or entry.type != "string"):
                raise _Broken(offset, f"a comma is missing before `{label[4]}`", "Add the comma.")
            self.note_comments(entry, label)
            offset = self.field(entry, label, limit)
        self.note_comments(entry, label)
        if label.end() == limit:
            raise _Broken(
                opening.start(),
                "the entry is never closed",
                f"Look for a `{{` too many, or a missing `{closing}`.",
                unclosed=True,
            )
        if self.text[label.end()] != closing:
            found = self.text[label.end() : label.end() + 30].partition("\n")[0]
            expected = "`name = value`" if label[2] else f"`,` or `{closing}`"
            hint = "Keys have no spaces, and a value of several words goes in braces."
            raise _Broken(label.end(), f"expected {expected}, but found `{found}`", hint)
        return label.end() + 1

    def label(self, offset: int, limit: int) -> re.Match[str]:
        """The comma and `name =` at `offset`, as far as they are there."""
        label = _LABEL.match(self.text, offset, limit)
        assert label, "every part of the pattern is optional"
        return label

    def note_comments(self, entry: Entry, label: re.Match[str]) -> None:
        if entry.whole and "%" in label[0]:
            entry.whole = False
            message = f"{entry.key}: BibTeX skips the rest of an entry after a `%`; Biber does not"
            offset = label.start() + label[0].index("%")
            self.report("warning", "comment-in-entry", message, offset, "Move the comment out.")

    def field(self, entry: Entry, label: re.Match[str], limit: int) -> int:
        name = label[4].lower()
        value, parts, end = self.value(entry, f"`{name}`", label.end(), limit)
        field = Field(name, value, parts, self.line(label.start(4)))
        entry.fields.append(field)
        first = entry.named.setdefault(name, field)
        if first is not field:
            message = f"{entry.key} has `{name}` twice, on lines {first.line} and {field.line}"
            hint = "Keep one: programs differ in which they use."
            self.report("warning", "duplicate-field", message, label.start(4), hint)
        return end

    def value(
        self, entry: Entry, name: str, offset: int, limit: int
    ) -> tuple[str, tuple[str, ...], int]:
        """A value's text, its parts as written, and its end."""
        parts, texts = [], []
        while match := _VALUE.match(self.text, offset, limit):
            part = match[1]
            parts.append(part)
            texts.append(part[1:-1] if part[0] in '{"' else self.expand(part, offset))
            offset = match.end()
            if not match[3]:
                return "".join(texts), tuple(parts), offset
            if "%" in match[2] + match[4]:
                entry.whole = False
        if self.text.startswith(("{", '"'), offset):
            hint = "Balance its braces and quotes; `\\{` counts as a brace here."
            raise _Broken(offset, f"the value of {name} is never closed", hint, unclosed=True)
        raise _Broken(offset, f"{name} has no value", "Give it one in braces, or remove it.")

    def expand(self, word: str, offset: int) -> str:
        text = self.found.strings.get(word.lower(), _MONTHS.get(word.lower()))
        if text is None:
            if not word.isdigit():
                message = f"no @string in this file defines `{word}`"
                hint = f"Unless another file defines it, write {{{word}}}."
                self.report("warning", "undefined-string", message, offset, hint)
            return word
        # Each `@string` can double the one before it.
        self.expansion_left -= len(text)
        if self.expansion_left < 0:
            message = f"@string names expand to more than {MAX_CHARACTERS:,} characters"
            raise Unverifiable(message, self.place(offset), rule="limit")
        return text
