import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.readers.documents import Passage
from chelate.skill import Place
from chelate.skills.document_evolution_tracker.compare import Paragraph, compare

SKILL = "document-evolution-tracker"
INTRO = "A pendulum keeps time because gravity restores it."
METHOD = "We filmed the bob against a ruled board."
RESULT = "The period was {} s over 20 swings,\nwith a drift of {} mm."
THANKS = "Our school lent the camera."
LIMITS = "Friction at the pivot went unmeasured."


def paper(*paragraphs):
    return "\n\n".join(paragraphs) + "\n"


@pytest.fixture
def git(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")

    def git(*arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True
        )

    git("init")
    return git


def test_paragraphs_numbers_and_terms_are_followed(trial, write):
    old = write("paper_v9.md", paper(THANKS, INTRO, METHOD, RESULT.format(1.98, 3), LIMITS))
    new = paper(INTRO, METHOD, RESULT.format(2.01, -3), "An FFT <b>\\<script> agrees.", THANKS)
    outcome = trial(SKILL, write("paper_v10.md", new), old, terms=["FFT", "ruled board", "quark"])
    data = outcome.result.data["paper_v10.md"]
    (change,) = data["changes"]
    assert [change[kind] for kind in ("added", "removed", "moved", "reworded")] == [1, 1, 1, 1]
    numbers = [(n["old"], n["new"], n["line"]) for n in change["numbers"]]
    assert numbers == [("1.98", "2.01", 5), ("3", "-3", 6)]
    first = {term: use and (use["version"], use["line"]) for term, use in data["terms"].items()}
    assert first == {"FFT": ("paper_v10.md", 8), "ruled board": ("paper_v9.md", 5), "quark": None}
    assert (outcome.status, len(outcome.findings("warning"))) == ("PASS", 2)
    page = (outcome.output / "evolution.html").read_text()
    assert "<del>1.98 </del><ins>2.01 </ins>" in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("周期为1.98秒，共测量20次。", "周期为2.01秒，一共测量20次。", [("1.98", "2.01")]),
        ("Groups had 5 and 7 rats.", "Groups had 7 and 5 rats.", [("5", "7"), ("7", "5")]),
        ("It held, p = .04.", "It held well in 9 runs, p = .04.", [(None, "9")]),
        ("|a|b|\n|-|-|\n|1|2|\n|3|4|", "|a|b|\n|-|-|\n|1|2|\n|8|9|", [("3", "8"), ("4", "9")]),
        ("$$g = 9.8$$", "$$g = 9.81$$", [("9.8", "9.81")]),
        ("It took 2 s\nin all.", "It took **2** s in all.", []),
    ],
)
def test_every_changed_number_is_paired(trial, write, old, new, changed):
    (change,) = trial(SKILL, write("new.md", new), write("old.md", old)).result.data["new.md"][
        "changes"
    ]
    assert [(n["old"], n["new"]) for n in change["numbers"]] == changed


def test_chapters_are_not_versions_unless_named_so(trial, write):
    files = write("chapter1.md", INTRO), write("chapter2.md", METHOD)
    assert len(trial(SKILL, *files).findings("unchecked", "one-version")) == 2
    named = trial(SKILL, *files, versions=["chapter2.md", "chapter1.md"])
    assert named.result.data["chapter1.md"]["versions"] == ["chapter2.md", "chapter1.md"]


def test_history_is_followed_through_a_rename_to_the_working_copy(trial, write, git):
    write("摆 one.md", paper(INTRO, METHOD, RESULT.format(1, 3)))
    git("add", "."), git("commit", "-m", "Start")
    git("mv", "project/摆 one.md", "project/paper.md")
    write("paper.md", paper(INTRO, METHOD, RESULT.format(2, 3)))
    git("commit", "-am", "Refit")
    file = write("paper.md", paper(INTRO, METHOD, RESULT.format(2, 4), "An FFT agrees."))
    data = trial(SKILL, file).result.data["paper.md"]
    assert [label.split()[-1] for label in data["versions"]] == ["Start", "Refit", "copy"]
    assert [[n["new"] for n in c["numbers"]] for c in data["changes"]] == [["2"], ["4"]]
    assert data["terms"]["FFT"]["version"] == "working copy"


def test_included_files_are_read_as_they_were(trial, write, git):
    main = write(
        "main.tex", "\\documentclass{article}\\begin{document}\\input{part}\\end{document}"
    )
    for period in (1, 2):
        write("part.tex", RESULT.format(period, 3))
        git("add", "."), git("commit", "-m", "Fit")
    (finding,) = trial(SKILL, main).findings()
    assert (finding.path, finding.message[:10]) == ("part.tex", "1 became 2")


def test_git_runs_nothing_that_the_repository_configures(trial, write, git, tmp_path):
    write(".gitattributes", "* diff=x filter=x\n")
    for period in (1, 2):
        file = write("paper.md", RESULT.format(period, 3))
        git("add", "."), git("commit", "-m", "Fit")
    program = write("program", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    hooks = "core.fsmonitor core.pager diff.external diff.x.textconv filter.x.smudge gpg.program"
    for key in hooks.split():
        git("config", key, str(program))
    git("config", "log.showSignature", "true")
    assert trial(SKILL, file).checked == 1
    assert not (tmp_path / "ran").exists()


TEXTS = st.lists(st.sampled_from([INTRO, METHOD, THANKS, *(RESULT.format(n, 1) for n in range(3))]))


@given(TEXTS, TEXTS)
def test_every_paragraph_is_accounted_for_once(before, after):
    old, new = (
        [Paragraph(Passage("prose", t, ((0, Place()),))) for t in v] for v in (before, after)
    )
    changes = compare(old, new)
    assert [change.new for change in changes if change.new] == new
    assert sorted(id(change.old) for change in changes if change.old) == sorted(map(id, old))
    for change in (change for change in changes if change.new):
        shown = "".join(text for tag, text in change.pieces if tag != "del")
        assert shown == change.new.passage.text
