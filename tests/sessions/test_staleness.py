import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.sessions.names import names_in
from chelate.sessions.staleness import Ledger


@pytest.mark.parametrize(
    ("source", "reads", "writes"),
    [
        ("y = x + 1", "x", "y"),
        ("x = 1\ny = x", "", "x y"),
        ("x += 1", "x", "x"),
        ("df['b'] = k", "df k", "df"),
        ("df.dropna(inplace=True)", "df", "df"),
        ("df.head()", "df", ""),
        ("a = np.sort(b)", "b np", "a"),
        ("model.fit(X)", "X model", "model"),
        ("z = [i * k for i in xs]", "k xs", "z"),
        ("import numpy.linalg, pandas as pd", "", "numpy pd"),
        ("def f(a, b=c):\n    return a * k", "c", "f"),
        ("def f():\n    return k\ny = f()", "k", "f y"),
        ("%time y = f(x)\n!echo {z}\nfiles = !ls", "f x z", "files y"),
        ("%%time\ny = x", "x", "y"),
        ("y = (", "", ""),
    ],
)
def test_the_names_that_a_cell_reads_and_writes(source, reads, writes):
    names = names_in(source)
    assert (sorted(names.reads), sorted(names.writes)) == (reads.split(), writes.split())


def ran(language="python", **cells):
    ledger = Ledger(language)
    for cell in cells.items():
        ledger.record(*cell)
    assert ledger.stale(cells) == {}
    return ledger, cells


def test_an_edit_makes_its_dependents_stale_and_no_others():
    ledger, cells = ran(a="x = 1", b="y = x", c="print(y)", d="z = 5")
    cells["a"] = "x = 2"
    assert list(ledger.stale(cells)) == ["a", "b", "c"]
    ledger.record("a", cells["a"])
    assert ledger.plan(cells) == ["b", "c"]


def test_a_global_that_a_function_reads_counts_where_it_is_called():
    ledger, cells = ran(a="def f():\n    return k", b="k = 1", c="y = f()")
    ledger.record("b", cells["b"])
    assert list(ledger.stale(cells)) == ["c"]


def test_a_cell_that_read_from_a_deleted_one_is_stale():
    ledger, cells = ran(a="x = 1", b="y = x")
    del cells["a"]
    assert ledger.stale(cells) == {"b": "read x from a deleted cell"}


def test_setting_a_column_again_does_not_reload_the_data():
    ledger, cells = ran(a="df = load()", b="df['b'] = 1", c="df.b")
    cells["b"] = "df['b'] = 2"
    assert ledger.plan(cells) == ["b", "c"]
    ledger.record("b", cells["b"])
    assert list(ledger.stale(cells)) == ["c"]


def test_r_assignments_are_followed():
    ledger, cells = ran("R", a="my.x <- 1", b="y = my.x * 2", c="z <- 3")
    ledger.record("a", cells["a"])
    assert list(ledger.stale(cells)) == ["b"]


_NAME = st.sampled_from("abc")
_CELL = st.builds(
    "{} {} {} + {}".format, _NAME, st.sampled_from(["=", "+="]), _NAME, st.integers(1, 9)
)


@given(st.lists(_CELL, min_size=4, max_size=4), st.lists(st.tuples(st.integers(0, 3), _CELL)))
def test_running_the_stale_cells_shows_what_a_run_from_the_top_shows(sources, edits):
    cells = {"start": "a = b = c = 0"} | {str(n): source for n, source in enumerate(sources)}

    def run(ledger, variables, shown, chosen):
        for cell in chosen:
            exec(cells[cell], variables)
            shown[cell] = variables[cells[cell][0]]
            ledger.record(cell, cells[cell])
        return shown

    ledger, variables = Ledger(), {}
    shown = run(ledger, variables, {}, cells)
    for number, source in edits:
        cells[str(number)] = source
        run(ledger, variables, shown, [str(number)])
    run(ledger, variables, shown, ledger.plan(cells))
    assert shown == run(Ledger(), {}, {}, cells)
    assert ledger.stale(cells) == {}
