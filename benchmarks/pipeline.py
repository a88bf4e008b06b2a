"""The pipeline beside Snakemake and DVC, which call the same skill functions directly.

Usage: pipeline.py [gates] [files] [notebook] [cold] [commands]
"""

import json
import random
import shutil
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import nbformat
import yaml
from harness import CHELATE, PEERS, Side, bench, command, compare

GATE = f"{sys.executable} {Path(__file__).with_name('harness_gate.py')}"
OFF = ("latex-exporter", "ai-trace-remover", "bibtex-normalizer", "notebook-replay")
CONFIG = "".join(f"[skill.{name}]\nenabled = false\n" for name in OFF)
PAPER, TABLE, LIBRARY = "material/paper.md", "material/data.csv", "material/refs.bib"
GATES = {
    "injection-scan": [TABLE, PAPER, LIBRARY],
    "security-guard": [TABLE, PAPER, LIBRARY],
    "conflict-detector": [TABLE, PAPER],
    "data-profiler": [TABLE],
    "formula-validator": [PAPER],
    "quantitative-validator": [PAPER],
    "reference-auditor": [PAPER, LIBRARY],
    "statistics-checker": [PAPER],
}
SECTION = """
# Part {n}

Alkanes burn as CH4 + 2 O2 -> CO2 + 2 H2O [@work{n}]. The yield rose with temperature,
t(28) = 2.20, p = .036, and $(x + {n})^2 = x^2 + {twice}x + {square}$ gives its curvature.
The sample mass was 12.5 g. {filler}
"""
FILLER = "The vessel was rinsed, dried and weighed again before the next trial began. " * 12
# Our server stores task runs and artifacts after the answer. No peer should pay for that.
QUIET_SECONDS = 1.5
edits = count()


def table(rows: int) -> str:
    chance = random.Random(next(edits))
    lines = (
        f"{n},{chance.uniform(1, 9):.3f},{chance.uniform(20, 30):.1f},{'abc'[n % 3]}\n"
        for n in range(rows)
    )
    return "trial,mass_g,temperature_c,batch\n" + "".join(lines)


