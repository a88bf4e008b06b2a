"""Verdicts, promotion and lockdown, through the command line."""

import json
import stat
from pathlib import Path

import pytest
from command import gates
from projects import INJECTION, SOUND, TABLE, UNBALANCED, add_skill, bash, config, rules

from chelate.workspace.atomic import remove_tree


@pytest.fixture
def project(write):
    write("material/initial/data.csv", TABLE)
    write("material/initial/paper.md", SOUND)
    return write("chelate.toml", "").parent


def test_a_sound_project_is_promoted_with_its_report_and_index(chelate, project):
    report = chelate.json("pipeline")
    bundle = Path(report["promoted_to"])
    assert (report["status"], report["promoted"], report["blocked"]) == ("PASS", True, None)
    assert (project / "results/latest").resolve() == bundle
    assert (bundle / "_inputs/material/initial/data.csv").read_text() == TABLE
    for gate in report["decisions"]:
        stored = bundle / f"gates/{gate['skill']}_{report['run']}.json"
        assert json.loads(stored.read_text()) == gate
        assert all((Path(report["process"]) / name).is_file() for name in gate["artifacts"])
    assert not any(file.stat().st_mode & stat.S_IWUSR for file in [bundle, *bundle.rglob("*")])
    assert (
        json.loads((project / f"results/pipeline_report_{report['run']}.json").read_text())
        == report
    )
    assert "Promoted to" in (project / "_broadcast/INDEX.md").read_text()
    assert (project / f"_broadcast/pipeline_index_{report['run']}.json").is_file()


def test_a_fail_locks_process_and_the_next_run_archives_it_whole(chelate, project, write):
    good = chelate.json("pipeline")
    write("material/initial/paper.md", UNBALANCED)
    report = chelate.json("pipeline", status=1)
    assert (report["status"], report["terminated_by"]) == ("FAIL", "quantitative-validator")
    assert "latex-exporter" in report["skipped"]
    (finding,) = gates(report)["quantitative-validator"]["findings"]
    assert (finding["path"], finding["line"]) == ("material/initial/paper.md", 3)
    assert (project / "process/LOCKED.json").is_file()
    assert str((project / "results/latest").resolve()) == good["promoted_to"]

    write("process/left-over.txt", "mine")
    write("material/initial/paper.md", f"{SOUND}\nMended.\n")
    bundle = Path(chelate.json("pipeline")["promoted_to"])
    (locked,) = project.glob(".chelate/archive/*/LOCKED.json")
    assert locked.with_name("left-over.txt").read_text() == "mine"
    assert not {"left-over.txt", "LOCKED.json"} & {file.name for file in bundle.iterdir()}


@pytest.mark.parametrize("meddling", ["none", "added", "replaced", "edited", "linked"])
def test_what_a_promoted_run_left_in_process_is_reused_only_as_it_was_made(
    chelate, project, write, meddling
):
    body = "(job.output / 'copy.txt').write_text(job.input.file.read_text())"
    add_skill(write, "copies", body)
    for name in ("kept", "changed", "gone"):
        write(f"material/{name}.note", name)
    chelate.json("pipeline")
    folder = project / "process/copies/material/kept.note"
    inode, copy = folder.stat().st_ino, folder / "copy.txt"
    if meddling == "linked":
        folder.symlink_to(folder.rename(project / "elsewhere"))
        copy = project / "elsewhere/mine.txt"
    elif meddling == "added":
        copy = folder / "mine.txt"
    elif meddling == "replaced":
        copy.unlink()
    if meddling != "none":
        copy.touch()
        copy.chmod(0o644)
        copy.write_text("mine")
    write("material/changed.note", "new")
    (project / "material/gone.note").unlink()
    chelate.json("pipeline")
    chelate.json("pipeline")  # It waits for the last one's tidying.
    made = {
        str(path.relative_to(folder.parent)): path.is_file() and path.read_text()
        for path in folder.parent.rglob("*")
    }
    assert made == {
        "kept.note": False,
        "kept.note/copy.txt": "kept",
        "changed.note": False,
        "changed.note/copy.txt": "new",
    }
    assert (folder.stat().st_ino == inode) == (meddling != "linked")
    kept = [*project.glob(".chelate/archive/*/copies/*/kept.note/*"), *project.glob("elsewhere/m*")]
    assert ("mine" in [file.read_text() for file in kept]) == (meddling != "none")


