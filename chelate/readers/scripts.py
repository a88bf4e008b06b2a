"""Subscripts and superscripts as plain text: H₂O, χ², 10⁻⁶, and M_{age} where Unicode has none."""

import re

_PLAIN = "0123456789+-−–=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
_NUMERIC = re.compile(f"[{re.escape(_PLAIN)}]+")
_READS_THE_SAME = re.compile(r"st|nd|rd|th|[*∗†‡§®™°′″,\s]*")
_STATE = re.compile(r"\((?:aq|s|l|g)\)")


def raised(text: str) -> str:
    if text in ("o", "◦", "∘"):
        return "°"
    return text if _READS_THE_SAME.fullmatch(text) else _script(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _script(text, _LOWERED, "_")


def _script(text: str, characters: dict[int, int], sign: str) -> str:
    core = text.strip()
    if not core or _STATE.fullmatch(core):
        return text
    written = core.translate(characters) if _NUMERIC.fullmatch(core) else f"{sign}{{{core}}}"
    return written + text[len(text.rstrip()) :]
