"""Units as people write them in prose and LaTeX, and the one pint registry.

pint's own parser evaluates arithmetic, so it is only ever asked about single names.
"""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import Any

import pint

REGISTRY: "pint.UnitRegistry[Any]" = pint.UnitRegistry()
Unit = pint.Unit
_LONGEST = 120

_SI = "m g s A K mol Hz N Pa J W C V F Ω S Wb T H L l M eV Da Bq Gy Sv cal bar Wh Ah pc rad"
_OTHER = (
    "min h hr hrs d yr yrs wk sec atm Torr mmHg psi ft mi lb lbs oz mph rpm ha t sr cd lm lx deg "
    "ppm ly au kt Mt Gt kyr Myr Gyr B kB MB GB TB KiB MiB GiB dL dl dm cL hPa erg amu"
)
_WORDS = (
    "meter metre gram second minute hour day week month year liter litre mole molar kelvin newton "
    "joule watt volt ampere ohm hertz pascal coulomb farad tesla tonne degree radian percent mile "
    "inch foot feet calorie dalton hectare byte parsec angstrom micron electronvolt"
)
_PREFIXES = "femto pico nano micro milli centi deci hecto kilo mega giga tera"
# pint reads thousands of words as units, `at`, `are` and `as` among them. Running text gets these.
_COMMON = frozenset(
    [prefix + name for prefix in ["", *"fpnµumckMGT"] for name in _SI.split()]
    + _OTHER.split()
    + [p + w + s for p in ["", *_PREFIXES.split()] for w in _WORDS.split() for s in ("", "s", "es")]
) - {"us", "cs", "pH", "fl", "TM", "GM", "Ms", "Ts", "Gs", "MA", "MS", "cM"}
_ALIASES = {
    "%": "percent",
    "‰": "permille",
    "°": "degree",
    "°C": "degC",
    "°F": "degF",
    "°K": "kelvin",
    "Å": "angstrom",
    "AU": "astronomical_unit",
    "kph": "kilometer_per_hour",
    "Torr": "torr",
    "wk": "week",
    "mcg": "microgram",
    "KB": "kilobyte",
    "Celsius": "degC",
    "degreeCelsius": "degC",
    "unitless": "dimensionless",
}
# pint takes G for a unit of the Gaussian system, and Nm for a yarn count.
REGISTRY.define("si_gauss = 1e-4 * tesla")
_RARE_ALIASES = {
    "G": "si_gauss",
    "gauss": "si_gauss",
    "Nm": "newton*meter",
    "Ns": "newton*second",
    "Js": "joule*second",
}
_CHINESE_PREFIXES = {"": "", "千": "k", "兆": "M", "厘": "c", "毫": "m", "微": "µ", "纳": "n"}
_CHINESE_SI = (
    "米:m 克:g 秒:s 升:L 摩尔:mol 摩:mol 牛顿:N 牛:N 帕斯卡:Pa 帕:Pa 焦耳:J 焦:J 瓦时:Wh 瓦特:W "
    "瓦:W 伏特:V 伏:V 安培:A 安:A 欧姆:Ω 欧:Ω 赫兹:Hz 赫:Hz 电子伏特:eV 电子伏:eV 库仑:C 卡:cal"
)
_CHINESE = {
    prefix + name: symbol + unit
    for prefix, symbol in _CHINESE_PREFIXES.items()
    for name, unit in (pair.split(":") for pair in _CHINESE_SI.split())
} | {
    "公里": "km",
    "公斤": "kg",
    "公顷": "ha",
    "分米": "dm",
    "吨": "t",
    "分钟": "min",
    "小时": "h",
    "天": "d",
    "周": "week",
    "个月": "month",
    "年": "yr",
    "摄氏度": "°C",
    "开尔文": "K",
    "弧度": "rad",
    "无量纲": "dimensionless",
}
_POWER_WORDS = {"square": 2, "cubic": 3, "平方": 2, "二次方": 2, "立方": 3}
_MACROS = {
    **dict.fromkeys([",", ";", ":", " ", "thinspace", "quad"], " "),
    **dict.fromkeys(["mu", "upmu", "textmu"], "µ"),
    **dict.fromkeys(["Omega", "textohm"], "Ω"),
    **dict.fromkeys(["circ", "degree", "textdegree"], "°"),
    **dict.fromkeys(["celsius", "textcelsius"], "°C"),
    **dict.fromkeys(["cdot", "cdotp"], "·"),
    **dict.fromkeys(["!", "rm", "left", "right", "si", "unit", "ensuremath", "operatorname"], ""),
    **dict.fromkeys(["mathrm", "text", "textrm", "textnormal", "mbox", "mathsf", "pu"], ""),
    "%": "%",
    "AA": "Å",
    "per": "/",
    "squared": "^2",
    "cubed": "^3",
    "textsuperscript": "^",
}
_CHARACTERS = {"$": "", "~": " ", "−": "-", "–": "-", "⋅": "·", "∙": "·", "•": "·", "μ": "µ"}

