"""Finds the paths that R code spells out. It does not follow variables."""

import re
from collections.abc import Iterable
from functools import reduce

from chelate.adoption.usage import ROOT, Usage

_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_COMMENT = re.compile(rf"({_STRING})|#.*")
_JOINED = re.compile(rf"(?:here::)?\b(here|file\.path)\(((?:\s*{_STRING}\s*,?)+)\)")
_NESTED = reduce(lambda inner, _: rf"(?>[^()]|\({inner}\))*+", range(8), r"[^()]*+")
_CALL = re.compile(
    r"\b(?:(?P<writer>write[._]\w+|writeLines|fwrite|saveRDS|save|ggsave|sink"
    r"|pdf|png|svg|jpeg|tiff)|(?P<reader>read[._]\w+|readLines|readRDS|fread|load|source)"
    rf"|(?P<mover>setwd))\((?=(?P<arguments>{_NESTED})\))"
)
_FILE = re.compile(r"""(?:^|,)\s*(?:\w+\s*=\s*)?["']([^"'\n]*\.\w+)["']\s*(?:,|$)""")
_INNER_CALL = re.compile(rf"\({_NESTED}\)")


def trace_r(cells: Iterable[str], usage: Usage) -> None:
    code = _COMMENT.sub(lambda found: found[1] or "", "\n".join(cells))
    code = _JOINED.sub(_joined, code)
    usage.reads_more = True
    if "commandArgs(" in code:
        usage.obstacle = "it takes arguments"
    depth = position = 0
    for call in _CALL.finditer(code):
        depth += code.count("{", position, call.start()) - code.count("}", position, call.start())
        position = call.start()
        file = _FILE.search(_INNER_CALL.sub("", call["arguments"]))
        if call["mover"]:
            usage.obstacle = "it changes its working folder"
        elif file is None:
            usage.writes_more |= bool(call["writer"] and call["arguments"])
        elif call["writer"]:
            usage.write(re.sub(r"%\d*d", "*", file[1]), sure=depth == 0)
        else:
            usage.read(file[1], sure=depth == 0)
            usage.imports |= {usage.locate(file[1])} if call["reader"] == "source" else set()


def _joined(call: re.Match[str]) -> str:
    parts = [part[1:-1] for part in re.findall(_STRING, call[2])]
    return '"{}"'.format("/".join([ROOT, *parts] if call[1] == "here" else parts))
