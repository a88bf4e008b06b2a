"""Notebook and bash steps, on real kernels and shells."""

import json
import shutil
import subprocess
import sys

import nbformat
import pytest
from command import gates
from projects import TABLE, bash, config, notebook, ran, rules

from chelate.runner.mirror import LINKED_FROM_BYTES

FIT = {"name": "fit", "notebook": "analysis/fit.ipynb"}


@pytest.fixture
def project(write):
    return write("material/data.csv", TABLE).parent.parent


@pytest.fixture
def run_notebook(chelate, project, write):
    def run(*cells, status=0, **keys):
        write("analysis/fit.ipynb", notebook(*cells))
        write("chelate.toml", config(FIT | keys))
        gate = gates(chelate.json("pipeline", status=status))["step:fit"]
        executed = nbformat.read(project / "process/fit/analysis/fit.ipynb", 4)
        nbformat.validate(executed)
        return gate, executed.cells

    return run


def test_an_existing_notebook_runs_unedited(run_notebook, project, write):
    write("analysis/model.py", "SLOPE = 3\n")
    (project / "analysis/figures").mkdir()
    gate, _ = run_notebook(
        "from model import SLOPE\nrows = open('../material/data.csv').readlines()",
        "open('figures/count.dat', 'w').write(str(SLOPE * len(rows)))",
    )
    assert gate["status"] == "PASS" and gate["findings"] == []
    assert (project / "results/latest/fit/analysis/figures/count.dat").read_text() == "12"
    assert not list((project / "analysis/figures").iterdir())


def test_parameters_follow_the_tagged_cell_and_stay_values(run_notebook):
    values = {"text": 'a"\\\n中 $x', "many": [1, 2.5, True], "table": {"k": "v"}}
    _, cells = run_notebook(
        ("text = many = table = None", "parameters"),
        "print(repr(dict(text=text, many=many, table=table)))",
        parameters=values,
    )
    assert cells[1].metadata.tags == ["injected-parameters"]
    assert cells[2].outputs[0].text == f"{values!r}\n"


def test_a_parameter_that_the_notebook_undoes_is_an_error(run_notebook):
    gate, _ = run_notebook("length = 1", parameters={"length": 2}, status=1)
    assert rules(gate) == ["parameter-overridden"]


@pytest.mark.parametrize(
    ("source", "rule", "said", "line"),
    [
        ("x = 1\n1 / 0", "step-failed", "ZeroDivisionError", 2),
        ("import os; os.kill(os.getpid(), 9)", "crash", "SIGKILL", None),
        ("%nosuchmagic", "step-failed", "nosuchmagic", None),
        ("import sys; sys.exit(3)", "step-failed", "SystemExit: 3", None),
        ("input()", "step-failed", "StdinNotImplementedError", 1),
    ],
)
def test_a_failing_cell_is_named_and_the_notebook_is_kept(run_notebook, source, rule, said, line):
    gate, cells = run_notebook("print('before')", source, "print('after')", status=1)
    (finding,) = gate["findings"]
    assert (finding["rule"], finding["cell"], finding["line"]) == (rule, 2, line)
    assert said in finding["message"]
    assert (cells[0].outputs[0].text, cells[2].outputs) == ("before\n", [])


def test_a_cell_that_ignores_interrupts_is_killed_at_the_timeout(run_notebook):
    stubborn = "import signal, time\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(600)"
    gate, cells = run_notebook(stubborn, "print('after')", timeout=2, status=1)
    assert rules(gate) == ["timeout"] and cells[1].outputs == []


def test_exit_zero_is_a_clean_stop_and_a_failed_command_is_visible(run_notebook):
    gate, cells = run_notebook("!false", "import sys; sys.exit(0)", "1 / 0")
    assert (gate["status"], rules(gate), cells[2].outputs) == ("PASS", ["failed-command"], [])


def test_an_undeclared_input_is_named(run_notebook, chelate, write):
    gate, _ = run_notebook("open('../material/data.csv')", inputs=[], status=1)
    assert (
        gate["findings"][1]["message"]
        == "fit reads material/data.csv, which is not among its inputs"
    )
    write("chelate.toml", config(bash("count", "wc -l < material/data.csv", inputs=[])))
    assert "undeclared-input" in rules(gates(chelate.json("pipeline", status=1))["step:count"])


def test_a_missing_output_is_named_and_an_old_copy_does_not_stand_in(chelate, project, write):
    write("material/out.csv", TABLE)
    write("chelate.toml", config(bash("make", "touch other.csv", outputs=["material/out.csv"])))
    finding = gates(chelate.json("pipeline", status=1))["step:make"]["findings"][0]
    assert finding["message"] == "make did not write material/out.csv"
    assert "other.csv" in finding["hint"]


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        (
            [
                bash("a", ":", inputs=["b.out"], outputs=["a.out"]),
                bash("b", ":", inputs=["a.out"], outputs=["b.out"]),
            ],
            "cycle: a -> b -> a",
        ),
        ([bash("a", ":", inputs=["a.out"], outputs=["a.out"])], "reads its own output a.out"),
        ([bash("a", ":", inputs=["absent.csv"])], "a reads absent.csv, but no such file"),
        (
            [bash("a", ":", outputs=["x.csv"]), bash("b", ":", outputs=["x.csv"])],
            "both write x.csv",
        ),
        ([bash("a", ":"), bash("a", ":")], "the name a is taken"),
        ([bash("a", ":", outputs=["../x"])], "not inside the workspace"),
        ([FIT], "analysis/fit.ipynb does not exist"),
    ],
)
def test_steps_that_cannot_be_ordered_are_a_configuration_error(
    chelate, project, write, steps, said
):
    write("chelate.toml", config(*steps))
    done = chelate("pipeline")
    assert done.returncode == 2 and said in done.stderr and "chelate.toml:" in done.stderr


