"""Whether two runs of a cell showed the same thing, apart from what always varies."""

import html
import json
import math
import re
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import zip_longest

from nbformat import NotebookNode

_CUT = "\n[... cut ...]\n"  # What a session leaves in the middle of a long stream.
_NOISE = 1e-12
_NUMBER = r"[-+]?(?:\d{1,400}\.\d{0,400}|\.\d{1,400}|\d{1,400})(?:[eE][-+]?\d{1,4})?"
_DURATION = r"\d[\d.:e-]{0,20} ?(?:[nuµμm]?s|secs?|seconds?|min(?:utes?)?|h(?:ours?)?)\b"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
_TOKEN = re.compile(
    rf"(?P<date>\d{{4}}-\d\d-\d\d)(?:[ T]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?)?"
    rf"|(?P<number>{_NUMBER})|[^\W\d]+|\S"
)
_ESCAPE = re.compile(r"\x1b\[[0-?]{0,30}[@-~]")
_MARKUP = re.compile(r"<[^<>]*>")
_STYLE = re.compile(r"<(style|script)\b[^<]*(?:<(?!/?(?:style|script))[^<]*)*")
# Lines that are wholly about the run, and not its result.
_ABOUT_THE_RUN = re.compile(
    r"^(CPU times|Wall time): |per loop \(mean|^The slowest run took|^memory usage: "
    r"|\d%\|[^|]{0,300}\| *\d|\d(it/s|s/it)\b|^Requirement already satisfied"
    r"|^\[?<(matplotlib|seaborn|Axes|Figure size|mpl_toolkits)|^[\[( ]*Text\(-?\d"
)
# `period 1.2 s` is a result. A duration is a timing if its cell reads a clock or its line says so.
_READS_CLOCK = re.compile(r"\b(time|perf_counter|monotonic|process_time|default_timer|now)\(\)")
_TIMING = re.compile(
    r"\b(elapsed|took|run ?time|(finished|done|completed|loaded|trained|ran) in"
    r"|(wall|cpu|execution|training|fit|computation) time|time taken)\b|s/(step|epoch)|耗时|用时",
    re.IGNORECASE,
)
_TIMED = re.compile(rf"{_DURATION}|{_CLOCK}|(?i:elapsed|time|time taken|耗时|用时)[:=： ]+[\d.e-]+")
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b0x[0-9a-fA-F]{7,16}\b", "ADDRESS"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "ID"),
        (r"(?<![\w/.)])(/[A-Za-z_.][\w.@+-]*)(/[\w.@+-]+)+|\b[A-Z]:\\\S+", "PATH"),
        (r"(?<![\d.])\d{1,4}\.\d{1,3}\.\d{1,3}(?![\d.])", "VERSION"),
        (rf"\bDate: +\w{{3}}, \d\d \w{{3}} \d{{4}}|\bTime: +{_CLOCK}|^\[{_CLOCK}\]", "NOW"),
        (rf"\w{{3}} \w{{3}} +\d\d? {_CLOCK}( [A-Z]{{3,4}})? \d{{4}}", "NOW"),
        (r"^datetime\.datetime\((\d{1,4}, ){6}\d{1,6}\)$", "NOW"),
        # These differ between versions of NumPy and pandas.
        (r"\bnp\.(?:float|int|uint|str_)\d*\(([^()]{0,100})\)", r"\1"),
        (r"\bnp\.(True|False)_", r"\1"),
        (r"\bdtype(: |=')(object|str)\b", "dtype"),
    )
]
_INTERACTIVE = re.compile(r"widget|plotly|bokeh|holoviews|vega|javascript")
_SET = re.compile(r"\{([^{}:]*)\}")


@dataclass(frozen=True)
class Shown:
    """What a cell showed. Standard error is left out: it holds warnings and progress."""

    printed: str
    displayed: str
    figures: int
    error: NotebookNode | None

    @property
    def text(self) -> str:
        return f"{self.printed}\n{self.displayed}"

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.figures or self.error)


@dataclass(frozen=True)
class Tolerance:
    relative: float
    absolute: float
    ran_at: float
    """When the new run was: a date of about then is the clock's, not the data's."""


@dataclass(frozen=True)
class Difference:
    message: str
    is_noise: bool = False


