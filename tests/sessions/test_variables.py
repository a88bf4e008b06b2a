import pytest

from chelate.errors import UsageError


def details(agent, source):
    reply = agent.run(source)
    assert reply.status == "ok", reply.traceback_text
    return agent.nb_inspect_object(name="x").details


def test_variables_leave_out_modules_and_private_names_and_import_nothing(agent):
    agent.run(
        "import sys; _hidden = 1; big = list(range(10**6))\nclass Bad: __repr__ = None\nbad = Bad()"
    )
    listed = {variable.name: variable for variable in agent.nb_list_vars().variables}
    assert list(listed) == ["big", "Bad", "bad"]
    assert agent.nb_inspect_object(name="big").details == {"length": 10**6}
    assert agent.run("{'numpy', 'pandas', 'polars'} & set(sys.modules)").result == "set()"
    for wrong in ("big.pop()", "absent"):
        with pytest.raises(UsageError):
            agent.nb_inspect_object(name=wrong)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_table_gives_shape_types_missing_counts_head_and_summaries(agent, library):
    columns = "{'a': [1.0, None, 3.0], 'b': ['u', 'u', None], 'c': [[1], [2], [3]]}"
    facts = details(agent, f"import {library} as lib; x = lib.DataFrame({columns})")
    a, b, _ = facts["columns"]
    assert facts["shape"] == [3, 3]
    assert (a["missing"], a["mean"], a["max"], b["missing"], b["unique"]) == (1, 2, 3, 1, 1)
    assert facts["head"][0][:2] == [1, "u"]
    assert details(agent, "x = x['a']")["columns"][0]["mean"] == 2
    assert (
        len(details(agent, "x = lib.DataFrame({str(n): [n] for n in range(500)})")["columns"]) == 40
    )


def test_a_large_array_is_sampled_and_says_so(agent):
    facts = details(agent, "import numpy as np; x = np.array([[1, np.nan], [3, 5]])")
    assert (facts["shape"], facts["missing"], facts["mean"]) == ([2, 2], 1, 3)
    assert "sample" in details(agent, "x = np.broadcast_to(1.0, (10**5, 10**4))")
    assert details(agent, "x = np.ma.array([1, 3, 99], mask=[0, 0, 1])")["mean"] == 2
    assert details(agent, "x = np.array(2.5)")["mean"] == 2.5


def test_xarray_and_scikit_learn_objects_are_described(agent):
    facts = details(agent, "import xarray as xr; x = xr.DataArray([1., 3.], dims='t', name='v')")
    assert (facts["sizes"], facts["mean"]) == ({"t": 2}, 2)
    assert list(details(agent, "x = x.to_dataset()")["variables"]) == ["v"]
    assert not details(agent, "from sklearn.dummy import DummyRegressor as D; x = D()")["fitted"]
    facts = details(agent, "x.fit([[0], [1]], [2, 4])")
    assert (facts["fitted"], facts["learned"]["constant_"]) == (True, "[[3.0]]")


def test_a_checkpoint_keeps_aliases_and_live_globals_and_never_reopens_a_file(agent, root, write):
    write("local.py", "VALUE = 1")
    agent.run(
        "import local\na = [1]; b = a; k = 2\ndef _scale(v): return v * k\n"
        "def f(v): return _scale(v)\nclass P: pass\np = P()\n"
        "log = open('log', 'w'); log.write('kept'); log.flush()\n"
        "nested = {'f': [log]}; lazy = (i for i in a)"
    )
    assert set(agent.nb_checkpoint().skipped) == {"log", "nested", "lazy"}
    agent.nb_kernel_restart()
    assert "a" in agent.nb_restore().names
    reply = agent.run("k = 10; (a is b, f(1), isinstance(p, P), local.VALUE)")
    assert reply.result == "(True, 10, True, 1)"
    assert (root / "log").read_text() == "kept"
    with pytest.raises(UsageError, match="has: latest"):
        agent.nb_restore(name="other")
