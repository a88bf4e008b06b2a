import csv
import io
import json
import random
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from chelate.errors import CorruptInput, InputError, Unverifiable
from chelate.readers.source import Input
from chelate.readers.tables import Conventions, delimited, read_table, scan_tables

CLEAN = "site,mass,count\nnorth,1.5,3\nsouth,2.25,4\neast,,5\nwest,0.5,6\n"
ROWS = [("north", 1.5, 3), ("south", 2.25, 4), ("east", None, 5), ("west", 0.5, 6)]
SPECTRUM = (
    "TITLE\tdye\nXUNITS\tnm\nFIRSTX\t400\nNPOINTS\t20\nXYDATA\n"
    + "".join(f"{400 + n}\t0.{n}\n" for n in range(20))
    + "\n[Comments]\nSample\tB\n"
)
NAMES = ["site", "mass", "count"]


@pytest.fixture
def read(write):
    return lambda content, name="t.csv", **how: read_table(Input.of(write(name, content)), **how)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 512)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


def rules(table):
    return [remark.rule for remark in table.remarks]


SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("2.25", '"2,25"')
    .replace("0.5", '"0,5"'),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "dos": CLEAN + "\x1a",
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Birds of the marsh\n\n" + CLEAN,
    "title with a comma": "Birds of the marsh, 2024\n" + CLEAN,
    "padded title": "Birds,,\n,,\n" + CLEAN,
    "settings": "Operator,AB\nGain,4\n" + CLEAN,
    "comments": "# by hand, twice, carefully\n" + CLEAN.replace("east", "# rain\neast"),
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("east", "\n,,\neast") + "\n\n",
    "footnote": CLEAN + "\nWeighed wet, in the field\n",
    "marked footnote": CLEAN + "Source: our notes,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters but for the header": CLEAN.replace("\n", ",\n").replace("t,\n", "t\n", 1),
    "units": CLEAN.replace("count\n", "count\n,(g),(n)\n"),
    "rule": CLEAN.replace("count\n", "count\n---,---,---\n"),
    "total": CLEAN + "Total,4.25,18\n",
    "joined files": CLEAN.replace("east", "site,mass,count\neast"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    frame = read(SAVED[form], "T.CSV").frame
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("地点,质量\n北方沼泽,1\n南方森林,2\n", "gbk"),
        ("Größe,T (°C)\nklein,1\ngroß,2\n", "latin-1"),
    ],
)
def test_older_encodings_keep_their_letters(read, text, encoding):
    assert read(text.encode(encoding)).frame.equals(read(text).frame)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1 234", "12"], [1234, 12]),
        (["1'234.5", "−2"], [1234.5, -2]),
        (["1.5D+02", "1e-3"], [150, 0.001]),
        (["-", "3", "NaN", "?"], [None, 3, None, None]),
        (["02134", "10001"], ["02134", "10001"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["None", "Mild", "NA"], ["None", "Mild", None]),
        (["DE", "NA"], ["DE", "NA"]),
        (["TRUE", "false"], [True, False]),
        (["1", "<0.5"], ["1", "<0.5"]),
        (["2024-02-30", "2024-01-01"], ["2024-02-30", "2024-01-01"]),
        (["13/02/2024", "01/02/2024"], [date(2024, 2, 13), date(2024, 2, 1)]),
        (["1/2/24", "2/13/24"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["2024年2月1日", "2024/2/2"], [date(2024, 2, 1), date(2024, 2, 2)]),
        (["1-Feb-2024", "February 2, 2024"], [date(2024, 2, 1), date(2024, 2, 2)]),
        (["2024-02-01", "2024-02-01T09:30"], [datetime(2024, 2, 1), datetime(2024, 2, 1, 9, 30)]),
        (["2/13/2024 1:30 PM"], [datetime(2024, 2, 13, 13, 30)]),
        (["2024-02-01T09:00:00+01:00"], [datetime(2024, 2, 1, 8, tzinfo=UTC)]),
    ],
)
def test_values_are_read_in_any_spelling(read, cells, values):
    table = read("n\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))
    assert table.frame["v"].to_list() == values


@pytest.mark.parametrize(
    ("cell", "how", "value"),
    [
        ("1,234", {"decimal": ","}, 1.234),
        ("1,234", {"decimal": "."}, 1234),
        ("1.234", {"decimal": ","}, 1234),
        ("01/02/2024", {"dates": "dmy"}, date(2024, 2, 1)),
        ("01/02/2024", {"dates": "mdy"}, date(2024, 1, 2)),
    ],
)
def test_an_ambiguous_column_is_named_until_an_option_settles_it(read, cell, how, value):
    text = f"n;v\n1;{cell}\n2;{cell}\n"
    with pytest.raises(Unverifiable, match=cell) as raised:
        read(text).numeric("v")
    assert (raised.value.rule, raised.value.at.line) == ("ambiguous", 2)
    assert read(text, **how).frame["v"].to_list() == [value, value]


def test_another_column_can_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n2.000;1,25\n").frame.rows() == [(1234, 0.5), (2000, 1.25)]


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        ("1,2\n3,4\n5,6\n", ["column_1", "column_2"], 3),
        ("oak,2\nash,4\nelm,6\n", ["column_1", "column_2"], 3),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("1.5\n2.5\n", ["column_1"], 2),
        ("mass\n1,5\n2,25\n", ["mass"], 2),
        ("name\nAda L\nMax P\nSample 1\n", ["name"], 3),
        ("land,2019,2020\nA,5,3\nB,6,1\n", ["land", "2019", "2020"], 2),
        ("well,400,410,420\nA,0.5,0.3,0.4\nB,0.6,0.1,0.2\n", ["well", "400", "410", "420"], 2),
        (",a\n0,5\n1,6\n", ["column_1", "a"], 2),
        ("a b\nx 1 2\ny 3 4\n", ["column_1", "a", "b"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("^a.*$,*\n1,2\n", ["(^a.*$)", "(*)"], 1),
        ("#,a\n1,2\n2,3\n", ["#", "a"], 2),
        ("% cover,a\n1,2\n2,3\n", ["% cover", "a"], 2),
        ("a,b,c\nx,<1,<1\ny,2,3\nz,4,5\n", ["a", "b", "c"], 3),
        ("a,b\nx,lost\ny,2\nz,4\n", ["a", "b"], 3),
        ("a,b,c,d\n1,,,\n2,,,\n3,4,5,6\n", ["a", "b", "c", "d"], 3),
        ("Gain,4\nBy,AB\nnm,abs\n400,0.1\n410,0.2\n420,0.3\n", ["nm", "abs"], 3),
        ("Birds of the marsh, east, 2024\nsite,a,b\nx,1,2\ny,3,4\n", ["site", "a", "b"], 2),
        (SPECTRUM, ["column_1", "column_2"], 20),
        ("n,x\n1,2\n2,3\n\nextra,4\n", ["n", "x"], 3),
        ("Time (s)  U (V)\n0.0  1.5\n0.1  1.6\n", ["Time (s)", "U (V)"], 2),
        ("# t x\n0.0 1.5\n0.1 1.6\n", ["t", "x"], 2),
        ("Run #1,Run #1\nt (s),x (m)\n0,1\n1,2\n", ["t (s) Run #1", "x (m) Run #1"], 2),
        ("state,n\nAlaska,1\nOhio,2\nSouth Dakota,\n", ["state", "n"], 3),
    ],
)
def test_the_header_is_told_from_the_data(read, text, names, height):
    frame = read(text).frame
    assert (frame.columns, frame.height) == (names, height)


def test_a_missing_header_is_said_and_can_be_overruled(read):
    assert rules(read("10,25\n3,4\n5,6\n")) == ["no-header"]
    assert read("10,25\n3,4\n5,6\n", header=1).frame.columns == ["10", "25"]
    assert read("a,b\nc,d\n", header=0).frame.height == 2


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (CLEAN.replace("south,2.25,4", "south,2.25"), 3),
        (CLEAN.replace("2.25", "2,25"), 3),
        (CLEAN.replace("north,1.5,3", "north,1.5,3,9"), 2),
        (CLEAN.replace("south", '"south'), 3),
        (CLEAN + "cent", 6),
        (CLEAN + 'centre,1,"7', 6),
        ("a,b,c\n1,2\n3,4\n5,6\n", 2),
        ("a,b\n1,2,5\n3,4,5\n7,8,9\n", 2),
        ("a,b,c\n1,2,3\n4,5\n6,7\n8,9\n", 3),
        ("a,b,c\nx,y\nz,w\nu,v\n", 2),
        ("a,b\n1,2\n3,4,5\n6,7,8\n9,1,2\n", 3),
    ],
)
def test_a_row_that_cannot_be_read_is_an_error_with_its_line(read, text, line):
    with pytest.raises(CorruptInput) as raised:
        read(text)
    assert (raised.value.rule, raised.value.at.line) == ("unreadable-row", line)


