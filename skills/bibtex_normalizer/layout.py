"""One layout for every entry, changing nothing that BibTeX, Biber or pandoc would print."""

import re

from chelate.readers.bibliography import Bibliography, Entry, Field
from chelate.readers.bibliography.identifiers import RESOLVER

_VERBATIM = frozenset({"url", "file", "pdf", "eprint", "verba", "verbb", "verbc"})
_SPACE = re.compile(r"[ \t\n]+")
# A line end means something after a TeX comment or a backslash, and a blank line is a paragraph.
_LINES_MATTER = re.compile(r"(?<!\\)%|\\\s|\n[ \t]*+\n")
_PAGE_RANGE = re.compile(r"([A-Za-z]?[0-9]+)-([A-Za-z]?[0-9]+)")


def normalized(bibliography: Bibliography) -> str:
    """The file with its entries laid out. All else, broken entries too, stays as it is."""
    pieces, done = [], 0
    for entry in bibliography.entries:
        if entry.whole:
            start, end = entry.span
            pieces += [bibliography.text[done:start].strip(), _entry(entry)]
            done = end
    pieces.append(bibliography.text[done:].strip())
    return "\n".join(f"{piece}\n" for piece in pieces if piece)


def _entry(entry: Entry) -> str:
    fields = "".join(f"  {field.name} = {_value(field)},\n" for field in entry.fields)
    # A key that holds a brace is legal only between parentheses.
    opening, closing = "()" if {"{", "}"}.intersection(entry.key) else "{}"
    return f"@{entry.type}{opening}{entry.key},\n{fields}{closing}"


def _value(field: Field) -> str:
    if len(field.parts) > 1 or not (field.parts[0][0] in '{"' or field.parts[0].isdecimal()):
        return " # ".join(field.parts)
    value = field.value
    if field.name not in _VERBATIM and not _LINES_MATTER.search(value):
        value = _SPACE.sub(" ", value).strip(" ")
    if field.name == "doi" and "%" not in value:
        value = RESOLVER.sub("", value).lstrip(" ")
    elif field.name == "pages" and (pages := _PAGE_RANGE.fullmatch(value)):
        value = f"{pages[1]}--{pages[2]}"
    return f"{{{value}}}"