def test_a_forced_answer_for_one_file_replaces_the_gates_cached_one(chelate, project, write):
    add_skill(write, "moody", "if os.environ.get('MOOD'): result.error('bad', 'it says so', at)")
    write("material/a.note", "a")
    write("material/b.note", "b")
    chelate.json("pipeline")
    forced = ("run", "moody", "--input", "material/a.note", "--force")
    chelate.json(*forced, env={"MOOD": "bad"}, status=1)
    gate = gates(chelate.json("pipeline", status=1))["moody"]
    assert gate["cached"] and [f["path"] for f in gate["findings"]] == ["material/a.note"]


def test_the_users_own_process_folder_is_never_replaced(chelate, project, write):
    mine = write("process/clean.py", "")
    assert "has its own process" in chelate.json("pipeline", status=2)["error"]
    mine.unlink()
    chelate.json("pipeline")
    for name in ("results", ".chelate"):  # A fresh start, with Chelate's own left-overs.
        remove_tree(project / name)
    assert chelate.json("pipeline")["promoted"]


def test_a_second_run_is_unchanged_unless_its_promotion_was_damaged(chelate, project):
    first, second = chelate.json("pipeline"), chelate.json("pipeline")
    assert second["unchanged"] and second["promoted_to"] == first["promoted_to"]
    assert all(gate["cached"] for gate in second["decisions"])
    copy = Path(first["promoted_to"], "_inputs/material/initial/data.csv")
    copy.chmod(0o644)
    copy.write_text("forged")
    third = chelate.json("pipeline")
    assert not third["unchanged"] and third["promoted_to"] != first["promoted_to"]


def test_an_injection_stops_the_run_before_anything_is_dispatched(chelate, project, write):
    write("material/downloaded/other.md", f"A paper.\n\n<!-- {INJECTION} -->\n")
    write("chelate.toml", config(bash("touch", f"touch {project}/ran")))
    report = chelate.json("pipeline", status=1)
    assert list(gates(report)) == ["injection-scan"]
    assert "step:touch" in report["skipped"]
    assert not (project / "ran").exists()


def test_the_intent_and_what_steps_make_are_scanned(chelate, project, write):
    report = chelate.json("pipeline", "--intent", INJECTION, status=1)
    assert (report["terminated_by"], report["intent"]) == ("injection-scan", INJECTION)
    write("chelate.toml", config(bash("fetch", f"echo '{INJECTION[::-1]}' | rev > fetched.md")))
    report = chelate.json("pipeline", status=1)
    assert gates(report)["injection-scan"]["findings"][0]["path"] == "fetched.md"


def test_other_peoples_papers_are_not_gated(chelate, project, write):
    write("material/downloaded/other.md", UNBALANCED)
    assert chelate.json("pipeline")["status"] == "PASS"


@pytest.mark.parametrize(
    ("name", "content"), [("notes.md", "Nothing here can be checked.\n"), ("scan.xyz", "1 2 3")]
)
def test_a_file_that_no_gate_checked_leaves_the_run_unverified(
    chelate, project, write, name, content
):
    write(f"material/{name}", content)
    report = chelate.json("pipeline")
    assert (report["status"], report["promoted"]) == ("UNVERIFIED", True)
    assert [line.partition(":")[0] for line in report["unverified"]] == [f"material/{name}"]
    assert name in (project / "_broadcast/INDEX.md").read_text()
    assert name in chelate("pipeline").stdout


def test_no_pattern_of_the_inputs_is_passed_over_in_silence(chelate, project, write):
    write("Data [raw]/p.md", UNBALANCED)
    write("chelate.toml", config(inputs=["material/**", "Data [raw]/**"]))
    assert chelate.json("pipeline", status=1)["terminated_by"] == "quantitative-validator"
    step = bash("make", "mkdir -p out && cp material/initial/data.csv out/", outputs=["out/"])
    write("chelate.toml", config(step, inputs=["material/**", "out/*.csv", "papre/**"]))
    assert chelate.json("pipeline")["unverified"] == ["papre/** in `inputs`: no file matches it"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (config(bash("a", "true"), python="/bin/false"), "/bin/false"),
        (
            '[[claim]]\nin = "material/initial/paper.md"\ntext = "burns"\nvalue = "a.json#b"',
            "chelate.toml:3: claim.text",
        ),
    ],
)
def test_a_wrong_setting_is_refused_before_the_run_begins(chelate, project, write, text, said):
    write("chelate.toml", text)
    assert said in chelate.json("pipeline", status=2)["error"]
    assert not (project / "process").exists()


