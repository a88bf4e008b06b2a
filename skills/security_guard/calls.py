"""Finds dangerous calls in scripts, notebooks and the chunks of Quarto and R Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import re2

from chelate.skill import Place, Result
from chelate.skill.screening.code import code_regions
from chelate.skill.screening.markup import code_blocks
from chelate.skill.screening.text import PROSE, Text

from .python import python_dangers
from .shell import CREDENTIALS, LEAKS, PRECIOUS, WIPES, Danger, dangers_of

# Parsing costs far more than this, and most code has none of these words.
_WORTH_PARSING = re2.compile(
    r"\b(rm|rmtree|rmdir|rmSync|unlink|dir_delete|delete|dd|mkfs|shred|wipefs|curl|wget|nc|ncat"
    r"|netcat|base64|system2?|popen|subprocess|eval|exec|pickle|dill|marshal|requests|httpx|urllib"
    r"|socket|smtplib|POST|PUT)\b|/dev/|\(\) *\{"
)
_ESCAPE = re.compile(r"^([ \t]*)(?:\w+ *= *)?(?:!|%(?:sx|system) |%(?=\w))(.*)", re.MULTILINE)
_SHELL_CELL = re.compile(r"\s*%%(?:script +)?(?:ba|z)?sh\b")
_WRITTEN_OUT = re.compile(
    r"^[ \t]*cat [^\n|<]*<<-? *[\"']?(\w++)[^\n|]*\n.*?(?:^\t*\1$|\Z)", re.DOTALL | re.MULTILINE
)
_RUNS = re.compile(r"\b(?:system2?|shell|unix|exec(?:Sync)?|run)\( *([\"'`])(.{0,2000}?)\1")
_DELETES = re.compile(
    r"\b(?:unlink|dir_delete|rmtree"
    r"|rm(?:dir|Sync)?)\( *(?:path\.expand\()?[\"']([^\"']*)[\"'] *[,)]"
)
_SENDS = re.compile(rf"\b(?:POST|PUT)\(.{{0,300}}(?:Sys\.getenv\(\)|{CREDENTIALS})")


def report_calls(texts: Sequence[Text], result: Result) -> None:
    for text in texts:
        for start, code, language in _programs(text):
            if not _WORTH_PARSING.search(code):
                continue
            at, lines = text.place(start), code.split("\n")
            for line, danger in sorted(_dangers(code, language), key=lambda found: found[0]):
                result.add(
                    danger.severity,
                    "dangerous-call",
                    danger.message,
                    replace(at, line=(at.line or 1) + line - 1),
                    hint=danger.hint,
                    subject=lines[line - 1],
                )


def _programs(text: Text) -> Iterator[tuple[int, str, str]]:
    if text.language:
        yield 0, text.content, "sh" if _SHELL_CELL.match(text.content) else text.language
    elif (text.at.path or "").lower().endswith((".qmd", ".rmd")):
        for start, end, language in code_blocks(text.content):
            opening = text.content[text.content.rfind("\n", 0, start - 1) + 1 : start]
            if language and "{" in opening:  # Other blocks are shown, never run.
                yield start, text.content[start:end], language


def _dangers(code: str, language: str) -> list[tuple[int, Danger]]:
    if language == "sh":
        return list(_in_shell(code))
    if language != "py":
        return list(_in_any_language(code, language))
    for plain in (code, _ESCAPE.sub(lambda m: f"{m[1]}os.system({m[2]!r})", code)):
        try:
            return list(python_dangers(plain))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue  # Perhaps for IPython's escapes, such as `!ls`.
    return list(_in_any_language(plain, language))


def _in_shell(code: str) -> Iterator[tuple[int, Danger]]:
    number = 1
    code = _WRITTEN_OUT.sub(lambda document: "\n" * document[0].count("\n"), code)
    for line in re.split(r"(?<!\\)\n", code):
        if _WORTH_PARSING.search(line):
            yield from ((number, danger) for danger in dangers_of(line.replace("\\\n", " ")))
        number += 1 + line.count("\n")


def _in_any_language(code: str, language: str) -> Iterator[tuple[int, Danger]]:
    text = Text(code, Place(line=1), PROSE, partial(code_regions, language=language))
    for pattern in (_RUNS, _DELETES, _SENDS):
        for match in pattern.finditer(code):
            if text.setting(match.start(), match.start() + 1) is not PROSE:
                continue
            line = text.place(match.start()).line or 1
            if pattern is _RUNS:
                yield from ((line, danger) for danger in dangers_of(match[2]))
            elif pattern is _SENDS:
                yield line, LEAKS
            elif PRECIOUS.fullmatch(match[1]):
                yield line, WIPES
