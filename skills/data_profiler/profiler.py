"""The skill's entry: profiles a table, or each sheet of a workbook."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, Field

from chelate.readers.tables import Remark, Scan, scan_tables
from chelate.skill import Job, Place, Result
from chelate.skill.markdown import artifact_stem, markdown_table, plain
from chelate.skill.tables import TableOptions, report

from . import oddities, schema
from .picture import MOST_PLOTS, draw
from .profile import Profile, profile
from .schema import Demands, Given

_MOST_ALIKE = 20


class Options(TableOptions):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    # A pydantic model already has an attribute of the name `schema`.
    demands: Given | None = Field(default=None, alias="schema")
    """What the columns must be, or the path of a TOML or JSON file that says so."""


def run(job: Job[Options]) -> Result:
    result, path = Result(), job.input.path
    demands = schema.demands_on(path, job.options.demands, job.files, result)
    scans = scan_tables(job.input, job.options.conventions)
    profiles = [_profile(scan, demands, job) for scan in scans]
    # Of several sheets, a schema is for those that have the most of its columns.
    shared = [sum(column.name in demands for column in each.columns) for each in profiles]
    sheets = []
    for number, (scan, table) in enumerate(zip(scans, profiles, strict=True), 1):
        applies = shared[number - 1] == max(shared)
        remarks = _remarks(scan, table, demands if applies else {})
        if len(scans) > 1:
            remarks = [
                replace(each, message=f"sheet {scan.layout['sheet']}: {each.message}")
                for each in remarks
            ]
        report(remarks, result)
        sheets.append(_data(scan, table))
        if table.rows:
            result.checked(path, len(table.columns))
            stem = artifact_stem(path)
            picture = f"{stem}-{number}.png" if len(scans) > 1 else f"{stem}.png"
            draw(table, job.output / picture)
            result.summary += _summary(path, sheets[-1], picture)
    main = next((sheet for sheet in sheets if len(sheet["columns"]) > 1), sheets[0])
    result.data[path] = main | ({"sheets": sheets} if len(sheets) > 1 else {})
    return result


def _profile(scan: Scan, demands: dict[str, Demands], job: Job[Options]) -> Profile:
    return profile(
        scan,
        lambda batch: oddities.search(batch) | schema.search(batch, demands),
        [name for name, each in demands.items() if each.unique],
        job.progress,
    )


def _remarks(scan: Scan, table: Profile, demands: dict[str, Demands]) -> list[Remark]:
    remarks = [*scan.remarks, *_left_out(scan.remarks, scan.counts, scan.path)]
    if not table.rows:
        return [*remarks, Remark("unchecked", "empty", "there are no rows", Place(scan.path))]
    ambiguous = {remark.at.column for remark in remarks if remark.rule == "ambiguous"}
    remarks += schema.breaches(table, demands, ambiguous, scan.path)
    counts, shown = Counter[str](), []
    for remark in oddities.oddities(table, scan.path):
        counts[remark.rule] += 1
        if counts[remark.rule] <= _MOST_ALIKE:
            shown.append(remark)
    return [*remarks, *shown, *_left_out(shown, counts, scan.path)]


def _left_out(shown: Iterable[Remark], counts: dict[str, int], path: str) -> list[Remark]:
    listed = Counter((remark.severity, remark.rule) for remark in shown)
    return [
        Remark(
            severity, rule, f"{counts[rule] - count:,} more of these are not listed", Place(path)
        )
        for (severity, rule), count in listed.items()
        if counts[rule] > count
    ]


def _data(scan: Scan, table: Profile) -> dict[str, Any]:
    repeats = table.repeats.get(None)
    return {
        "rows": table.rows,
        "columns": [column.data(table.rows) for column in table.columns],
        "duplicate_rows": repeats.count if repeats else 0,
        **scan.layout,
        "notes": [{"at": number, "text": text} for number, text in sorted(scan.notes.items())],
    }


def _summary(path: str, data: dict[str, Any], picture: str) -> str:
    columns = data["columns"]
    sheet = f", sheet {plain(data['sheet'])}" if "sheet" in data else ""
    cut = f" The first {MOST_PLOTS} are shown." if len(columns) > MOST_PLOTS else ""
    keys = ["name", "type", "missing", "min", "max", "mean"]
    parts = [
        f"**{plain(path)}**{sheet}: {data['rows']:,} rows, {len(columns):,} columns.{cut}",
        markdown_table(keys, ([column[key] for key in keys] for column in columns[:MOST_PLOTS])),
        f"![The values of each column]({picture})",
    ]
    if notes := data["notes"]:
        parts.append("Read as titles or notes, and not as data:")
        parts.append(markdown_table(["at", "text"], (note.values() for note in notes[:20])))
    return "\n\n".join(parts) + "\n\n"