def lay(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


class Contest:
    """One project in three copies. `jobs` gives each result's skill and inputs."""

    def __init__(
        self, folder: Path, files: dict[str, str], jobs: dict[str, list[str]], config: str
    ) -> None:
        self.roots = {name: folder / name for name in ("Chelate", "Snakemake", "DVC")}
        self.jobs = jobs
        for root in self.roots.values():
            lay(root, files)
        lay(self.roots["Chelate"], {"chelate.toml": config})

    def compare(self, title: str, *, force: bool = False, edit: str = "", rounds: int = 7) -> None:
        texts = [table(1000 if edit == TABLE else 20) for _ in range(rounds + 1)]

        def side(name: str, work: Callable[[bool], object]) -> Side:
            turns = iter(texts)

            def prepare() -> None:
                lay(self.roots[name], {edit: next(turns)} if edit else {})
                time.sleep(QUIET_SECONDS)

            return Side(lambda: work(force), prepare)

        peers = {"Snakemake": side("Snakemake", self.snakemake), "DVC": side("DVC", self.dvc)}
        compare(title, side("Chelate", self.chelate), peers, target=0.5, rounds=rounds)

    def chelate(self, force: bool) -> object:
        arguments = ["pipeline", "--json", *(["--force"] * force)]
        report = json.loads(command(CHELATE, *arguments, cwd=self.roots["Chelate"]))
        assert report["promoted"]
        return {
            gate["skill"]: [gate["coverage"]["checked"], len(gate["findings"])]
            for gate in report["decisions"]
        }

    def snakemake(self, force: bool) -> object:
        arguments = ["--cores", 2, "--quiet", "all", *(["--forceall"] * force)]
        command(PEERS / "snakemake", *arguments, cwd=self.roots["Snakemake"])
        return self._answers("Snakemake")

    def dvc(self, force: bool) -> object:
        command(PEERS / "dvc", "repro", "--quiet", *(["--force"] * force), cwd=self.roots["DVC"])
        return self._answers("DVC")

    def set_up_peers(self) -> None:
        targets = {name: f"out/{name}.json" for name in self.jobs}
        lines = {
            n: f"{GATE} {n.partition('@')[0]} {targets[n]} {' '.join(paths)}"
            for n, paths in self.jobs.items()
        }
        rules = [f"rule all:\n    input: {list(targets.values())}\n"]
        rules += [
            f"rule:\n  input: {paths}\n  output: {targets[name]!r}\n  shell: {lines[name]!r}\n"
            for name, paths in self.jobs.items()
        ]
        lay(self.roots["Snakemake"], {"Snakefile": "\n".join(rules)})
        stages = {
            name.replace("@", "-"): {"cmd": lines[name], "deps": paths, "outs": [targets[name]]}
            for name, paths in self.jobs.items()
        }
        lay(self.roots["DVC"], {"dvc.yaml": yaml.safe_dump({"stages": stages})})
        command(PEERS / "dvc", "init", "--no-scm", "--quiet", cwd=self.roots["DVC"])
        command(PEERS / "dvc", "config", "core.check_update", "false", cwd=self.roots["DVC"])

    def _answers(self, peer: str) -> object:
        answers: dict[str, list[int]] = {}
        for name in self.jobs:
            _, *counts = json.loads((self.roots[peer] / f"out/{name}.json").read_text())
            before = answers.get(skill := name.partition("@")[0], [0, 0])
            answers[skill] = [a + b for a, b in zip(before, counts, strict=True)]
        return answers


def eight_gates(folder: Path) -> Contest:
    parts = (SECTION.format(n=n, twice=2 * n, square=n * n, filler=FILLER) for n in range(1, 21))
    entry = "@misc{{work{0}, title={{Study {0}}}, author={{{{Lab {0}}}}}, year=2020}}\n"
    files = {
        PAPER: "---\nbibliography: refs.bib\n---\n" + "".join(parts),
        TABLE: table(1000),
        LIBRARY: "".join(entry.format(n) for n in range(1, 21)),
    }
    return Contest(folder, files, GATES, CONFIG + "[skill.reference-auditor]\nlookups = false\n")


def gates(folder: Path) -> None:
    contest = eight_gates(folder)
    contest.set_up_peers()
    contest.compare("Eight gates, all run", force=True, rounds=5)
    contest.compare("Eight gates, nothing changed")
    contest.compare("Eight gates, the table changed", edit=TABLE, rounds=5)


def files(folder: Path) -> None:
    """A job for each file and gate would cost the peers 6,000 processes, so they get batches."""
    paths = [f"material/{n // 100}/{n}.csv" for n in range(2000)]
    jobs = {
        f"{skill}@{start}": paths[start : start + 100]
        for skill in ("injection-scan", "security-guard", "data-profiler")
        for start in range(0, len(paths), 100)
    }
    contest = Contest(folder, {path: table(20) for path in paths}, jobs, CONFIG)
    contest.set_up_peers()
    contest.compare("2,000 tables, nothing changed", rounds=5)
    contest.compare("2,000 tables, one changed", edit=paths[1234], rounds=5)


def notebook(folder: Path) -> None:
    cells = [nbformat.v4.new_code_cell(f"x = {n} * {n}\nprint(x)") for n in range(100)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    text = nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
    step = '[[step]]\nname = "cells"\nnotebook = "cells.ipynb"\ncache = false\n'
    lay(folder, {"cells.ipynb": text, "chelate.toml": step})

    def side(executed: str, *arguments: object) -> Side:
        def work() -> object:
            command(*arguments, cwd=folder)
            done = json.loads((folder / executed).read_text())
            return [
                "".join(part for o in cell["outputs"] for part in o["text"])
                for cell in done["cells"]
            ]

        return Side(work, lambda: time.sleep(QUIET_SECONDS))

    peers = {
        "nbclient": side("a.ipynb", PEERS / "jupyter-execute", "cells.ipynb", "--output", "a"),
        "papermill": side("b.ipynb", PEERS / "papermill", "cells.ipynb", "b.ipynb"),
    }
    ours = side("process/cells/cells.ipynb", CHELATE, "pipeline")
    compare("A notebook of 100 short cells", ours, peers, target=0.5, rounds=5)


def cold(folder: Path) -> None:
    contest = eight_gates(folder)
    script = "from prefect import flow\n@flow\ndef empty(): pass\nempty()\n"
    lay(folder, {"flow.py": script})
    plain = Side(lambda: command(sys.executable, folder / "flow.py"))
    for title, force in (("nothing changed", False), ("all run", True)):
        ours = Side(lambda f=force: contest.chelate(f), lambda: command(CHELATE, "service", "stop"))
        peers = {"one empty Prefect flow": plain}
        title = f"Service not running: eight gates, {title}"
        compare(title, ours, peers, target=0.5, rounds=3, agree=lambda *_: True)


def commands(folder: Path) -> None:
    contest = eight_gates(folder)
    contest.chelate(False)
    peers = {"`import prefect`": Side(lambda: command(sys.executable, "-c", "import prefect"))}
    for name in ("--help", "list", "status"):
        ours = Side(lambda name=name: command(CHELATE, name, cwd=contest.roots["Chelate"]))
        compare(f"`chelate {name}`", ours, peers, target=0.1, rounds=5, agree=lambda *_: True)


if __name__ == "__main__":
    with bench() as scratch:
        for suite in (gates, files, notebook, cold, commands):
            if suite.__name__ in (sys.argv[1:] or [suite.__name__]):
                suite(scratch / suite.__name__)
                shutil.rmtree(scratch / suite.__name__, ignore_errors=True)
