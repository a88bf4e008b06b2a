"""What a user says that a table must be, and the cells that break it."""

import json
import posixpath
import tomllib
from collections.abc import Iterator
from datetime import date, datetime, time
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)
from wcmatch import glob

from chelate.readers.source import Files
from chelate.readers.tables import MISSING, Batch, Remark, non_numbers
from chelate.readers.text import read_text
from chelate.skill import CorruptInput, Place, Result

from .columns import Cells, Column, type_name
from .oddities import position, such_as
from .profile import Profile

_SYNONYMS = {"int": "integer", "float": "number", "str": "string", "text": "string"}
_SHAPES = {
    "boolean": r"(?i)^(true|false)$",
    "date": r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}$",
    "datetime": r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T]\d.*)?$",
}


class Demands(BaseModel):
    """What one column must be. A bare word gives just its type."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    type: Literal["integer", "number", "string", "boolean", "date", "datetime"] | None = None
    min: int | float | date | datetime | None = None
    max: int | float | date | datetime | None = None
    unique: bool = False
    max_missing: float | None = Field(default=None, ge=0, le=1)
    values: list[str | bool | int | float] | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        given = {"type": given} if isinstance(given, str) else given
        if isinstance(given, dict) and str(given.get("type")) in _SYNONYMS:
            return given | {"type": _SYNONYMS[given["type"]]}
        return given


class Schema(BaseModel):
    """The demands on each column, given directly or under `columns`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tables: str = "*"
    columns: dict[str, Demands]

    @model_validator(mode="before")
    @classmethod
    def _under_columns(cls, given: Any) -> Any:
        nested = isinstance(given, dict) and isinstance(given.get("columns"), dict)
        return given if nested or not isinstance(given, dict) else {"columns": given}

    def applies_to(self, path: str) -> bool:
        """`tables` is written as `inputs` is, but may leave out the folders above."""
        name = posixpath.normpath(self.tables)
        patterns = [f"**/{each}{end}" for each in (name, glob.escape(name)) for end in ("", "/**")]
        return glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB)


def _form(given: object) -> str:
    return "file" if isinstance(given, str) else "list" if isinstance(given, list) else "table"


# Told apart beforehand, so that a slip is reported once, and not for each of the three forms.
Given = Annotated[
    Annotated[Schema, Tag("table")]
    | Annotated[list[Schema], Tag("list")]
    | Annotated[str, Tag("file")],
    Discriminator(_form),
]


def demands_on(path: str, given: Given | None, files: Files, result: Result) -> dict[str, Demands]:
    """All that the schemas for a table ask. Where two set the same key, the later one holds."""
    given = _load(given, files) if isinstance(given, str) else given
    found: dict[str, Demands] = {}
    for schema in [given] if isinstance(given, Schema) else given or []:
        if not schema.applies_to(path):
            message = f"the schema for {schema.tables} matches no table, so it was not applied"
            result.unmet("schema-unused", message, hint="Check its `tables`.")
            continue
        for name, demands in schema.columns.items():
            added = {key: getattr(demands, key) for key in demands.model_fields_set}
            found[name] = found.get(name, demands).model_copy(update=added)
    return found


def _load(path: str, files: Files) -> list[Schema]:
    """A schema that cannot be read is an error, or a slip in it would switch the gate off."""
    source = files.locate(path)
    if source is None:
        hint = "Give its path from the project's root."
        raise CorruptInput(f"there is no schema file {path}", hint=hint, rule="bad-schema")
    text = read_text(source.file, source.path)
    try:
        given = json.loads(text) if source.suffix == ".json" else tomllib.loads(text)
        schemas = given if isinstance(given, list) else [given]
        return [Schema.model_validate(each) for each in schemas]
    except ValidationError as problem:
        fault = problem.errors()[0]
        message = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    except ValueError as problem:
        message = f"this is not a schema in JSON or TOML: {problem}"
    raise CorruptInput(message, Place(source.path), rule="bad-schema")


def search(batch: Batch, schema: dict[str, Demands]) -> dict[Any, Cells]:
    """The cells that break a demand, by the demand's name and the column's."""
    found = {}
    for name, demands in schema.items():
        if name not in batch.frame.columns:
            continue
        values, written = batch.frame[name], batch.text[name]
        masks = {"type": _not_of_type(values, demands.type)}
        for key, bound in (("min", demands.min), ("max", demands.max)):
            if _comparable(values.dtype, bound):
                masks[key] = _beyond(values, bound, below=key == "min")
        if demands.values is not None:
            masks["values"] = _not_among(values, written, demands.values)
        for key, mask in masks.items():
            if mask is not None and (cells := Cells.where(mask, written, batch.place)):
                found[key, name] = cells
    return found


