import io
import json
import sys
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from command import gates
from PIL import Image

from chelate.readers.tables import delimited

BIRDS = "ring,mass,sex,day\nA1,10.5,f,2024-01-01\nA2,12,m,2024-01-02\nA3,,f,2024-01-03\n"


@pytest.fixture
def profile(trial, write):
    return lambda text, name="t.csv", **options: trial(
        "data-profiler", write(name, text), **options
    )


def data(outcome):
    (only,) = outcome.result.data.values()
    return only


def column(outcome, name):
    return next(each for each in data(outcome)["columns"] if each["name"] == name)


def one_column(values, name="x"):
    return f"n,{name}\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values))


def test_a_clean_table_passes_with_its_statistics_and_a_picture(profile):
    outcome = profile(BIRDS)
    assert (outcome.status, outcome.findings(), data(outcome)["rows"]) == ("PASS", [], 3)
    wanted = {"type": "number", "missing": 1, "min": 10.5, "max": 12, "mean": 11.25}
    assert column(outcome, "mass").items() >= wanted.items()
    assert column(outcome, "day")["max"] == "2024-01-03"
    with Image.open(outcome.output / "t.png") as picture:
        assert len(picture.getcolors()) > 2
    assert (outcome.output / "t.png").read_bytes() == (profile(BIRDS).output / "t.png").read_bytes()


@pytest.mark.parametrize(
    ("name", "values", "rule", "line"),
    [
        ("x", [*range(10), -999], "sentinel", 12),
        ("x", [1, 2, 3, 4, 5] * 3 + [99, 99], "sentinel", 17),
        ("x", [*range(10), 500], "outlier", 12),
        ("x", [1, 2, "inf"], "infinite", 4),
        ("x", [7, 7, 7], "constant", None),
        ("x", ["", "", ""], "empty-column", None),
        ("x", [1, "", "", "", 2], "missing", None),
        ("x", [1, 2, 3, "<0.5", 4], "mixed-types", 5),
        ("x", ["male", "Male", "male", "male"], "spelling", None),
        ("x", ["TP53", "EGFR", "BRCA1", "2-Sep"], "gene-date", 5),
        ("gene_symbol", ["TP53", "44256", "EGFR"], "gene-date", 3),
    ],
)
def test_an_oddity_is_a_warning_at_its_cell(profile, name, values, rule, line):
    outcome = profile(one_column(values, name))
    assert outcome.status == "PASS"
    assert [(f.rule, f.line, f.column) for f in outcome.findings()] == [(rule, line, name)]


@pytest.mark.parametrize(
    "values",
    [range(1, 1000), range(-999, 0), [20, 35, 99, 60], ["Mar-01", "Apr-01", "May-01"], [-9, 2, 5]],
)
def test_ordinary_values_raise_nothing(profile, values):
    assert profile(one_column(values)).findings() == []


def test_a_sentinel_is_left_out_of_the_statistics(profile):
    found = column(profile(one_column([1, 2, 3, -999, -999])), "x")
    assert (found["min"], found["mean"], found["missing"]) == (1, 2, 2)
    assert found["sentinels"] == {"-999": 2}


def test_a_repeated_row_names_the_one_that_it_repeats(profile):
    (finding,) = profile(BIRDS + "A2,12.0,m,2024-01-02\n").findings(rule="duplicate-rows")
    assert finding.line == 5
    assert "line 3" in finding.message


def test_unreadable_rows_fail_and_only_the_first_are_listed(profile):
    outcome = profile(one_column([1, "2,5", 3] * 30))
    assert outcome.status == "FAIL"
    assert [f.line for f in outcome.findings("error")] == [*range(3, 63, 3), None]


@pytest.mark.parametrize("text", ["", "a,b\n", one_column(["01/02/2024", "03/04/2024"])])
def test_nothing_to_read_or_two_ways_to_read_it_is_no_pass(profile, text):
    assert profile(text).status == "UNVERIFIED"


