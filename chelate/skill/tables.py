"""What the skills that read tables share: their options, and the reader's remarks as findings."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from chelate.errors import InputError
from chelate.readers.source import Input
from chelate.readers.tables import Conventions, Remark, Table, read_table, scan_tables
from chelate.skill.job import SkillOptions
from chelate.skill.result import Result


class TableOptions(SkillOptions):
    sheet: str | int | None = None
    """A workbook's sheet, by name or by position from 1."""
    header: int | None = Field(default=None, ge=0)
    """The header's line, or its row in a sheet; 0 if there is none. Found if not given."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file in which `1,234` could be read both ways."""
    dates: Literal["dmy", "mdy"] | None = None
    """The order of day and month, for a file in which `01/02/2024` could be read both ways."""

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.sheet, self.header, self.decimal, self.dates)

    def headers(self, source: Input) -> dict[str | None, list[str]]:
        """The columns' names by sheet, to choose among files. The profiler reports a broken one."""
        try:
            scans = scan_tables(source, self.conventions)
            return {scan.layout.get("sheet"): scan.names() for scan in scans}
        except InputError:
            return {}

    def names(self, source: Input) -> list[str]:
        return [name for names in self.headers(source).values() for name in names]

    def read(self, source: Input, result: Result) -> Table:
        """The table, with warnings in `result` of what the reader had to assume.

        An ambiguous column matters only to a skill that uses it, and `Table.numeric` names it.
        """
        table = read_table(source, **vars(self.conventions))
        report((remark for remark in table.remarks if remark.severity == "warning"), result)
        return table


def report(remarks: Iterable[Remark], result: Result) -> None:
    for remark in remarks:
        result.add(remark.severity, remark.rule, remark.message, remark.at, hint=remark.hint)