def _not_of_type(values: pl.Series, wanted: str | None) -> pl.Series | None:
    actual = type_name(values.dtype)
    fits = {(wanted, wanted), ("number", "integer"), ("datetime", "date")}
    if wanted is None or wanted == "string" or (wanted, actual) in fits:
        return None
    if (wanted, actual) == ("integer", "number"):
        return (values != values.floor()) | values.is_infinite()
    if (wanted, actual) == ("boolean", "integer"):
        return (values != 0) & (values != 1)
    if (wanted, actual) == ("date", "datetime"):
        return values.dt.time() != time()
    if actual != "string":
        return values.is_not_null()
    if wanted not in _SHAPES:
        return non_numbers(values)
    misshapen = ~values.str.contains(_SHAPES[wanted]) & ~values.is_in(sorted(MISSING))
    iso = values.str.extract(r"^(\d{4}-\d\d-\d\d)")
    return misshapen | (iso.is_not_null() & iso.str.to_date("%Y-%m-%d", strict=False).is_null())


def _comparable(dtype: pl.DataType, bound: object) -> bool:
    if isinstance(bound, date):
        return type_name(dtype) in ("date", "datetime")
    return bound is not None and dtype.is_numeric()


def _beyond(values: pl.Series, bound: Any, *, below: bool) -> pl.Series:
    if isinstance(bound, datetime):
        values = values.cast(pl.Datetime).dt.replace_time_zone(None)
        bound = bound.replace(tzinfo=None) - (bound.utcoffset() or bound - bound)
    elif isinstance(bound, date):
        values = values.cast(pl.Date)
    elif isinstance(bound, float) or values.dtype != pl.Int64:
        values = values.cast(pl.Float64)
    beyond: pl.Series = values < bound if below else values > bound
    return beyond


def _not_among(values: pl.Series, written: pl.Series, allowed: list[Any]) -> pl.Series:
    if values.dtype.is_nested():
        return values.is_not_null()
    among = written.cast(pl.String).str.strip_chars().is_in([str(each) for each in allowed])
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        numbers = [float(each) for each in allowed if not isinstance(each, str)]
        among |= values.cast(pl.Float64).is_in(pl.Series(numbers, dtype=pl.Float64).implode())
    return values.is_not_null() & ~among


def breaches(
    profile: Profile, schema: dict[str, Demands], ambiguous: set[str | None], path: str
) -> Iterator[Remark]:
    columns = {column.name: column for column in profile.columns}
    for name, demands in schema.items():
        at = Place(path, column=name)
        if name in columns:
            yield from _broken_cells(profile, name, demands)
            yield from _broken_column(profile, columns[name], demands, at, name in ambiguous)
            continue
        near = get_close_matches(name, [other for other in columns if other not in schema], n=1)
        hint = f"Is it {near[0]}?" if near else "If the schema is not for it, set its `tables`."
        yield Remark("error", "schema-column", f"the table has no column {name}", at, hint)


def _broken_cells(profile: Profile, name: str, demands: Demands) -> Iterator[Remark]:
    allowed = ", ".join(map(str, (demands.values or [])[:20]))
    for key, rule, fault in (
        ("type", "schema-type", f"is not of the type {demands.type}"),
        ("min", "schema-range", f"is below the minimum, {demands.min}"),
        ("max", "schema-range", f"is above the maximum, {demands.max}"),
        ("values", "schema-values", f"is not one of {allowed}"),
    ):
        if cells := profile.found.get((key, name)):
            yield Remark("error", rule, f"{such_as(cells)} {fault}", cells.at)
    if demands.unique and (cells := profile.repeats.get(name)):
        more = f", and {cells.count - 1:,} more values are repeats" * (cells.count > 1)
        message = f"the column must be unique, but this repeats {position(cells.value)}{more}"
        yield Remark("error", "schema-unique", message, cells.at)


def _broken_column(
    profile: Profile, column: Column, demands: Demands, at: Place, ambiguous: bool
) -> Iterator[Remark]:
    missing = column.missing(profile.rows)
    if demands.max_missing is not None and missing / profile.rows > demands.max_missing:
        message = (
            f"{missing:,} of {profile.rows:,} values are missing, "
            f"and the schema allows {demands.max_missing * 100:g}%"
        )
        yield Remark("error", "schema-missing", message, at)
    if ambiguous or column.type == "empty" or ("type", column.name) in profile.found:
        return  # There is a finding already, or nothing to find.
    if column.type == "string" and demands.type not in (None, "string"):
        message = f"each cell looks like a {demands.type}, but they are not written in one way"
        yield Remark("unchecked", "schema-type", message, at, "Look for mixed or invalid forms.")
        return
    for bound in (demands.min, demands.max):
        if bound is not None and not _comparable(column.dtype, bound):
            cells = profile.found.get(("mixed-types", column.name))
            what = such_as(cells) if cells else f"a {column.type}"
            message = f"{what} cannot be held to the bound {bound}"
            yield Remark("error", "schema-range", message, cells.at if cells else at)
            return