@pytest.mark.parametrize(
    ("schema", "rule", "line"),
    [
        ({"mass": "integer"}, "schema-type", 2),
        ({"ring": {"type": "number"}}, "schema-type", 2),
        ({"mass": "date"}, "schema-type", 2),
        ({"mass": {"max": 11}}, "schema-range", 3),
        ({"day": {"min": "2024-01-02"}}, "schema-range", 2),
        ({"day": {"max": "2024-01-02T12:00:00Z"}}, "schema-range", 4),
        ({"ring": {"min": 0}}, "schema-range", None),
        ({"sex": {"unique": True}}, "schema-unique", 4),
        ({"sex": {"values": ["f"]}}, "schema-values", 3),
        ({"mass": {"max_missing": 0.2}}, "schema-missing", None),
        ({"columns": {"Mass": "number"}}, "schema-column", None),
    ],
)
def test_a_broken_schema_fails_at_the_cell(profile, schema, rule, line):
    assert [(f.rule, f.line) for f in profile(BIRDS, schema=schema).findings("error")] == [
        (rule, line)
    ]


def test_a_kept_schema_passes(profile):
    mass = {"type": "float", "min": 10.5, "max": 12, "unique": True, "values": [10.5, 12]}
    schema = [{"mass": mass, "day": "date"}, {"tables": "t.*", "columns": {"sex": "text"}}]
    assert profile(BIRDS, schema=schema).status == "PASS"


def test_text_among_numbers_does_not_hide_them_from_their_bounds(profile):
    assert profile(one_column([1, 900, 3, "lost"]), schema={"x": {"max": 9}}).status == "FAIL"


def test_a_schema_file_is_read_and_a_bad_one_fails(profile, write):
    write("schema.toml", "[mass]\nmax = 11\n")
    write("typo.json", '{"mass": {"maxx": 11}}')
    outcome = profile(BIRDS, schema="schema.toml")
    assert (outcome.findings()[0].rule, list(outcome.reads)) == ("schema-range", ["schema.toml"])
    for name in ("typo.json", "absent.toml"):
        assert [f.rule for f in profile(BIRDS, schema=name).findings("error")] == ["bad-schema"]


def test_every_sheet_is_profiled(profile):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, value in (("A", 1), ("B", 50)):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["n", "x"])
            sheet.write_row(1, 0, [1, value])
    outcome = profile(stream.getvalue(), "t.xlsx", schema={"x": {"max": 9}})
    assert [sheet["sheet"] for sheet in data(outcome)["sheets"]] == ["A", "B"]
    assert [(f.message[:7], f.row) for f in outcome.findings()] == [("sheet B", 2)]
    assert (
        profile(stream.getvalue(), "t.xlsx", schema={"x": {"max": 9}}, sheet="A").status == "PASS"
    )


def test_any_parquet_column_is_profiled(profile):
    stream = io.BytesIO()
    frame = pl.DataFrame(
        {
            "list": [[1], [2]],
            "record": [{"a": 1}, {"a": 2}],
            "bytes": [b"a", b"b"],
            "decimal": [Decimal("1.5"), None],
            "clock": [time(1), time(2)],
            "span": [timedelta(1), timedelta(2)],
            "day": [date(2024, 1, 1), None],
            "none": [None, None],
            "^.*$": [-1.7e308, 1.7e308],
            "byte": pl.Series([0, 99], dtype=pl.UInt8),
            "yes": [True, False],
        }
    )
    frame.write_parquet(stream)
    outcome = profile(stream.getvalue(), "t.parquet")
    assert (outcome.status, outcome.checked) == ("PASS", frame.width)
    assert column(outcome, "decimal")["mean"] == 1.5


def test_names_stay_text_in_the_report(profile):
    assert r"| \<b\>\|\$x\_1 |" in profile('"<b>|$x_1",b\n1,2\n').result.summary


def test_a_table_in_many_batches_has_the_same_profile(profile, monkeypatch):
    values = np.random.default_rng(0).integers(0, 50, 4000).tolist()
    values[3000], values[3500] = -999, 7.5
    text = one_column(values) + f"5,{values[5]}\n"
    whole = profile(text, schema={"n": {"unique": True}})
    monkeypatch.setattr(delimited, "HEAD_BYTES", 512)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    for name, module in list(sys.modules.items()):
        if name.startswith("chelate_skill_") and hasattr(module, "SAMPLE_CELLS"):
            monkeypatch.setattr(module, "SAMPLE_CELLS", 1000)
    assert profile(text, schema={"n": {"unique": True}}).result == whole.result
    assert [f.line for f in whole.findings()] == [4002, 4002, 3002]


