"""What a user asks to have drawn."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from chelate.skill.tables import TableOptions

Kind = Literal[
    "line", "scatter", "bar", "box", "violin", "histogram", "heatmap", "errorbar", "path", "frames"
]
Format = Literal["pdf", "svg", "png"]
Millimetres = Annotated[float, Field(ge=30, le=500)]

_COLUMN_WIDTHS = {"single": 89, "one-and-a-half": 136, "double": 183}
_MM_PER_INCH = 25.4
_NOT_INHERITED = {"name", "title", "panels", "figures"}

_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Panel(TableOptions, coerce_numbers_to_str=True):
    kind: Kind | None = None
    """What to draw. `path` is an SEM path diagram, and `frames` a GIF's contact sheet."""
    data: str | None = None
    """The file to draw from, if there are several."""
    x: str | None = None
    """The column along the bottom."""
    y: Annotated[list[str], _OneOrMore] = Field(default=[])
    """The column, or columns, along the side."""
    group: str | None = None
    """The column whose values get a colour each."""
    error: str | None = None
    """For `errorbar`, the column of half-widths."""
    interval: Literal["ci", "se", "sd"] = "ci"
    """What is shown around a mean: its 95% interval, its standard error, or the deviation."""
    value: str | None = None
    """For `heatmap`, the column that gives the colour."""
    sort: bool = True
    """False joins a line's points in the table's order, as for a trajectory."""
    bins: int | None = Field(default=None, ge=1, le=1000)
    """A histogram's number of bins."""
    frames: int = Field(default=12, ge=1, le=100)
    """How many frames a contact sheet shows."""
    standardized: bool = False
    """Labels a path diagram with standardized estimates."""
    block: int | None = None
    """Which group or level of a lavaan model to draw, counted from 1."""
    title: str = ""
    """The text above it."""
    xlabel: str | None = None
    """In place of the column's name."""
    ylabel: str | None = None
    """In place of the column's name."""
    log_x: bool = False
    """Makes the x axis logarithmic."""
    log_y: bool = False
    """Makes the y axis logarithmic."""

    def within(self, outer: "Panel") -> Self:
        """With what `outer` sets as its defaults."""
        shared = outer.model_fields_set & type(self).model_fields.keys()
        names = shared - self.model_fields_set - _NOT_INHERITED
        defaults: dict[str, Any] = {name: getattr(outer, name) for name in names}
        return self.model_copy(update=defaults)


class Figure(Panel):
    name: str | None = Field(default=None, pattern=r"^\w[\w.-]{0,59}$")
    """The files' name, without an extension."""
    panels: list[Panel] = Field(default=[], max_length=26)
    """Several panels in one figure, lettered from a."""
    columns: int = Field(default=2, ge=1, le=8)
    """Panels in each row."""
    width: Literal["single", "one-and-a-half", "double"] | Millimetres | None = None
    """A journal's columns, or millimetres."""
    height: Millimetres | None = None
    """In millimetres."""
    formats: Annotated[list[Format], _OneOrMore] = Field(
        default=["pdf", "svg", "png"], min_length=1
    )
    """The files to write."""
    dpi: int = Field(default=300, ge=50, le=600)
    """The resolution of a PNG."""

    @property
    def parts(self) -> list[Panel]:
        return [panel.within(self) for panel in self.panels] or [self]

    @property
    def grid(self) -> tuple[int, int]:
        columns = min(self.columns, len(self.parts))
        return -(-len(self.parts) // columns), columns

    @property
    def inches(self) -> tuple[float, float]:
        rows, columns = self.grid
        diagram = any(part.kind in ("path", "frames") for part in self.parts)
        width = self.width or ("double" if columns > 1 or diagram else "single")
        across = _COLUMN_WIDTHS[width] if isinstance(width, str) else width
        down = self.height or rows * across / columns * (0.55 if diagram else 0.75)
        return across / _MM_PER_INCH, down / _MM_PER_INCH