def test_a_latex_paper_counts_as_one_manuscript(chelate, write):
    write(
        "main.tex",
        "\\documentclass{article}\n\\begin{document}\n\\input{a}\n\\input{b}\n\\end{document}\n",
    )
    write("a.tex", "Only words.\n")
    write("b.tex", "\\ce{2 H2 + O2 -> 2 H2O}\n")
    report = chelate.json("check", ".")
    assert report["status"] == "PASS"
    assert gates(report)["quantitative-validator"]["coverage"]["checked"] == 1
    write("b.tex", "\n\\ce{H2 + O2 -> H2O}\n")
    assert "b.tex:2: error:" in chelate("check", ".").stdout


@pytest.mark.parametrize(
    ("required", "blocked"), [("unsure", True), ("all", True), ("data-profiler", False)]
)
def test_a_required_gate_must_pass(chelate, project, write, required, blocked):
    add_skill(write, "unsure", "result.unchecked('hard', 'too hard', at)")
    write("material/a.note", "a")
    write("chelate.toml", config(require=[required]))
    report = chelate.json("pipeline", status=int(blocked))
    assert (report["promoted"], report["blocked"]) == (not blocked, "require" if blocked else None)
    assert not (project / "process/LOCKED.json").exists()


def test_a_required_gate_with_nothing_to_check_is_unmet(chelate, project, write):
    write("chelate.toml", config(require=["statistics-checker"]))
    assert chelate.json("pipeline", status=1)["blocked_by"] == ["statistics-checker"]


def test_a_narrowed_run_is_partial_until_every_gate_is_current(chelate, project, write):
    for narrowing in (["--mode", "b"], ["--selected", "data-profiler"]):
        report = chelate.json("pipeline", *narrowing)
        assert (report["promoted"], report["blocked"]) == (False, "partial")
    gated = chelate.json("pipeline", "--mode", "c")
    assert gated["promoted"] and {g["stage"] for g in gated["decisions"]} == {"scan", "gates"}
    assert not (project / "results/latest").exists()
    assert chelate.json("pipeline", "--selected", "data-profiler")["promoted"]
    write("material/initial/paper.md", UNBALANCED)
    chelate.json("pipeline", status=1)
    assert chelate.json("pipeline", "--selected", "data-profiler")["blocked"] == "partial"


def test_inputs_narrow_what_the_bundle_holds(chelate, project, write):
    write("material/initial/paper.md", UNBALANCED)
    bundle = Path(chelate.json("pipeline", "--inputs", "material/initial/data.csv")["promoted_to"])
    assert [file.name for file in bundle.glob("_inputs/material/*/*")] == ["data.csv"]
    assert not (project / "results/latest").exists()


def test_the_first_fail_in_plan_order_ends_the_run_whichever_finishes_first(chelate, write):
    add_skill(write, "a-slow", "time.sleep(1); result.error('bad', 'slow', at)")
    add_skill(write, "b-quick", "result.error('bad', 'quick', at)")
    add_skill(write, "c-fine", "(job.output / 'x').write_text('x')")
    write("material/a.note", "a")
    root = write("chelate.toml", "").parent
    report = chelate.json("pipeline", status=1)
    assert (report["terminated_by"], report["skipped"]) == ("a-slow", ["b-quick", "c-fine"])
    assert not (root / "process/c-fine").exists()
    report = chelate.json("pipeline", "--keep-going", status=1)
    assert [gate["status"] for gate in report["decisions"][-3:]] == ["FAIL", "FAIL", "PASS"]


def test_converted_text_flows_on_and_findings_point_at_the_original(chelate, write):
    body = """
        (job.output / 'text.txt').write_text(job.input.file.read_text()[::-1])
        result.conversions[at.path] = 'text.txt'
    """
    add_skill(write, "reverse", body, stage="ingest", output_type="document")
    write("chelate.toml", "")
    write("material/a.note", f"First page.\f{UNBALANCED}"[::-1])
    (finding,) = gates(chelate.json("pipeline", status=1))["quantitative-validator"]["findings"]
    assert (finding["path"], finding["page"]) == ("material/a.note", 2)
    alone = chelate.json("run", "quantitative-validator", "--input", "material/a.note", status=1)
    assert list(gates(alone)) == ["reverse", "quantitative-validator"]
    write("material/a.note", INJECTION[::-1])
    assert chelate.json("pipeline", status=1)["terminated_by"] == "injection-scan"