def test_real_tables_read_as_expected(trial, corpus):
    for name, expected in json.loads((corpus / "tables/expected.json").read_text()).items():
        outcome = trial("data-profiler", corpus / "tables" / name)
        found = data(outcome)
        assert outcome.status == "PASS"
        assert [each["name"] for each in found["columns"]] == expected["columns"]
        for key in {"rows", "header_row", "delimiter", "decimal", "sheet"} & set(expected):
            assert found[key] == expected[key]
        for label, numbers in expected["numeric"].items():
            assert {key: column(outcome, label)[key] for key in numbers} == pytest.approx(numbers)
        for label, count in (
            expected.get("missing", {}) | expected.get("sentinel_cells", {})
        ).items():
            assert column(outcome, label)["missing"] == count
        assert bool(outcome.findings(rule="gene-date")) == ("dates_in_gene_column" in expected)


def test_real_lab_exports_read_as_expected(trial, corpus):
    for expected in json.loads((corpus / "lab/expected.json").read_text()):
        outcome = trial("data-profiler", corpus / "lab" / expected["file"])
        assert data(outcome)["rows"] == expected["rows"]
        for each in expected["columns"]:
            found = column(outcome, each["header"])
            assert [found[key] for key in ("count", "min", "max", "mean")] == pytest.approx(
                [each[key] for key in ("values", "min", "max", "mean")]
            )


@pytest.mark.parametrize(("shape", "rows"), [("uniform", 20), ("normal", 20), ("rayleigh", 500)])
def test_random_numbers_have_no_outliers_and_a_slipped_point_does(profile, shape, rows):
    values = 5 + getattr(np.random.default_rng(0), shape)(size=(rows, 50))
    values[[3, 7], 0] *= 10
    (first,) = profile(pl.DataFrame(values).write_csv()).findings(rule="outlier")
    assert (first.column, first.message[-12:]) == ("column_0", "as do 1 more")


@pytest.mark.parametrize(
    "tables", ["birds*.csv", "data/**/raw/*.csv", "./data/raw/birds.csv", "data/"]
)
def test_a_schema_finds_its_table_by_name_in_any_folder(trial, write, tables):
    file = write("data/raw/birds.csv", BIRDS)
    schema = {"tables": tables, "columns": {"mass": {"max": 11}}}
    outcome = trial("data-profiler", file, schema=schema, root=file.parents[2])
    assert (list(outcome.result.data), outcome.status) == (["data/raw/birds.csv"], "FAIL")


def test_percentages_are_said_to_be_fractions(profile):
    (finding,) = profile(one_column(["", "12%", "150%"])).findings()
    assert (finding.severity, finding.rule, finding.line) == ("warning", "percent", 3)


def test_a_later_schema_adds_to_the_demands_of_an_earlier(profile):
    outcome = profile(BIRDS, schema=[{"mass": {"min": 11, "max": 1}}, {"mass": {"max": 20}}])
    assert [f.message for f in outcome.findings()] == ['"10.5" is below the minimum, 11']


def test_a_schema_that_matches_no_table_is_unchecked_until_one_comes(chelate, write):
    def unused(*command):
        findings = gates(chelate.json(*command))["data-profiler"]["findings"]
        return [(f["severity"], f["message"].split()[3]) for f in findings]

    table = '[[skill.data-profiler.schema]]\ntables = "{}"\ncolumns = {{ mass = "number" }}\n'
    write("chelate.toml", table.format("birds.csv") + table.format("bats.csv"))
    write("material/birds.csv", BIRDS)
    write("material/other.csv", BIRDS)
    assert unused("pipeline") == unused("check", ".") == [("unchecked", "bats.csv")]
    assert unused("check", "material/other.csv") == []
    write("material/bats.csv", BIRDS)
    assert unused("pipeline") == []
