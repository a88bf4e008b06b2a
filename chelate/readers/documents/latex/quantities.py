"""siunitx's numbers and units, as they are printed."""

import re

from chelate.readers.scripts import raised

# How many numbers each command takes, and whether a unit follows them.
QUANTITIES = {
    "num": (1, False),
    "ang": (1, False),
    "si": (0, True),
    "unit": (0, True),
    "SI": (1, True),
    "qty": (1, True),
    "numrange": (2, False),
    "SIrange": (2, True),
    "qtyrange": (2, True),
}
_SYMBOLS = dict(
    pair.split("=")
    for pair in """femto=f pico=p nano=n micro=µ milli=m centi=c deci=d hecto=h kilo=k mega=M giga=G
    tera=T metre=m meter=m second=s gram=g kilogram=kg ampere=A kelvin=K mole=mol candela=cd
    hertz=Hz newton=N pascal=Pa joule=J watt=W coulomb=C volt=V farad=F ohm=Ω siemens=S weber=Wb
    tesla=T henry=H degreeCelsius=°C celsius=°C lumen=lm lux=lx becquerel=Bq gray=Gy sievert=Sv
    radian=rad steradian=sr litre=L liter=L minute=min hour=h day=d degree=° percent=% dalton=Da
    electronvolt=eV angstrom=Å tonne=t decibel=dB molar=M Molar=M byte=B um=µm us=µs ug=µg
    ul=µL uL=µL""".split()
)
_PREFIXES = frozenset(list(_SYMBOLS)[: list(_SYMBOLS).index("metre")])
_POWER_BEFORE = {"square": "2", "cubic": "3"}
_POWER_AFTER = {"squared": "2", "cubed": "3"}
_UNIT_PART = re.compile(r"(?:\\tothe|\^)\{?(-?[\d.]+)\}?|\\([a-zA-Z]+)|([^\s\\{}.~^]+)")
_EXPONENT = re.compile(r"(\d?)\s?[eE]\+?(-?\d+)")


def number(written: str) -> str:
    written = written.replace("\\pm", "±").replace("+-", "±").replace("\\,", "")
    return _EXPONENT.sub(lambda e: f"{e[1] and e[1] + ' × '}10{raised(e[2])}", written)


def unit(written: str) -> str:
    text, power, joined = "", "", True
    for exponent, name, literal in _UNIT_PART.findall(written.replace("\\,", " ")):
        if exponent or name in _POWER_AFTER:
            text += raised(exponent or _POWER_AFTER[name])
        elif name in _POWER_BEFORE:
            power = _POWER_BEFORE[name]
        elif name == "per":
            text, joined = f"{text or 1}/", True
        else:
            separator = "" if joined or literal.startswith("/") else "·"
            text += separator + (literal or _SYMBOLS.get(name, name))
            joined = name in _PREFIXES or literal.endswith("/")
            if power and not joined:
                text, power = text + raised(power), ""
    return text