def test_places_count_titles_empty_rows_and_breaks_within_cells(read):
    table = read('Title\na,b\n1,"two\nlines"\n\n2,5" nail\n')
    assert table.frame["b"].to_list() == ["two\nlines", '5" nail']
    assert str(table.place(1, "b")) == "t.csv:6: row 2, column b"


def long_lines():
    return ["n,x,note\n", *(f"{n},{n % 7},w\n" for n in range(3000))]


@pytest.mark.parametrize("row", ["1,2\n", "1,2,w,4\n", '1,2,"w\n', '1,"2,w"\n'])
def test_a_broken_row_is_found_deep_in_a_long_file(read, small_blocks, row):
    lines = long_lines()
    lines[1700] = row
    with pytest.raises(CorruptInput) as raised:
        read("".join(lines))
    assert raised.value.at.line == 1701


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_late_rows_overturn_types_and_encodings(read, small_blocks, encoding):
    lines = long_lines()
    lines[900], lines[2500] = '899,3,"a,\nb"\n', "2499,0.5,25 °C à l'été\n"
    table = read(("".join(lines) + "\nNote: by hand\n").encode(encoding))
    assert table.frame.height == 3000
    assert table.frame.row(2499) == (2499, 0.5, "25 °C à l'été")
    assert [table.place(index).line for index in (899, 900, 2999)] == [901, 903, 3002]


