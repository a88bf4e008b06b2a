"""Tables as people save them: delimited text, workbooks, Parquet and JSON."""

from chelate.readers.tables.cells import Conventions, Remark, present
from chelate.readers.tables.scan import Batch, Places, Scan, scan_tables
from chelate.readers.tables.spellings import MISSING, non_numbers
from chelate.readers.tables.table import Table, read_table

__all__ = [
    "MISSING",
    "Batch",
    "Conventions",
    "Places",
    "Remark",
    "Scan",
    "Table",
    "non_numbers",
    "present",
    "read_table",
    "scan_tables",
]