_PIECE = re.compile(r"\\([A-Za-z]+)|\\(.)|([⁻⁺]?[⁰¹²³⁴-⁹]+)|(.)", re.S)
_NAME = re.compile(
    rf"(?:(?P<power>{'|'.join(_POWER_WORDS)})[ *]?)?(?P<name>"
    rf"{'|'.join(sorted(_CHINESE, key=len, reverse=True))}"
    r"|\^?°(?: *[CFK](?![A-Za-z]))?|deg(?:rees?)? (?:Celsius|C)\b|[%‰]|(?:µ *)?[A-Za-zΩÅ_]+)"
)
_EXPONENT = re.compile(
    r" ?(?:\^|\*\*) ?(?P<open>\()?(?P<power>[-+]?\d{1,2}(?:\.\d{1,3}|/[1-9])?)(?(open)\))(?!\d)"
    r"|(?P<bare>-[1-4]|[23])(?![\w]|[.,]\d)| (?P<word>squared|cubed)\b",
    re.A,
)
_JOIN = re.compile(r" *(?P<over>/|每|\bper\b)[ *]*| *(?P<times>\*) *| *· *|\.(?=[A-Za-z])| +")


def read_unit(text: str) -> Unit | None:
    """The unit that all of `text` names, or None. Any of pint's names will do."""
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    plain = _plain(text)[0].strip()
    if plain in ("1", "-", "—"):
        return _unit({})
    powers, end = _product(plain, 0, prose=False)
    return _unit(powers) if plain and end == len(plain) else None


