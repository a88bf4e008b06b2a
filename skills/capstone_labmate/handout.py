"""The quantities and sampling rates that a lab handout asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chelate.readers.documents import READABLE, Passage, read_document
from chelate.readers.pdf import open_pdf
from chelate.skill import Input, Place

# For each: its words, its unit, and a rate in hertz that suits a bench experiment.
_QUANTITIES: dict[str, tuple[str, str, float | None]] = {
    "angular acceleration": ("angular accelerations?|角加速度", "rad/s²", 50),
    "angular velocity": ("angular (?:velocit(?:y|ies)|speeds?)|角速度", "rad/s", 50),
    "angle": ("angles?|angular (?:position|displacement)|角度|摆角|角位移", "rad", 50),
    "acceleration": ("accelerations?|accelerometer|加速度", "m/s²", 100),
    "velocity": ("velocit(?:y|ies)|speeds?|速度", "m/s", 50),
    "position": ("positions?|displacements?|motion sensor|位置|位移", "m", 50),
    "force": ("forces?|拉力|弹力|摩擦力|力传感器", "N", 500),
    "voltage": ("voltages?|potential difference|电压", "V", 1000),
    "current": ("currents?|电流", "A", 1000),
    "temperature": ("temperatures?|温度", "°C", 2),
    "pressure": ("pressures?|压强|气压", "kPa", 20),
    "magnetic field": ("magnetic fields?|磁场|磁感应强度", "T", 20),
    "light intensity": ("light intensity|illuminance|光强|照度", "lx", 50),
    "sound level": ("sound (?:pressure )?level|声级", "dB", 20),
    "pH": ("pH", "", 1),
    "period": ("periods?|周期", "s", None),
    "length": ("lengths?|distances?|heights?|radius|diameter|长度|摆长|高度|距离", "m", None),
    "mass": ("mass(?:es)?|质量", "kg", None),
    "volume": ("volumes?|体积", "m³", None),
    "resistance": ("resistances?|电阻", "Ω", None),
}
_ANY_QUANTITY = re.compile(
    "(?<![a-z])(?:" + "|".join(f"({words})" for words, _, _ in _QUANTITIES.values()) + ")(?![a-z])",
    re.I,
)
_SENTENCE = re.compile(r"(?:[^.!?;。；！？\n]|\.(?=\S))+")
_MEASURING = re.compile(
    r"measur|record|sensor|sampl|collect|determin|plot|graph|weigh|\blog|测|记录|传感器|采", re.I
)
_SAMPLING = re.compile(r"sampl|\brate\b|record|collect|\blog|采样|采集|记录", re.I)
_RATE = re.compile(
    r"(?<![\d.,])(?P<number>\d{1,3}(?:,\d{3})+|\d{1,9}(?:[.,]\d{1,9})?)[\s~]?"
    r"(?:(?P<kilo>kHz)|Hz|赫兹|(?:samples|readings|times)(?:/s| per second| a second))",
    re.I,
)
_INTERVAL = re.compile(r"(?:every|每隔?) ?(\d{1,9}(?:\.\d{1,9})?) ?(ms|毫秒|min|分钟|s|秒)", re.I)
_SECONDS = {"ms": 1e-3, "毫秒": 1e-3, "min": 60, "分钟": 60}


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str
    rate_hz: float | None
    """None for what is measured once."""
    stated: bool
    """Whether the rate is the handout's, and not a suggestion."""
    at: Place


def _passages(source: Input, password: str | None) -> Iterator[Passage]:
    if source.suffix != ".pdf":
        yield from read_document(source).of(*READABLE)
        return
    # The engine hands converted text only to later stages.
    with open_pdf(source, password) as pdf:
        for number, page in enumerate(pdf, 1):
            text = " ".join(page.get_textpage().get_text_range().split())
            yield Passage("prose", text, ((0, Place(source.path, page=number)),))


def quantities(source: Input, password: str | None) -> list[Quantity]:
    """A rate is for the quantities in its sentence, or for all if that names none."""
    places: dict[str, Place] = {}
    rates: dict[str, float] = {}
    general: set[float] = set()
    for passage in _passages(source, password):
        for sentence in _SENTENCE.finditer(passage.text):
            text = sentence[0]
            if not (_MEASURING.search(text) or _SAMPLING.search(text)):
                continue
            named = [
                (found.start(), list(_QUANTITIES)[(found.lastindex or 1) - 1])
                for found in _ANY_QUANTITY.finditer(text[:1000])
            ]
            stated = list(_rates(text[:1000])) if _SAMPLING.search(text) else []
            if not named:
                general.update(rate for _, rate in stated)
            for offset, name in named:
                places.setdefault(name, passage.place(sentence.start() + offset))
                if stated and _QUANTITIES[name][2]:
                    following = (rate for start, rate in stated if start > offset)
                    rates.setdefault(name, next(following, stated[-1][1]))
    if len(general) == 1:
        rates = {name: max(general) for name in places if _QUANTITIES[name][2]} | rates
    return [
        Quantity(
            name, _QUANTITIES[name][1], rates.get(name, _QUANTITIES[name][2]), name in rates, at
        )
        for name, at in places.items()
    ]


def _rates(text: str) -> Iterator[tuple[int, float]]:
    for found in _RATE.finditer(text):
        number = re.sub(r",(?=\d{3})", "", found["number"]).replace(",", ".")
        yield found.start(), float(number) * (1000 if found["kilo"] else 1)
    for found in _INTERVAL.finditer(text):
        if seconds := float(found[1]) * _SECONDS.get(found[2].lower(), 1):
            yield found.start(), 1 / seconds