@pytest.mark.parametrize("seed", range(8))
def test_every_row_of_a_long_file_knows_its_line(read, small_blocks, seed):
    draw, wide, end = random.Random(seed), seed % 2, "\r\n" if seed & 2 else "\n"
    lines, wanted = ["n" + ",note" * wide], {}
    for n in range(6000):
        odd = draw.choice(["blank", "quoted", "broken"]) if draw.random() < 0.002 else None
        lines += [""] * (odd == "blank")
        wanted[n] = len(lines) + 1
        note = {"quoted": '"a,b"', "broken": '"a\nb"'}.get(odd, "w")
        lines += (f"{n},{note}" if wide else str(n)).split("\n")
    table = read(end.join(lines) + end)
    numbered = enumerate(table.frame["n"])
    assert {n: table.place(index).line for index, n in numbered if n is not None} == wanted


def test_thousands_of_columns_keep_their_shape(read):
    rows = [[f"g{n}" for n in range(2000)], list(range(2000)), list(range(2000, 4000))]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    for table in (read(text), read(workbook(A=rows), "t.xlsx")):
        assert table.frame.rows() == [tuple(row) for row in rows[1:]]


@pytest.mark.parametrize(
    "text", ["<!DOCTYPE html>\n<p>404\n", "version git-lfs/spec/v1\noid sha256:ab\nsize 9\n"]
)
def test_what_a_failed_download_left_is_no_table(read, text):
    with pytest.raises(CorruptInput):
        read(text)


def test_the_lazy_frame_gives_the_same_rows(write, small_blocks):
    source = Input.of(write("t.csv", "".join(long_lines())))
    lazy, frame = scan_tables(source, Conventions())[0].lazy(), read_table(source).frame
    query = pl.col("x") == 3
    assert lazy.filter(query).select("n").collect().equals(frame.filter(query).select("n"))
    assert lazy.head(1000).collect().equals(frame.head(1000))


def test_a_workbook_keeps_tiny_numbers_and_its_own_row_numbers(read):
    rows = [["Currents"], [], ["day", "amps"], [date(2024, 1, 2), 1e-12], [date(2024, 1, 3), 2]]
    table = read(workbook(A=[*rows, [], ["Read by eye"]], Empty=[]), "t.xlsx")
    assert table.frame.rows() == [(date(2024, 1, 2), 1e-12), (date(2024, 1, 3), 2)]
    assert (table.place(0).row, table.remarks) == (4, [])


def test_a_long_sheet_is_read_whole(read):
    rows = [["n", "x"], *([n, n / 2] for n in range(1200))]
    rows[600].append("checked")
    table = read(workbook(A=rows), "t.xlsx")
    assert table.frame.shape == (1200, 3)
    assert table.frame["x"].sum() == sum(range(1200)) / 2


