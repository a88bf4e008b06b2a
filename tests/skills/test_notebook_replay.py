import time

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jupyter_client.kernelspec import find_kernel_specs
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from chelate.skills.notebook_replay.comparison import Tolerance, difference, shown_by


def cell(source, printed=None, **more):
    outputs = [new_output("stream", text=printed)] if printed else []
    return new_code_cell(source, outputs=outputs, **more)


@pytest.fixture
def replay(trial, write):
    def replay(*cells, metadata=None, **options):
        notebook = new_notebook(cells=list(cells), metadata=metadata or {})
        file = write("analysis/a.ipynb", nbformat.writes(notebook))
        return trial("notebook-replay", file, root=file.parent.parent, **options)

    return replay


def differs(saved, fresh, source=""):
    shown = (shown_by(cell(source, text)) for text in (saved, fresh))
    return difference(*shown, Tolerance(1e-6, 0, time.time()))


def test_a_notebook_that_comes_out_again_passes_and_changes_no_file(replay, write):
    data = write("data/n.txt", "21")
    write("analysis/local.py", "def double(n): return 2 * n")
    error = new_output("error", ename="ZeroDivisionError", evalue="", traceback=[])
    done = replay(
        cell("from local import double; print(double(int(open('../data/n.txt').read())))", "42\n"),
        new_code_cell("1 / 0", outputs=[error]),
        cell(
            "open('../data/n.txt', 'w').write('0'); print(object())",
            "<object object at 0x7f00aa11>\n",
        ),
        cell(
            "import random; print(random.random())", "0.5\n", metadata={"tags": ["replay-ignore"]}
        ),
    )
    assert (done.status, done.checked, done.result.transient) == ("PASS", 2, True)
    assert data.read_text() == "21"


def test_changed_numbers_and_a_deleted_cell_fail_at_their_cells(replay):
    done = replay(
        new_markdown_cell("# Title"),
        cell("print('mean', 3.25)", "mean 3.75\n"),
        cell("print(deleted)", "1\n"),
        cell("print(1)", "2\n"),
    )
    found = [(f.rule, f.cell) for f in done.findings("error")]
    assert found == [("output-differs", 2), ("cell-fails", 3)]
    assert "3.75" in done.findings()[0].message and "3.25" in done.findings()[0].message


@pytest.mark.parametrize("source", ["import not_installed_here", "import time; time.sleep(600)"])
def test_what_cannot_run_here_is_unverified(replay, source):
    done = replay(cell(source, "1\n"), cell_timeout=3)
    assert (done.status, done.findings()[0].rule) == ("UNVERIFIED", "cannot-run")


@pytest.mark.skipif("ir" not in find_kernel_specs(), reason="IRkernel is not installed")
def test_an_r_notebook_is_replayed(replay):
    kernel = {"kernelspec": {"name": "ir", "language": "R", "display_name": "R"}}
    done = replay(cell("print(1 + 1)", "[1] 2\n"), cell("print(3)", "[1] 4\n"), metadata=kernel)
    assert [(f.rule, f.cell) for f in done.findings()] == [("output-differs", 2)]


@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b'{"nbformat": 4, "cells": [1]}'])
def test_a_broken_file_is_corrupt(trial, write, content):
    assert trial("notebook-replay", write("a.ipynb", content)).findings("error", "corrupt-input")


