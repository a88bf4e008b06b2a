import json
import os
import signal
import subprocess
import sys

import pytest

MESS = {
    "swing.csv": "t,x\n0,1\n",
    "swing (copy).csv": "t,x\n0,1\n",
    "semifinal.csv": "a\n1\n",
    "semi-final.csv": "a\n2\n",
    "fit_FINAL.csv": "a\n3\n",
    "2101.01234v2.pdf": "%PDF",
    "photo.png": "png",
    "notes.md": "Some notes.",
}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def organize(trial, write, root):
    def organize(*actions, files=None, **options):
        for name, content in (files or {}).items():
            write(name, content)
        return [trial("task-organizer", root=root, action=a, **options) for a in actions][-1]

    return organize


def contents(root):
    files = (file for file in root.rglob("*") if file.is_file())
    named = {file.relative_to(root).as_posix(): file for file in files}
    return {n: f.read_text() for n, f in named.items() if not n.startswith((".chelate", "_broad"))}


def test_the_plan_moves_nothing_and_files_by_kind_and_whole_words(organize, root):
    outcome = organize("plan", files=MESS)
    assert contents(root) == MESS
    assert {path: to["move_to"].removesuffix(path) for path, to in outcome.result.data.items()} == {
        "swing.csv": "material/initial/data/",
        "swing (copy).csv": "material/initial/data/",
        "semifinal.csv": "material/initial/data/",
        "semi-final.csv": "material/initial/data/",
        "fit_FINAL.csv": "material/initial/final/",
        "2101.01234v2.pdf": "material/downloaded/",
        "photo.png": "material/initial/figures/",
        "notes.md": "material/initial/manuscripts/",
    }
    assert [f.path for f in outcome.findings("warning", "duplicate")] == ["swing (copy).csv"]


def test_only_a_plan_that_was_shown_is_applied(organize, root):
    assert organize("apply", files=MESS).findings("unchecked", "new-plan")
    assert organize("apply", files={"late.csv": "x"}).findings("unchecked", "new-plan")
    assert contents(root) == MESS | {"late.csv": "x"}
    assert organize("apply").status == "PASS"
    assert all(path.startswith("material/") for path in contents(root))
    assert "material/initial/data/late.csv" in (root / "_broadcast/FILES.md").read_text()
    assert organize("plan").result.data == {}


def test_undo_and_redo_walk_through_the_history(organize, root):
    organize("plan", "apply", files=MESS)
    once = contents(root)
    organize("plan", "apply", files={"swing.csv": "another"})
    twice = contents(root)
    assert twice == once | {"material/initial/data/swing-2.csv": "another"}
    organize("undo")
    assert organize("undo").findings("unchecked", "not-moved")
    assert contents(root)["swing.csv"] == "another"
    (root / "swing.csv").unlink()
    organize("undo")
    assert contents(root) == MESS
    assert not (root / "material").exists()
    assert organize("undo").findings("unchecked", "no-history")
    organize("redo")
    assert contents(root) == once


def test_files_that_name_each_other_keep_their_layout(organize, root):
    linked = {
        "fit.py": "import tools\nread('raw data.csv'); glob('runs/*')",
        "tools.py": "",
        "raw data.csv": "1",
        "runs/one.dat": "2",
        "paper.tex": "\\input{intro}\\includegraphics{fig}",
        "intro.tex": "Hi",
        "fig.png": "png",
    }
    organize("plan", "apply", files={f"inbox/{n}": c for n, c in linked.items()}, folder="inbox")
    assert contents(root) == {f"material/initial/{n}": c for n, c in linked.items()}


def test_what_the_project_depends_on_stays(organize, root, write):
    files = {
        "chelate.toml": 'inputs = ["raw/**"]\n[[step]]\nbash = "python fit.py"',
        "fit.py": "open('a.csv')",
        "a.csv": "1",
        "raw/b.csv": "2",
        "plot.py": "open('material/initial/c.csv')",
        "README.md": "x",
        ".env": "y",
        "env/pyvenv.cfg": "",
        "env/lib.py": "z",
    }
    write("a.csv", "1").with_name("link.csv").symlink_to("a.csv")
    organize("plan", "apply", files=files)
    assert contents(root) == files | {"link.csv": "1"}


def test_a_file_that_reads_from_outside_the_folder_stays(organize):
    files = {"inbox/fit.py": "open('../shared/a.csv')", "shared/a.csv": "1"}
    data = organize("plan", files=files, folder="inbox").result.data
    assert data == {"inbox/fit.py": {"stays": "it goes with shared/a.csv, which stays"}}


@pytest.mark.parametrize("folder", ["..", "absent", "material"])
def test_a_folder_that_cannot_be_sorted_is_refused(organize, folder):
    assert organize("plan", files={"material/a.csv": "1"}, folder=folder).findings("unchecked")


def test_a_journal_cannot_move_files_out_of_the_workspace(organize, root):
    journal = json.dumps({"done": [{"moves": {"../out.csv": "a.csv"}, "new_folders": []}]})
    outcome = organize("undo", files={"a.csv": "1", ".chelate/organizer/journal.json": journal})
    assert outcome.findings("unchecked", "not-moved")
    assert contents(root) == {"a.csv": "1"}


KILLER = """
import os, sys
from pathlib import Path
from chelate.testing import try_skill

base, action = Path(sys.argv[1]), sys.argv[2]
try_skill("task-organizer", [], base / "out", root=base / "warm")
for root in base.glob("kill-*"):
    if not os.fork():
        left = [int(root.name.split("-")[1])]
        def kill(event, _):
            if event in ("os.link", "os.remove", "os.rename"):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), 9)
        sys.addaudithook(kill)
        try_skill("task-organizer", [], base / "out", {"action": action}, root=root)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.parametrize("killed", ["apply", "undo"])
def test_a_kill_at_any_point_loses_nothing_and_can_go_either_way(trial, tmp_path, killed):
    loose = {"a.csv": "1", "b.png": "2"}
    filed = {"material/initial/data/a.csv": "1", "material/initial/figures/b.png": "2"}
    (tmp_path / "warm").mkdir()
    # The journal is replaced twice and each file is linked and unlinked. Each is a point.
    roots = {tmp_path / f"kill-{n}-{then}": then for n in range(6) for then in ("undo", "redo")}
    for root in roots:
        root.mkdir()
        for name, content in loose.items():
            (root / name).write_text(content)
        for action in ["plan", "apply"] if killed == "undo" else ["plan"]:
            trial("task-organizer", root=root, action=action)
    statuses = subprocess.check_output([sys.executable, "-c", KILLER, tmp_path, killed], text=True)
    assert set(map(int, statuses.split())) == {-signal.SIGKILL}
    for root, then in roots.items():
        assert set(contents(root).values()) == {"1", "2"}
        never_began = killed == "apply" and root.name.startswith("kill-0")
        trial(
            "task-organizer", root=root, action="apply" if never_began and then == "redo" else then
        )
        assert contents(root) == (loose if then == "undo" else filed)


def test_a_drive_without_links_is_sorted_too(organize, root, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    organize("plan", "apply", files={"a.csv": "1"})
    assert contents(root) == {"material/initial/data/a.csv": "1"}
