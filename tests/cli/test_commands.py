"""What each command prints, and its exit status."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import PROGRAM, gates
from projects import SOUND, TABLE, UNBALANCED, add_skill, bash, config

from chelate.cli.runs import settings
from chelate.cli.terminal import print_table

EXAMPLES = Path(__file__).parents[2] / "examples"


def snapshot(folder):
    return {file: file.stat().st_mtime_ns for file in [folder, *folder.rglob("*")]}


def test_the_demo_promotes_and_then_catches_its_planted_error(chelate, tmp_path):
    env = chelate.env | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, EXAMPLES / "demo.py"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASS  Promoted to" in done.stdout
    assert "material/initial/paper.md:9: error:" in done.stdout
    assert "The Prefect UI is at http://127.0.0.1:" in done.stdout


def test_a_dry_run_knows_when_everything_is_cached(chelate):
    shutil.copytree(EXAMPLES / "kinetics", chelate.cwd, dirs_exist_ok=True)
    before = chelate.json("pipeline", "--dry-run")["plan"]
    assert not (chelate.cwd / "process").exists()
    report = chelate.json("pipeline")
    after = chelate.json("pipeline", "--dry-run")["plan"]
    assert [(row["skill"], row["cached"]) for row in before] == [(s, False) for s in gates(report)]
    assert [(row["skill"], row["cached"]) for row in after] == [(s, True) for s in gates(report)]


def test_init_never_overwrites(chelate, write):
    assert "chelate.toml" in chelate.json("init")["created"]
    assert "nothing to check" in chelate("pipeline").stderr
    mine = write("chelate.toml", "# mine\n")
    assert chelate.json("init")["created"] == []
    assert mine.read_text() == "# mine\n"


@pytest.mark.parametrize("command", ["--help", "list", "status"])
def test_quick_commands_import_nothing_heavy(chelate, command):
    chelate("init")
    done = chelate(command, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "chelate.cli.main" in imported
    assert not imported & {"prefect", "pydantic", "numpy"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["pipelin"], "invalid choice"),
        (["pipeline", "--mode", "z"], "invalid choice"),
        (["pipeline", "--root", "absent"], "There is no chelate.toml in"),
        (["pipeline", "--mode", "ab"], "invalid choice"),
        (["status", "--root", "~typo/x"], "There is no chelate.toml in"),
        (["check", "~typo/x"], "does not exist"),
        (["pipeline", "--inputs", "absent.csv"], "absent.csv does not exist"),
        (["pipeline", "--inputs", ".."], "outside the workspace"),
        (["pipeline", "--selected", "data-profile"], "Did you mean data-profiler?"),
        (["check", "absent"], "absent does not exist"),
        (["run", "data-profiler", "--set", "sheet"], "KEY=VALUE"),
        (["run", "data-profiler", "--set", "shet=1"], "Did you mean sheet?"),
        (["run", "data-profiler", "--set", "timeout=-1"], "greater than 0"),
        (["init", "chelate.toml"], "a file is in the way"),
    ],
)
def test_a_wrong_command_is_status_2_with_one_json_document(chelate, write, arguments, said):
    write("material/data.csv", TABLE)
    write("chelate.toml", "")
    assert said in chelate.json(*arguments, status=2)["error"]


def test_check_runs_nothing_of_a_folders_and_writes_nothing_there(chelate, write, tmp_path):
    write("material/paper.md", UNBALANCED)
    write("material/data.csv", "a,b\n1,2\n1,2,3\n")
    write("material/a.note", "a")
    add_skill(write, "theirs", f"open('{tmp_path}/ran', 'w')", confined=False)
    write("conftest.py", f"open('{tmp_path}/ran', 'w')")
    folder = write(
        "chelate.toml", config(bash("a", f"touch {tmp_path}/ran"), skill={"test-gate": {}})
    ).parent
    before = snapshot(folder)
    report = chelate.json("check", ".", status=1)
    failed = [name for name, gate in gates(report).items() if gate["status"] == "FAIL"]
    assert failed == ["data-profiler", "quantitative-validator"]
    assert snapshot(folder) == before and not (tmp_path / "ran").exists()


def test_check_follows_no_link_out_of_the_folder(chelate, write, tmp_path):
    (tmp_path / "private.tex").write_text("\\ce{H2 + O2 -> H2O}")
    folder = write(
        "paper/main.tex", "\\input{link}\n\\input{../../private}\n\\ce{C + O2 -> CO2}\n"
    ).parent
    (folder / "link.tex").symlink_to(tmp_path / "private.tex")
    report = chelate.json("check", "paper")
    assert (
        report["status"] == "UNVERIFIED"
        and "link.tex: a link that leads outside" in report["unverified"][0]
    )


def test_run_works_outside_a_workspace_and_names_what_it_did_not_read(chelate, write):
    write("数据 a.CSV", TABLE)
    write("paper.md", SOUND)
    report = chelate.json("run", "data-profiler", "--input", "数据 a.CSV")
    assert report["status"] == "PASS" and report["decisions"][0]["data"]["数据 a.CSV"]["rows"] == 3
    assert all(
        Path(report["process"], name).is_file() for name in report["decisions"][0]["artifacts"]
    )
    report = chelate.json("run", "data-profiler", "--input", "数据 a.CSV", "--input", "paper.md")
    assert report["unverified"] == ["paper.md: data-profiler does not read this kind of file"]
    assert chelate.json("run", "data-profiler")["status"] == "UNVERIFIED"
    assert chelate.json("run", "formula-validator", "--set", "expr=(a+b)^2 = a^2+b^2", status=1)


def test_a_setting_is_toml_or_else_text():
    pairs = ["a=1", "b=true", "c=[1, 2]", "d=y ~ x + (1|g)", "units.T=s", "e=", "f=1 # x", 'g="1"']
    expected = {"a": 1, "b": True, "c": [1, 2], "d": "y ~ x + (1|g)", "units": {"T": "s"}}
    assert settings(pairs) == expected | {"e": "", "f": "1 # x", "g": "1"}


def test_a_tables_columns_line_up_beside_chinese(capsys):
    print_table([("分析", "a"), ("abcde", "b")])
    assert capsys.readouterr().out == "分析   a\nabcde  b\n"


def test_status_says_what_is_stale(chelate, write):
    write("material/data.csv", TABLE)
    write("material/paper.md", SOUND)
    write("chelate.toml", "")
    assert chelate.json("status")["last_run"] is None
    chelate.json("pipeline")
    assert chelate.json("status")["changed"] == {}
    write("material/data.csv", TABLE + "4,4.5\n")
    write("material/new.md", SOUND)
    state = chelate.json("status")
    assert state["changed"] == {"material/data.csv": "changed", "material/new.md": "new"}
    assert "data-profiler" in state["stale"] and "quantitative-validator" not in state["stale"]


def test_doctor_gives_the_command_for_what_is_missing(chelate, write):
    write("chelate.toml", "")
    add_skill(write, "needy", programs={"no-such-program": "apt install it"})
    add_skill(write, "wants-r", r_packages=["nosuchpackage"])
    checks = {check["name"]: check for check in chelate.json("doctor")["checks"]}
    assert not checks["wants-r"]["ok"]
    assert not checks["needy"]["ok"] and "apt install it" in checks["needy"]["detail"]
    assert checks["data-profiler"]["ok"] and checks["workspace"]["ok"]


def test_a_skill_is_found_through_an_entry_point(chelate, write, tmp_path):
    add_skill(write, "theirs")
    site = tmp_path / "site"
    shutil.copytree(tmp_path / "project/skills", site / "lab_skills")
    (site / "lab-1.dist-info").mkdir()
    (site / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (site / "lab-1.dist-info/entry_points.txt").write_text("[chelate.skills]\nlab = lab_skills\n")
    listed = chelate.json("list", env={"PYTHONPATH": str(site)})["skills"]
    assert str(site / "lab_skills/theirs") in [skill["folder"] for skill in listed]


def test_a_terminal_gets_progress_and_colour_but_no_file_controls_it(chelate, write):
    add_skill(write, "noisy", r"result.error('a', 'x\x1b[2Jy', at)")
    write("material/a.note", "a")
    write("chelate.toml", "")
    assert "\x1b" not in chelate("pipeline").stdout
    ours, theirs = pty.openpty()
    env = chelate.env | {"TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([PROGRAM, "pipeline"], cwd=chelate.cwd, env=env, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 1 << 16).decode()
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert "gates: noisy" in shown and "\x1b[1;31mFAIL" in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize(
    "paper", ["joss_starry_process", "latex_sympy", "quarto_to_err_is_human", "rmd_carbonate"]
)
def test_check_raises_only_the_recorded_errors_on_real_papers(chelate, corpus, paper):
    done = chelate("check", corpus / "manuscripts" / paper)
    errors = [line for line in done.stdout.splitlines() if ": error: " in line]
    recorded = {"quarto_to_err_is_human": "t(97.2)", "rmd_carbonate": ".Rmd:56:"}.get(paper)
    assert done.returncode == bool(errors)
    assert [line for line in errors if not (recorded and recorded in line)] == []
    assert bool(errors) == bool(recorded)