@pytest.mark.parametrize(
    ("saved", "fresh"),
    [
        ("0.30000000000000004", "0.3"),
        ("mean  1.234567", "mean 1.234568"),
        ("np.float64(2.5)", "2.5"),
        ("-0.0", "0.0"),
        ("CPU times: user 1 ms\nWall time: 3 ms\n7", "CPU times: user 9 ms\nWall time: 1.2 s\n7"),
        ("fit took 0.31 s", "fit took 12 ms"),
        ("Elapsed: 0.5", "Elapsed: 0.7"),
        ("{'a', 'b'}", "{'b', 'a'}"),
        ("wrote /home/a/out.csv", "wrote /tmp/x1/out.csv"),
        ("numpy 1.26.4", "numpy 2.1.0"),
        (" 10%|#   | 1/10 [00:01]\r100%|####| 10/10 [00:09]\n", ""),
        ("2020-01-02 10:00:00 start", f"{time.strftime('%Y-%m-%d %H:%M:%S')} start"),
        ("Date:  Mon, 01 Jan 2024   AIC: 3.5", "Date:  Tue, 02 Jan 2024   AIC: 3.5"),
        ("0\n1\n2 cut sho\n[... cut ...]\nrt\n8\n9\n", "".join(f"{n}\n" for n in range(10))),
    ],
)
def test_what_always_varies_is_no_difference(saved, fresh):
    assert differs(saved, fresh) is None


@pytest.mark.parametrize(
    ("saved", "fresh"),
    [
        ("period 1.2 s", "period 1.3 s"),
        ("n = 10000000", "n = 10000001"),
        ("p = 0.04", "p = 0.05"),
        ("slope 2.5", "slope -2.5"),
        ("significant: True", "significant: False"),
        ("mean 1.5", "mean nan"),
        ("took 3 s, accuracy 0.91", "took 4 s, accuracy 0.85"),
        ("{'a': 1, 'b': 2}", "{'a': 2, 'b': 1}"),
        ("first 2020-01-02", "first 2020-01-03"),
        ("ratio 1/2/3", "ratio 1/2/4"),
        ("1\n2\n", "1\n"),
    ],
)
def test_a_changed_result_is_a_difference(saved, fresh):
    assert not differs(saved, fresh).is_noise


def test_a_table_that_an_editor_decorated_is_still_compared():
    def table(text, **extra):
        shown = new_output("display_data", data={"text/plain": text, **extra})
        return shown_by(new_code_cell(outputs=[shown]))

    saved = table("a 1", **{"application/vnd.google.colaboratory.intrinsic+json": {}})
    assert difference(saved, table("a 1"), Tolerance(0, 0, 0)) is None
    assert difference(saved, table("a 2"), Tolerance(0, 0, 0))


def test_a_duration_is_a_timing_in_a_cell_that_reads_the_clock():
    source = "print(time.time() - start)"
    assert (
        differs("--- 0.31 seconds ---\nTime: 2e-05", "--- 0.4 seconds ---\nTime: 1", source) is None
    )
    assert differs("0.31 s, score 0.9", "0.4 s, score 0.8", source)


def test_tiny_numbers_that_differ_are_neither_passed_nor_failed():
    assert differs("h = 6.6e-34", "h = 1.1e-34").is_noise


@given(st.floats(1e-9, 1e15), st.floats(1.001, 100))
def test_a_number_is_held_to_the_tolerance(value, factor):
    assert differs(f"x = {value!r}", f"x = {value * (1 + 1e-9)!r}") is None
    assert differs(f"x = {value!r}", f"x = {value * factor!r}")


def test_a_cell_that_may_raise_may_not_run_out_of_time_unnoticed(replay):
    slow = cell("import time; time.sleep(60)", metadata={"tags": ["raises-exception"]})
    done = replay(slow, cell("print(1)", "1\n"), cell_timeout=1)
    assert [(f.rule, f.cell) for f in done.findings()] == [("cannot-run", 1)]


def test_a_cell_that_is_tagged_to_be_skipped_does_not_differ(replay):
    skipped = cell("print(2)", "2\n", metadata={"tags": ["skip-execution"]})
    assert replay(skipped, cell("print(1)", "1\n")).status == "PASS"


def test_a_deep_temporary_folder_leaves_room_for_the_kernels_sockets(replay, tmp_path, monkeypatch):
    (deep := tmp_path / ("deep" * 30)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    assert replay(cell("print(1)", "1\n")).status == "PASS"
