"""A small plot of each column. It is drawn on every save, and matplotlib would take a second."""

from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont

from .columns import Column
from .profile import Profile

MOST_PLOTS = 200
_ACROSS, _WIDTH, _HEIGHT, _MARGIN, _LINE = 4, 220, 120, 10, 16
_INNER = _WIDTH - 2 * _MARGIN
_BINS, _LEVELS = 25, 5
# One ink on white, as a palette: such a PNG is much quicker to compress than one in full colour.
_INK, _BAR, _PALE = 255, 150, 50
_PALETTE = [
    round(np.interp(level, [0, _BAR, _INK], channel))
    for level in range(256)
    for channel in ((255, 70, 10), (255, 140, 25), (255, 190, 45))
]
_CJK_FONTS = [
    "NotoSansCJK-Regular.ttc",
    "PingFang.ttc",
    "Hiragino Sans GB.ttc",
    "msyh.ttc",
    "wqy-zenhei.ttc",
    "wqy-microhei.ttc",
]


def _latin_font() -> ImageFont.FreeTypeFont:
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    file = Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(file, 12, layout_engine=ImageFont.Layout.BASIC)


_LATIN = _latin_font()


@cache
def _cjk_font() -> ImageFont.FreeTypeFont:
    for name in _CJK_FONTS:
        try:
            return ImageFont.truetype(name, 12, layout_engine=ImageFont.Layout.BASIC)
        except OSError:
            continue
    return _LATIN


@cache
def _glyph(character: str) -> tuple[Image.Image, float]:
    """Its shape and its width. Pasting these is ten times as fast as laying text out."""
    font = _cjk_font() if character >= "\u2e80" else _LATIN
    shape = Image.new("L", (_LINE, _LINE))
    ImageDraw.Draw(shape).text((1, 12), character, 255, font, anchor="ls")
    return shape, font.getlength(character)


for _code in range(32, 127):  # While the process warms up.
    _glyph(chr(_code))
Image.preinit()


def draw(profile: Profile, file: Path) -> None:
    columns = profile.columns[:MOST_PLOTS]
    size = (_WIDTH * min(len(columns), _ACROSS), _HEIGHT * -(-len(columns) // _ACROSS))
    image = Image.new("L", size)
    for index, column in enumerate(columns):
        x, y = _WIDTH * (index % _ACROSS) + _MARGIN, _HEIGHT * (index // _ACROSS) + _MARGIN // 2
        _write(image, column.name, x, y, _INNER)
        values = profile.values(column)
        if values.is_empty() or column.type == "other":
            _write(image, "not plotted" if column.count else "no values", x, y + 3 * _LINE, _INNER)
        elif column.type in ("string", "boolean"):
            _levels(image, values, x, y + _LINE + 4)
        else:
            _histogram(image, values, column, x, y + _LINE + 4)
    image.putpalette(_PALETTE)
    image.save(file, compress_level=1)


def _write(
    image: Image.Image, text: str, x: float, y: int, room: int, *, right: bool = False
) -> None:
    glyphs = [_glyph(character) for character in " ".join(text[:100].split())]
    if sum(width for _, width in glyphs) > room:
        ends = np.cumsum([width for _, width in glyphs])
        glyphs = [*glyphs[: np.searchsorted(ends, room - 12)], _glyph("…")]
    if right:
        x -= sum(width for _, width in glyphs)
    for shape, width in glyphs:
        image.paste(_INK, (round(x) - 1, y), shape)
        x += width


def _histogram(image: Image.Image, values: pl.Series, column: Column, x: int, y: int) -> None:
    assert column.low and column.high
    ends = column.low.value, column.high.value
    moments = values.dtype.is_temporal()
    numbers = (values.to_physical() if moments else values).cast(pl.Float64).to_numpy() / 2
    # Halved, so that the span is finite.
    low, high = (
        end / 2 for end in (pl.Series(ends, dtype=values.dtype).to_physical() if moments else ends)
    )
    bins = min(round(2 * (high - low)) + 1, _BINS) if values.dtype.is_integer() else _BINS
    shares = (numbers - low) / (high - low) if high > low else np.full(len(numbers), 0.5)
    counts = np.bincount((shares * bins).astype(int).clip(0, bins - 1), minlength=bins)
    tall = _HEIGHT - 3 * _LINE - 4
    under = np.arange(_INNER + 1) * bins // _INNER
    heights = np.ceil(counts / counts.max() * tall)[under[:-1]] * (under[:-1] == under[1:])
    bars = (np.arange(tall, 0, -1)[:, None] <= heights) * np.uint8(_BAR)
    image.paste(Image.fromarray(bars), (x, y))
    image.paste(_INK, (x, y + tall, x + _INNER, y + tall + 1))
    first, last = (f"{end:.6g}" if values.dtype.is_numeric() else str(end)[:10] for end in ends)
    _write(image, first, x, y + tall + 2, _INNER // 2)
    _write(image, last, x + _INNER, y + tall + 2, _INNER // 2, right=True)


def _levels(image: Image.Image, values: pl.Series, x: int, y: int) -> None:
    commonest = Counter(values.to_list()).most_common(_LEVELS)
    for index, (level, count) in enumerate(commonest):
        top, share = y + index * (_LINE + 1), count / len(values)
        image.paste(_PALE, (x, top, x + max(round(_INNER * share), 1), top + _LINE))
        _write(image, str(level), x + 2, top, _INNER - 42)
        _write(image, f"{share:.0%}" if share >= 0.01 else "<1%", x + _INNER, top, 40, right=True)
