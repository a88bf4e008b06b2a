import re
import shlex

import pytest
from command import gates
from manual import commands


def plant(root):
    """Makes the change that the example's README describes."""
    readme = (root / "README.md").read_text()
    name, old, new = re.search(r"In `(.+)`, .*\n\n```diff\n-(.+)\n\+(.+)\n", readme).groups()
    text = (root / name).read_text()
    assert old in text
    (root / name).write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "passing", "catcher", "rule"),
    [
        ("kinetics", {"conflict-detector"}, "quantitative-validator", "unbalanced"),
        ("pendulum", {"video-tracker", "conflict-detector"}, "formula-validator", "dimensions"),
        (
            "sleep",
            {"conflict-detector", "bibtex-normalizer"},
            "statistics-checker",
            "inconsistent-p",
        ),
        ("classifier", {"notebook-replay", "conflict-detector"}, "ml-auditor", "target-leak"),
    ],
)
def test_an_example_is_promoted_until_its_error_is_planted(chelate, name, passing, catcher, rule):
    chelate.json("init", "--example", name)
    lines = commands(chelate.cwd / "README.md")
    report, *sweeps = (chelate.json(*shlex.split(line)[1:]) for line in lines)
    passed = {skill for skill, gate in gates(report).items() if gate["status"] == "PASS"}
    assert report["promoted"] and passed >= {*passing, catcher, "latex-exporter"}
    if name == "classifier":
        points = sweeps[0]["points"]
        assert len({tuple(point["metrics"].values()) for point in points}) == 3

    plant(chelate.cwd)
    report = chelate.json("pipeline", "--keep-going", status=1)
    errors = {f["rule"] for f in gates(report)[catcher]["findings"] if f["severity"] == "error"}
    assert errors == {rule} and not report["promoted"]


def test_an_example_overwrites_nothing_and_is_never_half_laid(chelate, write):
    mine = write("analysis/fit.ipynb", "mine")
    assert "exists already" in chelate.json("init", "--example", "pendulum", status=2)["error"]
    assert mine.read_text() == "mine" and not (chelate.cwd / "chelate.toml").exists()


def test_the_help_names_every_example(chelate):
    error = chelate.json("init", "--example", "../skills", status=2)["error"]
    names = error.rpartition(": ")[2].rstrip(".").split(", ")
    assert len(names) == 4 and all(name in chelate("init", "--help").stdout for name in names)
