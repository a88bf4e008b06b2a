"""The author's own commands and environments, where they are plain substitutions."""

import re

from chelate.readers.documents.draft import Draft, at_one_place
from chelate.readers.documents.latex.cursor import Cursor
from chelate.readers.documents.latex.vocabulary import STRUCTURAL
from chelate.readers.documents.model import Passage
from chelate.readers.documents.reading import Macro

DEFINERS = frozenset(
    """newcommand renewcommand providecommand DeclareRobustCommand DeclareMathOperator def gdef
    edef xdef let newenvironment renewenvironment NewDocumentCommand RenewDocumentCommand
    DeclareSIUnit""".split()
)

_STAR = re.compile(r"\*")
_EQUALS = re.compile(r" *=")
_PARAMETERS = re.compile(r"[^{}\n]{0,80}(?=\{)")
_PLAIN_PARAMETERS = re.compile(r"(?:#\d)*|m*")
_PARAMETER = re.compile(r"#([1-9])")
_PROGRAMMING = re.compile(
    r"\\(?:if(?!f\b)|[a-zA-Z]*@|csname|expandafter|[gex]?def\b|let\b|(?:re)?newcommand)|##"
)
_EITHER_MODE = re.compile(r"(?:\\relax)?\\ifmmode\b(.*?)\\else\b.*\\fi\b", re.DOTALL)
_COMMENT = re.compile(r"(\\.)|%.*\n?[ \t]*")
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")
_EFFORT_PER_USE = 100


def define(cursor: Cursor, definer: str) -> None:
    """Read the definition that follows one of the `DEFINERS`."""
    cursor.take(_STAR)
    cursor.options()
    name = cursor.string(cursor.argument()).removeprefix("\\")
    macros = cursor.reading.macros
    macro = _definition(cursor, definer)
    if definer.endswith("environment"):
        ending = Macro(_body(cursor))
        if name not in STRUCTURAL and _is_plain(macro, name) and _is_plain(ending, name):
            macros[f"begin{{{name}}}"], macros[f"end{{{name}}}"] = macro, ending
    elif name in STRUCTURAL or (definer == "providecommand" and name in macros):
        return
    elif _is_plain(macro, name) and not _is_saved_under_another_name(macro, name, macros):
        macros[name] = macro
    else:
        macros.pop(name, None)


def _definition(cursor: Cursor, definer: str) -> Macro:
    if definer == "let":
        cursor.take(_EQUALS)
        other = cursor.string(cursor.argument())
        return cursor.reading.macros.get(other[1:], Macro(other))
    if definer == "DeclareMathOperator":
        return Macro(f"\\operatorname{{{_body(cursor)}}}")
    if definer.endswith("def"):
        found = cursor.take(_PARAMETERS)
        return _with_parameters(found[0] if found else "", _body(cursor))
    if definer.endswith("DocumentCommand"):
        return _with_parameters(cursor.string(cursor.group()), _body(cursor))
    count, default = cursor.string(cursor.group("[")), cursor.group("[")
    arguments = int(count) if count in tuple("123456789") else 0
    return Macro(_body(cursor), arguments, cursor.string(default) if default else None)


def _with_parameters(parameters: str, body: str) -> Macro:
    parameters = parameters.replace(" ", "")
    plain = _PLAIN_PARAMETERS.fullmatch(parameters)
    return Macro(body, len(parameters.replace("#", "")) if plain else -1)


def _body(cursor: Cursor) -> str:
    start, end = cursor.argument() or (0, 0)
    body = _COMMENT.sub(r"\1", cursor.text[start:end]).replace("\n", " ").replace("\\xspace", "")
    either = _EITHER_MODE.fullmatch(body.strip()) if len(body) < 500 else None
    return f"\\ensuremath{{{either[1].strip()}}}" if either else body


def _is_plain(macro: Macro, name: str) -> bool:
    calls_itself = re.search(rf"\\(?:(?:begin|end)\{{)?{re.escape(name)}(?![a-zA-Z])", macro.body)
    return macro.arguments >= 0 and not calls_itself and not _PROGRAMMING.search(macro.body)


def _is_saved_under_another_name(macro: Macro, name: str, macros: dict[str, Macro]) -> bool:
    r"""As in `\let\old\sqrt \renewcommand\sqrt{\old}`, which substitution would never finish."""
    saved = Macro(f"\\{name}")
    return any(macros.get(used) == saved for used in re.findall(r"\\([a-zA-Z]+)", macro.body))


def substitute(cursor: Cursor, macro: Macro, before: str) -> Passage | None:
    """The macro's body with the arguments that follow, which keep their own lines."""
    place = cursor.source.place(cursor.at - 1)
    arguments = []
    if macro.default is not None:
        given = cursor.group("[")
        arguments.append(cursor.source.cut(*given) if given else at_one_place(macro.default, place))
    while len(arguments) < macro.arguments:
        if not (span := cursor.argument()):
            return None
        arguments.append(cursor.source.cut(*span))
    output = Draft()
    for index, part in enumerate(_PARAMETER.split(macro.body)):
        is_argument = index % 2 and int(part) <= len(arguments)
        piece = arguments[int(part) - 1] if is_argument else at_one_place(part, place)
        cursor.reading.spend(len(piece.text) + _EFFORT_PER_USE)
        if _would_fuse(output.last_piece or before, piece.text):
            output.add(" ", place)
        output.copy(piece)
        place = piece.marks[-1][1]
    if _would_fuse(output.last_piece, cursor.text[cursor.at : cursor.at + 1]):
        output.add(" ", place)
    return output.finish(place)


def _would_fuse(left: str, right: str) -> bool:
    return right[:1].isalpha() and bool(_ENDS_IN_COMMAND.search(left[-40:]))
