import csv
import json
import signal
from collections import Counter

import pytest
from command import eventually
from deployed import Server, has_ended, waiting_cell, waiting_project
from projects import INJECTION, bash, config, notebook


@pytest.fixture
def chain(write, tmp_path):
    """Three steps in a row, and one aside. Gives a function that counts their runs so far."""
    tally = tmp_path / "tally"

    def step(name, command, reads, **keys):
        command = f"echo {name} >> {tally}; {command} > {name}.json"
        return bash(name, command, inputs=reads, outputs=[f"{name}.json"], **keys)

    def chain(sweep, **keys_of_load):
        write("material/base.json", "100")
        steps = [
            step("load", "cat material/base.json", ["material/base.json"], **keys_of_load),
            step("scale", "echo $(($(cat load.json) * a))", ["load.json"], parameters={"a": 1}),
            step("split", "echo $(($(cat scale.json) / b))", ["scale.json"], parameters={"b": 1}),
            step("aside", "echo 0", ["load.json"]),
        ]
        write("chelate.toml", config(*steps, sweep={"study": sweep}))
        return lambda: dict(Counter(tally.read_text().split()))

    return chain


def table(root, name="study"):
    with (root / "_sweeps" / name / "table.csv").open() as stream:
        return list(csv.DictReader(stream))


