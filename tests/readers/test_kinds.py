import subprocess
import sys

import pytest

from chelate.readers.kinds import kinds_of
from chelate.skill.figures import drawing

ROWS = "".join(f"{n}\t{n / 4}\n" for n in range(2000))
PROSE = "We weighed the birds at dawn, and again at dusk, on each of the nine days of the study.\n"


@pytest.mark.parametrize(
    ("name", "content", "kinds"),
    [
        ("log.txt", "Logger 3\nStarted at noon\nt\tx\n" + ROWS, "table"),
        ("log.TXT", ("t\tx\n" + ROWS).encode("utf-16"), "table"),
        ("a.dat", "# t x\n" + ROWS.replace("\t", "  "), "table"),
        ("a.txt", "site;mass\nnorth;1,5\nsouth;2,5\n", "table"),
        ("a.txt", "1.5\n2.5\n3.5\n", "table"),
        ("a.txt", "gene\tset\nTP53\tup\nEGFR\tdown\n", "table"),
        ("paper.txt", PROSE * 9, "document"),
        ("paper.txt", ("\t" + PROSE) * 9, "document"),
        ("paper.txt", PROSE + ROWS[:200], "document"),
        ("paper.txt", "Results\n\nt(28) = 2.50, p = .02\nt(30) = 2.10, p = .04\n", "document"),
        ("notes.txt", "2 H2 + O2 -> 2 H2O\n2 CO + O2 -> 2 CO2\n2 Mg + O2 -> 2 MgO\n", "document"),
        (
            "notes.txt",
            "1\tBuy the reagents today\n2\tWrite up the methods\n3\tAsk for it\n",
            "document",
        ),
        ("run.log", "2024-01-01 10:00:00,123 INFO step 1\n" * 9, ""),
        ("a.dat", bytes(range(256)), ""),
        ("fit.json", '{"period_s": 1.007, "n": 3}', "json"),
        ("rows.json", '[{"a": 1, "b": "x"}, {"a": 2, "b": null}]', "json table"),
        ("rows.json", '{"data": [{"a": 1}, {"a": 2}]}', "json table"),
        ("columns.json", '{"t": [0, 1, 2], "x": [1.5, 2.5, 3.5]}', "json table"),
        ("fit.json", '{"best": [1, 2], "errors": [0.1, 0.2], "n": 3}', "json"),
        ("rows.jsonl", '{"a": 1, "b": [2]}\n{"a": 2, "b": []}\n', "json table"),
        ("requirements-dev.txt", "numpy\n", "settings"),
        ("LICENSE.txt", PROSE, "settings"),
        ("CMakeLists.txt", "", "settings"),
        ("dietary_requirements.txt", PROSE, "document"),
        (".env", "A=1", "settings"),
        (".env.local", "A=1", "settings"),
        ("a.csv", '"Time (s) Run #1","Angle (rad) Run #1"\n0,1\n', "table lab-export"),
        ("a.csv", '\ufeff"Time (s)";"Gyroscope x (rad/s)"\n0;1\n', "table lab-export"),
        ("a.csv", "Time (s),Height (m)\n0,1\n", "table"),
        ("a.csv", "name,x\nRun #1,1\nRun #2,1\n", "table"),
        ("paper.pdf", "%PDF-1.4 /Creator (LaTeX) /Creator (Matplotlib v3)", "pdf"),
        ("paper.pdf", "%PDF-1.4 /Producer (cairo 1.16) /Creator (Mozilla Firefox)", "pdf"),
        ("plot.pdf", "%PDF-1.4 /Producer (R 4.2.2) /Creator (R)", "image"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_is_told_by_its_content_where_its_name_leaves_it_open(write, name, content, kinds):
    assert kinds_of(write(name, content)) == set(kinds.split())


def test_a_plot_in_pdf_is_an_image(tmp_path):
    with drawing(tmp_path / "plot.pdf") as figure:
        figure.subplots().plot([1, 2])
    assert kinds_of(tmp_path / "plot.pdf") == {"image"}


def test_the_planner_can_ask_without_loading_a_science_library():
    code = "import sys, chelate.readers.kinds; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
