"""Text as the screens see it: all of it, with how each part is shown to a person."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal

from chelate.gates.finding import Place

Role = Literal[
    "prose",
    "page",  # Prose from a PDF, where boxes and typefaces no longer mark a quotation.
    "quotation",
    "listing",
    "string",  # In a program.
    "value",  # In a settings file.
    "output",
    "remark",  # A comment in a program, which its reader sees.
    "comment",  # In a document, whose reader does not.
    "concealed",
    "data",
]


@dataclass(frozen=True, slots=True)
class Setting:
    role: Role
    where: str = ""
    """For a message, such as "in white text"."""


PROSE = Setting("prose")
PAGE = Setting("page")
QUOTATION = Setting("quotation")
LISTING = Setting("listing")
COMMENT = Setting("comment", "in a comment")
METADATA = Setting("comment", "in metadata")
DATA = Setting("data", "in a data cell")
WHITE = Setting("concealed", "in white text")
TINY = Setting("concealed", "in tiny text")
INVISIBLE = Setting("concealed", "in invisible text")

Region = tuple[int, int, Setting]
Layout = Callable[[str], Iterable[Region]]
"""Gives the regions of a text. Where they overlap, the one given first holds."""


class Text:
    """A stretch of one file. Places and settings are worked out only when they are asked for."""

    def __init__(
        self,
        content: str,
        at: Place,
        usual: Setting = PROSE,
        layout: Layout | None = None,
        language: str | None = None,
    ) -> None:
        self.content = content
        self.at = at
        self.usual = usual
        self.language = language
        """The programming language, by its extension, if this is a program."""
        self._layout = layout

    def place(self, offset: int) -> Place:
        if self.at.line is None:
            return self.at
        return replace(self.at, line=self.at.line + bisect_right(self._line_starts, offset))

    def setting(self, start: int, end: int) -> Setting:
        """How the text between two offsets is shown."""
        if self._layout is None:
            return self.usual
        settings, painted = self._painted
        ends = [settings[painted[start]], settings[painted[end - 1]]]
        return ends[1] if ends[1].role == "concealed" else ends[0]

    def concealed(self) -> Iterator[Region]:
        """The stretches that a reader would not see."""
        if self._layout and self.usual.role == "prose":
            for start, end, setting in self._layout(self.content):
                if (
                    setting.role == "concealed"
                    and start < end
                    and self.setting(start, end) is setting
                ):
                    yield start, end, setting

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self.content.split("\n")))

    @cached_property
    def _painted(self) -> tuple[list[Setting], bytearray]:
        """For each character, the index of its setting."""
        settings, painted = [self.usual], bytearray(len(self.content))
        for start, end, setting in self._layout(self.content) if self._layout else ():
            if setting not in settings:
                settings.append(setting)
            if start < end and not painted[start]:
                fill = bytes([settings.index(setting)])
                painted[start:end] = painted[start:end].replace(b"\0", fill)
        return settings, painted


def strings_in(value: object) -> Iterator[str]:
    """Every string in parsed JSON, keys too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings_in(item)
