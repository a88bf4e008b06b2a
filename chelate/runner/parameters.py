"""A step's parameters as literals of its language, so that text stays text."""

import json
import math
from collections.abc import Mapping
from typing import Any

from chelate.errors import UsageError

_SPELLINGS = {
    # true, false, infinity, not a number, a list, a table, a table's entry
    "python": ("True", "False", "float('inf')", "float('nan')", "[{}]", "{{{}}}", "{}: {}"),
    "r": ("TRUE", "FALSE", "Inf", "NaN", "list({})", "list({})", "{} = {}"),
    "julia": ("true", "false", "Inf", "NaN", "[{}]", "Dict({})", "{} => {}"),
}


def assignments(parameters: Mapping[str, Any], language: str) -> str:
    language = language.lower()
    if language not in _SPELLINGS:
        raise UsageError(f"Parameters can be set in Python, R and Julia, but not in {language}.")
    lines = (f"{name} = {_literal(value, language)}" for name, value in parameters.items())
    return "\n".join(["# Parameters", *lines])


def as_variables(parameters: Mapping[str, Any]) -> dict[str, str]:
    """For bash: text as it is, and anything else as JSON."""
    return {
        name: json.dumps(value, default=str)
        if isinstance(value, bool | list | dict)
        else str(value)
        for name, value in parameters.items()
    }


def _literal(value: object, language: str) -> str:
    true, false, infinity, undefined, sequence, table, entry = _SPELLINGS[language]
    match value:
        case bool():
            return true if value else false
        case float() if not math.isfinite(value):
            return undefined if math.isnan(value) else "-" * (value < 0) + infinity
        case int() | float():
            return repr(value)
        case list():
            return sequence.format(", ".join(_literal(each, language) for each in value))
        case dict():
            pairs = ((_literal(k, language), _literal(v, language)) for k, v in value.items())
            return table.format(", ".join(entry.format(*pair) for pair in pairs))
    text = json.dumps(str(value), ensure_ascii=False)
    return text.replace("$", r"\$") if language == "julia" else text