def unit_at(text: str, start: int = 0) -> tuple[Unit, int] | None:
    """The unit that follows a number in running text, and the offset at which it ends.

    Spaces before it are skipped. Only everyday names count, so `5 in all` has no unit.
    """
    plain, ends = _plain(text[start : start + _LONGEST // 2])
    first = len(plain) - len(plain.lstrip())
    powers, end = _product(plain, first, prose=True)
    return (_unit(powers), start + ends[end - 1]) if end > first else None


def _unit(powers: dict[str, Fraction]) -> Unit:
    if list(powers.values()) != [1]:  # Within a compound, a degree is a difference.
        powers = {f"delta_{n}" if n.startswith("degree_") else n: p for n, p in powers.items()}
    exponents = {n: int(p) if p.denominator == 1 else float(p) for n, p in powers.items() if p}
    unit: Unit = REGISTRY.Unit(REGISTRY.UnitsContainer(exponents))
    return unit


def _plain(text: str) -> tuple[str, list[int]]:
    """`text` without its markup, and for each character where it ends in `text`."""
    plain, ends = "", []
    closers: list[str] = []
    opener = ("", "")
    for piece in _PIECE.finditer(text):
        macro, raised, character = piece[1] or piece[2], piece[3], piece[4]
        if macro in ("frac", "dfrac", "tfrac"):
            spelt, opener = "", ("(", ")/")
        elif macro:
            spelt = _macro(macro, plain)
        elif character == "{":
            spelt = opener[0]
            closers.append(opener[1])
            opener = ("", "")
        elif character == "}":
            if not closers:  # The group that the number stands in.
                continue
            spelt = closers.pop()
            opener = ("(", ")") if spelt == ")/" else opener
        else:
            spelt = unicodedata.normalize("NFKC", f"^{raised}" if raised else character)
            spelt = "°" if character == "º" else "".join(_CHARACTERS.get(c, c) for c in spelt)
        plain += spelt
        ends += [piece.end()] * len(spelt)
        if ends and (
            character == "}" or (character == "$" and not text.count("$", 0, piece.end()) % 2)
        ):
            ends[-1] = piece.end()
    return plain, ends


def _macro(name: str, before: str) -> str:
    if name in _MACROS:
        return _MACROS[name]
    # siunitx spells a unit as a row of macros: \kilo\gram\per\cubic\metre.
    joined = before[-1:].isalnum() and not before.endswith(tuple(_PREFIXES.split()))
    known = len(name) > 1 and (name in _PREFIXES.split() or name in _POWER_WORDS or _named(name))
    return ("*" if joined else "") + name if known else "\\"


def _product(text: str, start: int, *, prose: bool) -> tuple[dict[str, Fraction], int]:
    """The longest unit at `start`. `J/mol K` is read as it is meant: J/(mol K)."""
    powers: dict[str, Fraction] = {}
    end = at = start
    sign, spaced = 1, False
    if lead := re.compile(r"/ ?" if prose else r"(?:1 ?)?(?:/|每|per )[ *]*").match(text, at):
        at, sign = lead.end(), -1
    while factor := _factor(text, at, prose=prose):
        found, after = factor
        # After a space, as in "10 g N", only a power or a base unit continues the unit.
        if prose and spaced and not re.fullmatch(r"kg|m|s|h|K|.*\d", text[at:after]):
            break
        for name, power in found.items():
            powers[name] = powers.get(name, Fraction()) + sign * power
        end = after
        if not (join := _JOIN.match(text, end)) or (prose and join[0] == "."):
            break
        sign = -1 if join["over"] else 1 if join["times"] else sign
        at, spaced = join.end(), join[0].isspace()
    return powers, end


def _factor(text: str, start: int, *, prose: bool) -> tuple[dict[str, Fraction], int] | None:
    if text.startswith("(", start):
        powers, end = _product(text, start + 1, prose=prose)
        if not powers or not text.startswith(")", end):
            return None
        end += 1
        power = Fraction(1)
    elif word := _NAME.match(text, start):
        name = re.sub(r"deg(?:rees?)? C.*", "°C", word["name"]).replace(" ", "").lstrip("^")
        name = _CHINESE.get(name, name)
        everyday = name in _COMMON or name in _ALIASES
        if (prose and not everyday) or (named := _named(name)) is None:
            return None
        powers, end = dict(named), word.end()
        power = Fraction(_POWER_WORDS.get(word["power"], 1))
    else:
        return None
    if raised := _EXPONENT.match(text, end):
        spelt = raised["power"] or raised["bare"] or {"squared": "2", "cubed": "3"}[raised["word"]]
        power, end = power * Fraction(spelt), raised.end()
    elif text[end : end + 1].isdigit() and text[end - 1].isascii():
        return None
    return {name: own * power for name, own in powers.items()}, end


@lru_cache(maxsize=4096)
def _named(name: str) -> tuple[tuple[str, Fraction], ...] | None:
    spelt = _ALIASES.get(name) or _RARE_ALIASES.get(name, name)
    try:
        names = [REGISTRY.get_name(part) for part in spelt.split("*")]
    except pint.PintError:
        return None
    # A decibel is a logarithm, which cannot be multiplied or raised as units are.
    if any(re.search("decibel|neper|octave|decade", name) for name in names):
        return None
    return tuple((name, Fraction(1)) for name in names if name)