def test_shared_steps_run_once_and_a_rerun_does_only_what_is_missing(chelate, chain):
    runs = chain({"grid": {"a": [1, 2], "b": [1, 2, 4]}})
    report = chelate.json("sweep")
    assert (report["status"], report["promoted"], report["round"]) == ("PASS", False, 1)
    assert [(row["a"], row["b"], row["split.json"]) for row in table(chelate.cwd)] == [
        (str(a), str(b), str(100 * a // b)) for a in (1, 2) for b in (1, 2, 4)
    ]
    assert runs() == {"load": 1, "scale": 2, "split": 6}
    report = chelate.json("sweep", "study", "--grid", "b=1,2,4,5")
    assert [point["cached"] for point in report["points"]] == [True, True, True, False] * 2
    assert runs() == {"load": 1, "scale": 2, "split": 8}
    chelate.json("sweep", "--force")
    assert runs() == {"load": 2, "scale": 4, "split": 14}
    assert (chelate.cwd / report["plot"]).read_bytes().startswith(b"\x89PNG")
    assert not {"results", "process"} & {path.name for path in chelate.cwd.iterdir()}


def test_a_shared_step_that_is_never_cached_runs_once_in_each_sweep(chelate, chain):
    runs = chain({"points": [{"split": {"b": 2}}, {"split.b": 2}, {"b": 5}]}, cache=False)
    for count in (1, 2):
        assert len(chelate.json("sweep")["points"]) == 2
        assert runs() == {"load": count, "scale": 1, "split": 2}


def test_a_failed_point_loses_no_other_and_only_it_runs_again(chelate, chain):
    runs = chain({"grid": {"b": [1, 0, 2]}})
    done = chelate("sweep")
    assert done.returncode == 1 and "b=0: step:split" in done.stdout
    assert [(row["status"], row["split.json"]) for row in table(chelate.cwd)] == [
        ("PASS", "100"),
        ("FAIL", ""),
        ("PASS", "50"),
    ]
    chelate.json("sweep", status=1)
    assert runs()["split"] == 4


def test_a_shared_step_that_fails_runs_once_and_fails_its_own_points(chelate, chain):
    runs = chain({"grid": {"a": ["1/0", "1"], "b": [1, 2]}})
    points = chelate.json("sweep", status=1)["points"]
    assert [point["status"] for point in points] == ["FAIL", "FAIL", "PASS", "PASS"]
    assert runs() == {"load": 1, "scale": 2, "split": 2}
    assert (chelate.cwd / "_sweeps/study" / points[0]["folder"] / "scale/_output.log").exists()


def test_each_point_has_its_own_kernel_is_gated_and_is_one_task(chelate, write, tmp_path):
    code = (
        "import builtins, json\n"
        "builtins.visits = getattr(builtins, 'visits', 0) + 1\n"
        "json.dump({'visits': visits}, open('out.json', 'w'))\n"
        "open('note.md', 'w').write(text)"
    )
    write("a.ipynb", notebook(("text = ''", "parameters"), code))
    texts = ["=1+1", "H2 + O2 -> H2O", INJECTION, "'); import os #"]
    sweep = {"grid": {"text": texts}, "metrics": ["out.json#visits"]}
    write("chelate.toml", config({"name": "a", "notebook": "a.ipynb"}, sweep={"study": sweep}))
    report = chelate.json("sweep", status=1)
    assert [
        (p["status"], p["reason"].partition(":")[0], p["metrics"]) for p in report["points"]
    ] == [
        ("PASS", "", {"visits": 1}),
        ("FAIL", "quantitative-validator", {}),
        ("FAIL", "injection-scan", {}),
        ("PASS", "", {"visits": 1}),
    ]
    assert table(chelate.cwd)[0]["text"] == "'=1+1"
    server = Server(chelate.json("env"), tmp_path)

    def states():
        tasks = server.tasks_of(report["flow_run_id"])
        return sorted(task["state_name"] for task in tasks if task["name"].startswith("text="))

    eventually(lambda: states() == ["Failed", "Failed", "Passed", "Passed"])


def test_values_mean_what_people_type(chelate, write):
    code = "open('out.txt', 'w').write(repr(值))"
    write("a.ipynb", notebook(("值 = 0", "parameters"), code))
    write("chelate.toml", config({"name": "a", "notebook": "a.ipynb"}))
    grid = ("--grid", "值=.5, False,007，中文,", "--grid", '值=["a,b", [1, 2], inf]')
    assert "no space" in chelate.json("sweep", "--grid", "值=1,", "2", status=2)["error"]
    points = chelate.json("sweep", *grid)["points"]
    folder = chelate.cwd / "_sweeps/grid"
    written = [(folder / point["outputs"]["out.txt"]).read_text() for point in points]
    assert written == ["0.5", "False", "'007'", "'中文'", "'a,b'", "[1, 2]", "inf"]


def test_points_that_ran_on_other_code_are_not_vouched_for(chelate, write):
    source = write("model.sh", "echo 1")
    step = bash("a", f"sh model.sh > out.json; [ $n != 2 ] || echo 'echo 2' > {source}")
    write("chelate.toml", config(step))
    report = chelate.json("sweep", "--grid", "n=1,2,3", "--jobs", "1")
    assert [point["status"] for point in report["points"]] == ["PASS", "UNVERIFIED", "UNVERIFIED"]
    assert report["status"] == "UNVERIFIED"


def test_rolling_back_saves_the_present_state_first(chelate, chain):
    chain({"grid": {"b": [1, 2]}})
    chelate.json("sweep")
    first = table(chelate.cwd)
    chelate.json("sweep", "study", "--grid", "b=4")
    notes = chelate.cwd / "_sweeps/study/notes.md"
    notes.write_text("mine")
    assert "to round 1" in chelate("sweep", "--rollback", 1).stdout
    assert table(chelate.cwd) == first and not notes.exists()
    chelate.json("sweep", "--rollback", 3)
    assert notes.read_text() == "mine"
    assert "from 1 to 5" in chelate.json("sweep", "--rollback", 9, status=2)["error"]
    assert chelate.json("sweep", "--history")["status"] == "PASS"


def test_an_interrupt_kills_the_points_and_records_no_round(chelate, write, tmp_path):
    waiting_project(write, tmp_path)
    write("chelate.toml", (chelate.cwd / "chelate.toml").read_text() + "\nparameters = {n = 0}")
    command = chelate.start("sweep", "--grid", "n=1,2,3", "--jobs", "1")
    cell = waiting_cell(tmp_path)
    command.send_signal(signal.SIGINT)
    command.communicate()
    assert command.returncode == 130 and has_ended(cell)
    assert not (chelate.cwd / "_sweeps").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--grid", "aa=1,2"], "Did you mean a?"),
        (["--grid", "nowhere.a=1,2"], "no such [[step]]"),
        (["study", "--grid", "split.b=3"], "sets split.b twice"),
        (["--grid", "a"], "PARAMETER=A,B"),
        (["other"], "Name one of: study"),
        (["../up", "--grid", "a=1"], "pattern"),
        (["--jobs", "0"], "jobs"),
        (["--history"], "No such sweep"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_runs(chelate, chain, arguments, complaint):
    runs = chain({"grid": {"b": [1, 2]}})
    assert complaint in json.loads(chelate("sweep", *arguments, "--json").stdout)["error"]
    with pytest.raises(FileNotFoundError):
        runs()