def test_a_corrupt_notebook_is_fail(chelate, project, write):
    write("analysis/fit.ipynb", "<<<<<<< HEAD\n{}")
    write("chelate.toml", config(FIT))
    assert rules(gates(chelate.json("pipeline", status=1))["step:fit"]) == ["corrupt-input"]


def test_only_what_depends_on_an_edit_reruns(chelate, project, write):
    write("material/other.csv", TABLE)
    steps = [
        bash(
            "second", "cat made/*.csv > second.csv", inputs=["made/*.csv"], outputs=["second.csv"]
        ),
        bash(
            "first",
            "head -3 material/data.csv > made/a.csv",
            inputs=["material/data.csv"],
            outputs=["made/"],
        ),
        bash(
            "apart",
            "cp material/other.csv apart.csv",
            inputs=["material/other.csv"],
            outputs=["apart.csv"],
        ),
    ]
    write("chelate.toml", config(*steps))
    report = chelate.json("pipeline")
    assert [name for name in gates(report) if ":" in name] == [
        "step:first",
        "step:second",
        "step:apart",
    ]
    assert gates(report)["data-profiler"]["data"]["second.csv"]["rows"] == 2
    write("material/data.csv", TABLE + "4,1.5\n")
    assert chelate.json("status")["stale"][2:4] == ["step:first", "step:second"]
    assert {name for name in ran(chelate.json("pipeline")) if ":" in name} == {"step:first"}
    write("material/data.csv", TABLE.replace("2.5", "0.5"))
    assert {name for name in ran(chelate.json("pipeline")) if ":" in name} == {
        "step:first",
        "step:second",
    }


def test_source_files_and_named_variables_are_part_of_the_key(chelate, project, write):
    write("tools/count.sh", "echo $SITE 1")
    write("chelate.toml", config(bash("count", "sh tools/count.sh > n.out", env=["SITE"])))

    def why(site):
        return gates(chelate.json("pipeline", env={"SITE": site}))["step:count"]["provenance"][
            "why"
        ]

    assert [why("a"), why("a"), why("b")] == ["it has not run before", None, "$SITE changed"]
    write("tools/count.sh", "echo $SITE 2")
    assert why("b") == "tools/count.sh changed"
    assert (project / "results/latest/count/n.out").read_text() == "b 2\n"


def test_independent_steps_run_at_once(chelate, project, write):
    meet = "touch {0}/{1}; until [ -e {0}/{2} ]; do sleep 0.01; done"
    steps = [bash(a, meet.format(project, a, b), timeout=60) for a, b in ("ab", "ba")]
    write("chelate.toml", config(*steps))
    assert chelate.json("pipeline")["promoted"]


@pytest.mark.parametrize("command", ["false; true", "false | cat", "sleep 600", "echo 'open"])
def test_no_failure_of_a_command_is_lost(chelate, project, write, command):
    write("chelate.toml", config(bash("a", command, timeout=2), bash("b", ":")))
    report = chelate.json("pipeline", status=1)
    assert (report["terminated_by"], report["skipped"][0]) == ("step:a", "step:b")


def test_gates_see_the_output_and_a_stale_working_copy_gets_a_warning(chelate, project, write):
    write("material/out.csv", "a,b\n1\n1,2,3,4\n")
    write(
        "chelate.toml",
        config(bash("make", "cp material/data.csv material/out.csv", outputs=["material/out.csv"])),
    )
    results = gates(chelate.json("pipeline"))
    assert results["data-profiler"]["data"]["material/out.csv"]["rows"] == 3
    assert rules(results["step:make"]) == ["stale-working-copy"]


def test_a_small_input_is_copied_and_a_large_one_is_linked(chelate, project, write):
    with (project / "material/large.npy").open("wb") as large:
        large.truncate(LINKED_FROM_BYTES)
    write(
        "chelate.toml",
        config(bash("a", "test -L material/large.npy; echo 9,9 >> material/data.csv")),
    )
    assert rules(gates(chelate.json("pipeline"))["step:a"]) == ["changed-input"]
    assert (project / "material/data.csv").read_text() == TABLE
    write("chelate.toml", config(bash("a", "echo >> material/large.npy")))
    assert rules(gates(chelate.json("pipeline", status=1))["step:a"]) == ["changed-input"]


def test_the_projects_own_environment_comes_before_ours(chelate, project, write):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    write(
        "chelate.toml", config(bash("which", "python -c 'import sys; print(sys.prefix)' > p.out"))
    )
    chelate.json("pipeline")
    assert (project / "process/which/p.out").read_text() == f"{project}/.venv\n"
    write("analysis/fit.ipynb", notebook("1"))
    write("chelate.toml", config(FIT))
    done = chelate("pipeline")
    assert done.returncode == 2 and f"--python {project}/.venv/bin/python ipykernel" in done.stderr


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R with IRkernel is not installed")
def test_an_r_notebook_gets_its_parameters(chelate, project, write, tmp_path):
    argv = ["R", "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"]
    write(".jupyter/kernels/ir/kernel.json", json.dumps({"argv": argv, "language": "R"}))
    write(
        "analysis/fit.ipynb", notebook("cat(n * 2, flag, word, file='r.out')", kernel=("ir", "R"))
    )
    write("chelate.toml", config(FIT | {"parameters": {"n": 2, "flag": True, "word": 'a"b'}}))
    chelate.json("pipeline", env={"JUPYTER_PATH": str(project / ".jupyter")})
    assert (project / "process/fit/analysis/r.out").read_text() == '4 TRUE a"b'