def shown_by(cell: NotebookNode) -> Shown:
    printed, displayed, figures, error = [], [], 0, None
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if output.output_type == "error":
            error = output
        elif output.get("name") == "stdout":
            printed.append(output.text)
        elif any(mime.startswith("image/") for mime in data) and "text/latex" not in data:
            figures += 1
        elif not any(map(_INTERACTIVE.search, data)):
            displayed.append(_text_in(data))
    timed = bool(_READS_CLOCK.search(cell.source))
    texts = _steady("".join(printed), timed), _steady("\n".join(displayed), timed)
    return Shown(*texts, figures, error)


def difference(was: Shown, now: Shown, tolerance: Tolerance) -> Difference | None:
    if was.error and not now.error:
        return Difference(f"it was saved with a {was.error.ename}, which it no longer raises")
    printed = now.printed
    if _CUT in was.printed:
        head, _, tail = (part.split("\n") for part in was.printed.partition(_CUT))
        lines = printed.split("\n")
        pairs = [
            (head[:-1], lines[: len(head) - 1]),
            (tail[1:], lines[len(lines) - len(tail) + 1 :]),
        ]
    else:
        pairs = [(was.printed.split("\n"), printed.split("\n"))]
    pairs.append((was.displayed.split("\n"), now.displayed.split("\n")))
    found = [d for saved, fresh in pairs if (d := _first_difference(saved, fresh, tolerance))]
    if was.figures > now.figures:
        found.append(
            Difference(f"it was saved with {was.figures} figures, and gives {now.figures}")
        )
    return min(found, key=lambda each: each.is_noise, default=None)


def _text_in(data: NotebookNode) -> str:
    text = data.get("text/plain", "")
    if text and not re.match(r"<(IPython\.core\.display|pandas\.io\.formats)\.", text):
        return str(text)
    if "text/html" in data:
        return html.unescape(_MARKUP.sub(" ", _STYLE.sub("", data["text/html"])))
    if "application/json" in data:
        return json.dumps(data["application/json"], sort_keys=True)
    return str(data.get("text/markdown") or data.get("text/latex") or "")


def _steady(text: str, timed: bool) -> str:
    """The text with what varies from run to run taken out."""
    lines = []
    for raw in _ESCAPE.sub("", text).split("\n"):
        line = raw.rstrip("\r").rpartition("\r")[2]
        if not line.strip() or _ABOUT_THE_RUN.search(line):
            continue
        for pattern, replacement in _VARYING:
            line = pattern.sub(replacement, line)
        if timed or _TIMING.search(line):
            line = _TIMED.sub("TIMING", line)
        lines.append(line)
    return _SET.sub(_in_order, "\n".join(lines))


def _in_order(members: re.Match[str]) -> str:
    """Python orders a set of strings differently in each process."""
    return "{" + ", ".join(sorted(re.split(r",\s+", members[1]))) + "}"


def _first_difference(
    saved: list[str], fresh: list[str], tolerance: Tolerance
) -> Difference | None:
    if saved == fresh:
        return None
    noise = None
    tokens = ((t for line in lines for t in _TOKEN.finditer(line)) for lines in (saved, fresh))
    for old, new in zip_longest(*tokens):
        if old and new and _agree(old, new, tolerance):
            continue
        message = f"it was saved showing {_quote(old)}, and now shows {_quote(new)}"
        numbers = [float(token[0]) for token in (old, new) if token and token["number"]]
        if len(numbers) < 2 or max(map(abs, numbers)) >= _NOISE:
            return Difference(message)
        noise = noise or Difference(message, is_noise=True)
    return noise


def _agree(old: re.Match[str], new: re.Match[str], tolerance: Tolerance) -> bool:
    if old[0] == new[0]:
        return True
    if old["date"] and new["date"]:
        span = (date.fromtimestamp(t) for t in (tolerance.ran_at - 86_400, time.time() + 86_400))
        earliest, latest = map(date.isoformat, span)
        return earliest <= new["date"] <= latest
    if not (old["number"] and new["number"]):
        return False
    was, now = Decimal(old[0]), Decimal(new[0])
    if was == now or all(token[0].lstrip("+-").isdigit() for token in (old, new)):
        return was == now
    # A value that moved by a hair can still round to the next printed digit.
    _, digits, exponent = was.as_tuple()
    last_digit = 1.001 * 10.0 ** min(int(exponent), 300) if len(digits) >= 6 else 0
    slack = max(tolerance.absolute, last_digit if tolerance.relative else 0)
    return math.isclose(was, now, rel_tol=tolerance.relative, abs_tol=slack)


def _quote(token: re.Match[str] | None) -> str:
    if token is None:
        return "nothing more"
    around = token.string[max(token.start() - 40, 0) : token.end() + 20]
    return f"`{' '.join(around.split())}`"