def test_other_sheets_are_never_passed_over_silently(read):
    book = workbook(A=[["a", "b"], [1, 2]], B=[["a", "b"], [3, 4]])
    with pytest.raises(Unverifiable, match="A, B"):
        read(book, "t.xlsx")
    assert read(book, "t.xlsx", sheet="B").frame.rows() == [(3, 4)]
    assert read(book, "t.xlsx", sheet=1).frame.rows() == [(1, 2)]
    noted = read(workbook(Notes=[["Read me"]], A=[["a", "b"], [1, 2]]), "t.xlsx")
    assert (noted.frame.rows(), rules(noted)) == ([(1, 2)], ["sheet"])


RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = dict(zip(NAMES, zip(*ROWS, strict=True), strict=True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps(RECORDS)),
        ("t.json", json.dumps({"made": "today", "data": RECORDS})),
        ("t.json", json.dumps(COLUMNS)),
        ("t.json", json.dumps({name: dict(enumerate(c)) for name, c in COLUMNS.items()})),
        ("t.json", json.dumps({"columns": NAMES, "data": ROWS})),
        ("t.json", "\n".join(map(json.dumps, RECORDS))),
        ("t.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("t.xls", CLEAN.replace(",", "\t")),
    ],
)
def test_other_formats_give_the_same_table(read, name, text):
    frame = read(text, name).frame
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


def test_json_strings_and_lists_keep_their_content(read):
    frame = read('[{"a": {"b": 1}, "c": [1, 2.5]}]', "t.json").frame
    assert frame.to_dicts() == [{"a.b": 1, "c": "[1, 2.5]"}]


def test_parquet_is_read_and_a_cut_one_refused(read):
    stream = io.BytesIO()
    pl.DataFrame(RECORDS).fill_null(float("nan")).write_parquet(stream)
    assert read(stream.getvalue(), "t[1].parquet").frame.rows() == ROWS
    with pytest.raises(CorruptInput):
        read(stream.getvalue()[:-20], "t.parquet")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "xls", "parquet", "json", "jsonl"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9, workbook(A=ROWS)[:900]], ids=len)
def test_what_is_no_table_is_refused(read, suffix, content):
    with pytest.raises(InputError):
        read(content, f"t.{suffix}")


WORDS = st.text('xyzé北 ,;\t"\n', max_size=6).map(lambda text: f"w{text}w")


@given(
    rows=st.lists(
        st.tuples(st.integers(-999, 999), WORDS, st.floats(-1, 1)), min_size=2, max_size=12
    ),
    delimiter=st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("n", "word", "x"), *rows])
    assert read_table(Input.of(file)).frame.rows() == rows


@given(st.text('a1.,;\t "#\n\r-', max_size=60))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    file.write_bytes(text.encode())
    try:
        table = read_table(Input.of(file))
    except InputError as problem:
        assert problem.at.path == "any.csv"
    else:
        assert len(table.place.numbers) == table.frame.height


@pytest.mark.parametrize("rows", [300, 3000])
@pytest.mark.parametrize(
    ("word", "codec"), [("北京大学", "gbk"), ("Zürich", "cp1252"), ("µm", "utf-8")]
)
def test_one_late_row_shows_the_encoding(read, small_blocks, rows, word, codec):
    text = "id,site\n" + "1,Bern\n" * rows + f"2,{word}\n"
    assert read(text.encode(codec)).frame["site"][-1] == word


def test_a_failed_formula_is_missing_and_named_in_a_workbook_as_in_its_csv(read):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["n", 1, 2, 3])
        sheet.write_column(0, 1, ["ratio", 0.5, None, 1.5])
        sheet.write_formula(2, 1, "=1/0", None, "#DIV/0!")
    for table in read(stream.getvalue(), "t.xlsx"), read("n,ratio\n1,.5\n2,#DIV/0!\n3,1.5\n"):
        assert table.frame["ratio"].to_list() == [0.5, None, 1.5]
        assert [(r.rule, r.at.line or r.at.row) for r in table.remarks] == [("formula-error", 3)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a,x\np,12%\nq,-7.1 %\n", [0.12, -0.071]),
        ("a;x\np;12,5%\nq;1,250 %\n", [0.125, 0.0125]),
        ('a,x\np,"$1,200.50"\nq,-$3\n', [1200.5, -3]),
        ("a,x\np,$1\nq,£3\n", ["$1", "£3"]),
        ("a,x\np,12%\nq,12\n", ["12%", "12"]),
    ],
)
def test_formatted_numbers_are_what_the_spreadsheet_held(read, text, values):
    assert read(text).frame["x"].to_list() == values