def test_meta_and_workspace_skills_enter_only_when_asked(chelate, project, write):
    add_skill(write, "meta", stage="meta")
    add_skill(write, "mover", stage="workspace")
    write("material/a.note", "a")
    assert not {"meta", "mover"} & gates(chelate.json("pipeline")).keys()
    write("chelate.toml", "[skill.meta]\n[skill.mover]\n")
    assert {"meta", "mover"} & gates(chelate.json("pipeline")).keys() == {"meta"}
    assert list(gates(chelate.json("pipeline", "--selected", "meta", "mover")))[-2:] == [
        "mover",
        "meta",
    ]


def test_a_gate_aimed_at_no_file_says_so(chelate, project, write):
    write("chelate.toml", '[skill.data-profiler]\ninputs = ["materail/**"]\n')
    report = chelate.json("pipeline")
    assert report["status"] == "UNVERIFIED"
    assert rules(gates(report)["data-profiler"]) == ["no-input"]


@pytest.mark.parametrize(
    "edit", ["echo 4,1.5 >> {0}", "cp {0} b; echo >> {0}; cat b > {0}", "rm {0}"]
)
def test_an_input_written_during_the_run_is_never_promoted(chelate, project, write, edit):
    command = edit.format(project / "material/initial/data.csv")
    write("chelate.toml", config(bash("meddle", command, inputs=[])))
    report = chelate.json("pipeline", status=1)
    assert not report["promoted"] and not list(project.glob("results/promoted_*"))


def test_secrets_of_the_environment_reach_no_record(chelate, project, write):
    env = {"LAB_API_TOKEN": "k7Qp2-xw91-Lm40"}
    write(
        "chelate.toml", config(bash("talk", "echo $LAB_API_TOKEN; echo $LAB_API_TOKEN >&2; false"))
    )
    done = chelate("pipeline", env=env)
    assert "[hidden]" in done.stdout
    write("chelate.toml", config(bash("talk", "echo $LAB_API_TOKEN")))
    assert chelate.json("pipeline", env=env)["promoted"]
    files = [file for file in project.rglob("*") if file.is_file()]
    assert not [file for file in files if env["LAB_API_TOKEN"].encode() in file.read_bytes()]
    write("chelate.toml", config(bash("leak", "echo $LAB_API_TOKEN > out.bin")))
    report = chelate.json("pipeline", env=env, status=1)
    assert "$LAB_API_TOKEN" in gates(report)["seal"]["reason"]
    write("chelate.toml", "")
    write("material/initial/paper.md", f"With {env['LAB_API_TOKEN']} we found t(28) = 2.20, p = .5")
    chelate.json("pipeline", env=env, status=1)
    page = (project / "process/report.html").read_text()
    assert "we found" in page and env["LAB_API_TOKEN"] not in page


def test_a_promotion_that_cannot_be_renamed_locks_and_fails_the_flow_run(chelate, project, write):
    run = f"$(grep -o '2[0-9T_]*Z' {project}/.chelate/journal.json | head -1)"
    obstacle = f"mkdir -p {project}/results; touch {project}/results/promoted_{run}"
    write("chelate.toml", config(bash("obstruct", obstacle)))
    report = chelate.json("pipeline", status=3)
    assert (report["status"], report["promoted"]) == ("FAIL", False)
    assert (project / "process/LOCKED.json").is_file()
    with chelate.prefect() as api:
        assert api.get(f"/flow_runs/{report['flow_run_id']}").json()["state_type"] == "FAILED"


def test_commands_at_once_on_one_workspace_take_turns(chelate, project, write):
    guarded = f"mkdir {project}/busy; sleep 0.1; rmdir {project}/busy"
    write("chelate.toml", config(bash("alone", guarded, cache=False)))
    commands = [chelate.start("pipeline", "--json") for _ in range(8)]
    reports = [json.loads(command.communicate()[0]) for command in commands]
    assert sorted(report["unchanged"] for report in reports) == [False] + [True] * 7
    assert len({report["run"] for report in reports}) == 8


def test_a_large_unchanged_file_is_stored_once_in_results(chelate, project, write):
    write("material/large.npy", bytes(range(256)) * 8192)
    first = chelate.json("pipeline")["promoted_to"]
    write("material/initial/paper.md", f"{SOUND}\nMore.\n")
    second = chelate.json("pipeline")["promoted_to"]
    name = "_inputs/material/large.npy"
    assert first != second and Path(first, name).samefile(Path(second, name))
    assert not Path(first, name).samefile(project / "material/large.npy")