def test_row_names_that_are_left_from_a_subset_are_not_a_surplus_cell(read):
    table = read('"age" "mass"\n"4" 31 1.5\n"17" 28 2.5\n"9" 40 2\n', "t.txt")
    assert table.frame.select("age", "mass").rows() == [(31, 1.5), (28, 2.5), (40, 2)]
    with pytest.raises(CorruptInput, match="3 cells"):
        read("age,mass\n31,1,5\n28,2,5\n")


@pytest.mark.parametrize("name", ["errors.xls", "errors.ods"])
def test_failed_formulas_are_named_as_libreoffice_saves_them(name):
    table = read_table(Input.of(Path(__file__).parents[1] / "fixtures/workbooks" / name))
    assert table.frame["ratio"].to_list() == [0.5, None, 1.5, None, None, 0.25]
    assert table.text["ratio"].gather([1, 3]).to_list() == ["#DIV/0!", "#NAME?"]
    assert [(r.rule, r.at.row) for r in table.remarks] == [("formula-error", 3)]


@pytest.mark.parametrize("value", ["x", None])
def test_a_far_cell_is_refused_quickly_unless_it_is_only_formatted(read, value):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["n", 1, 2, 3])
        sheet.write("XFD1048576", value, book.add_format({"bold": True}))
    if value is None:
        assert read(stream.getvalue(), "t.xlsx").frame.rows() == [(1,), (2,), (3,)]
    else:
        with pytest.raises(Unverifiable, match="spans 17,179,869,184 cells"):
            read(stream.getvalue(), "t.xlsx")


def test_a_record_may_have_a_key_without_a_name(read):
    assert read('[{"": 1, "a": 2}]', "t.json").frame.to_dicts() == [{"(unnamed)": 1, "a": 2}]


def test_every_ambiguous_column_is_known_however_many_there_are(read):
    table = read(";".join(f"c{n}" for n in range(30)) + "\n" + ";".join(["1.234"] * 30) + "\n")
    assert all(map(table.ambiguity, table.frame.columns))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("１ ٢", '"٢" is not a number'),
        ("1.5 - 0.2-", '"0.2-" is not a number'),
        ("02134 10001", '"02134" is a code'),
    ],
)
def test_the_cell_that_keeps_a_column_from_being_numbers_is_named(read, cells, message):
    table = read("n,x\n" + "".join(f"1,{cell}\n" for cell in cells.split()))
    with pytest.raises(Unverifiable, match=message):
        table.numeric("x")


@pytest.mark.parametrize(
    "cells", ["1 25 -3", "1.5 NA 2", "12% 5%", "2024-01-02 2024-11-30", "02134 10001", "1/2/2024"]
)
@pytest.mark.parametrize("start", [0, 30])
def test_full_width_digits_read_as_the_usual_ones(read, cells, start):
    rows = [f"1,{cell}\n" for cell in cells.split() * 31]
    wide = {ord(c): ord(c) + 0xFEE0 for c in "0123456789.-/%"}
    clean = read("n,x\n" + "".join(rows))
    typed = read("n,x\n" + "".join(rows[:start]) + "".join(rows[start:]).translate(wide))
    assert typed.frame.equals(clean.frame) and typed.frame.schema == clean.frame.schema
    assert [r.rule for r in typed.remarks] == [r.rule for r in clean.remarks]


@pytest.mark.parametrize("start", [0, 30])
def test_text_keeps_its_full_width_characters(read, start):
    cells = [*["１"] * start, "２", "第３组：甲"]
    assert read("n,x\n" + "".join(f"1,{cell}\n" for cell in cells)).frame["x"].to_list() == cells


def test_an_opendocument_sheet_that_never_closes_is_corrupt(read):
    whole = zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/workbooks/errors.ods")
    with whole, zipfile.ZipFile(stream := io.BytesIO(), "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name).partition(b"</table:table>")[0])
    with pytest.raises(CorruptInput):
        read(stream.getvalue(), "t.ods")
