"""The pipeline beside Snakemake and DVC, which call the same skill functions directly.

Usage: pipeline.py [gates] [files] [steps] [notebook] [cold] [commands]
"""

import json
import random
import shutil
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import tomlkit
import yaml
from harness import CHELATE, PEERS, Side, bench, command, compare, settle
from harness_interfaces import Interface, interfaces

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


class Rule(NamedTuple):
    command: str
    inputs: list[str]
    output: str


class Contest:
    """A project, copied for each side. Its answer is the text of each rule's output."""

    def __init__(
        self,
        folder: Path,
        ours: dict[str, Interface],
        files: dict[str, str],
        rules: dict[str, Rule],
    ) -> None:
        self.roots = {name: folder / name for name in ("Snakemake", "DVC")}
        self.ours = ours
        self.rules = rules
        for root in [*self.roots.values(), *(interface.root for interface in ours.values())]:
            lay(root, files)
        self._set_up_peers()

    def compare(self, title: str, *, force: bool = False, edit: str = "", rounds: int = 7) -> None:
        texts = [table(1000 if edit == TABLE else 20) for _ in range(rounds + 1)]

        def side(root: Path, work: Callable[[bool], object], read: Callable[[Any], object]) -> Side:
            turns = iter(texts)

            def prepare() -> None:
                lay(root, {edit: next(turns)} if edit else {})
                settle()

            return Side(lambda: work(force), prepare, read)

        ours = {
            name: side(
                each.root, each.pipeline, lambda answer, e=each: self._ours(e.report(answer))
            )
            for name, each in self.ours.items()
        }
        peers = {
            name: side(self.roots[name], work, lambda _, name=name: self._theirs(self.roots[name]))
            for name, work in (("Snakemake", self._snakemake), ("DVC", self._dvc))
        }
        compare(title, ours, peers, target=0.5, rounds=rounds)

    def _snakemake(self, force: bool) -> None:
        arguments = ["--cores", 2, "--quiet", "all", *(["--forceall"] * force)]
        command(PEERS / "snakemake", *arguments, cwd=self.roots["Snakemake"])

    def _dvc(self, force: bool) -> None:
        command(PEERS / "dvc", "repro", "--quiet", *(["--force"] * force), cwd=self.roots["DVC"])

    def _set_up_peers(self) -> None:
        rules = [f"rule all:\n    input: {[rule.output for rule in self.rules.values()]}\n"]
        rules += [
            f"rule:\n  input: {rule.inputs}\n  output: {rule.output!r}\n  shell: {rule.command!r}\n"
            for rule in self.rules.values()
        ]
        lay(self.roots["Snakemake"], {"Snakefile": "\n".join(rules)})
        stages = {
            name.replace("@", "-"): {
                "cmd": rule.command,
                "deps": rule.inputs,
                "outs": [rule.output],
            }
            for name, rule in self.rules.items()
        }
        lay(self.roots["DVC"], {"dvc.yaml": yaml.safe_dump({"stages": stages})})
        command(PEERS / "dvc", "init", "--no-scm", "--quiet", cwd=self.roots["DVC"])
        command(PEERS / "dvc", "config", "core.check_update", "false", cwd=self.roots["DVC"])

    def _ours(self, report: Any) -> object:
        assert report["promoted"]
        process = Path(report["process"])
        return [(process / name / rule.output).read_text() for name, rule in self.rules.items()]

    def _theirs(self, root: Path) -> object:
        return [(root / rule.output).read_text() for rule in self.rules.values()]


class GateContest(Contest):
    """Its answer is how many items each gate checked, and how many findings it gave."""

    def _ours(self, report: Any) -> object:
        assert report["promoted"]
        return {
            gate["skill"]: [gate["coverage"]["checked"], len(gate["findings"])]
            for gate in report["decisions"]
        }

    def _theirs(self, root: Path) -> object:
        answers: dict[str, list[int]] = {}
        for name, rule in self.rules.items():
            _, *counts = json.loads((root / rule.output).read_text())
            before = answers.get(skill := name.partition("@")[0], [0, 0])
            answers[skill] = [a + b for a, b in zip(before, counts, strict=True)]
        return answers


def gate_rules(jobs: dict[str, list[str]]) -> dict[str, Rule]:
    """`jobs` gives the inputs of each skill, or of each `skill@batch`."""
    return {
        name: Rule(f"{GATE} {name.partition('@')[0]} {target} {' '.join(paths)}", paths, target)
        for name, paths in jobs.items()
        for target in [f"out/{name}.json"]
    }


def gates_project(sections: int) -> dict[str, str]:
    numbers = range(1, sections + 1)
    parts = (SECTION.format(n=n, twice=2 * n, square=n * n, filler=FILLER) for n in numbers)
    entry = "@misc{{work{0}, title={{Study {0}}}, author={{{{Lab {0}}}}}, year=2020}}\n"
    return {
        "chelate.toml": CONFIG + "[skill.reference-auditor]\nlookups = false\n",
        PAPER: "---\nbibliography: refs.bib\n---\n" + "".join(parts),
        TABLE: table(1000),
        LIBRARY: "".join(entry.format(n) for n in numbers),
    }


def cells_project(count: int) -> dict[str, str]:
    cells = [nbformat.v4.new_code_cell(f"x = {n} * {n}\nprint(x)") for n in range(count)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    text = nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}))
    step = '[[step]]\nname = "cells"\nnotebook = "cells.ipynb"\ncache = false\n'
    return {"cells.ipynb": text, "chelate.toml": step}


def gates(folder: Path) -> None:
    with interfaces(folder) as ours:
        contest = GateContest(folder, ours, gates_project(20), gate_rules(GATES))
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
    project = {path: table(20) for path in paths} | {"chelate.toml": CONFIG}
    with interfaces(folder) as ours:
        contest = GateContest(folder, ours, project, gate_rules(jobs))
        contest.compare("2,000 tables, nothing changed", rounds=5)
        contest.compare("2,000 tables, one changed", edit=paths[1234], rounds=5)


def steps_project(count: int) -> tuple[dict[str, str], dict[str, Rule]]:
    """Each step reads the output of an earlier one, so that they form a tree."""
    sources = [TABLE, *(f"s{n // 2}.out" for n in range(count - 1))]
    rules = {
        f"s{n}": Rule(f"tail -n +2 {source} > s{n}.out", [source], f"s{n}.out")
        for n, source in enumerate(sources)
    }
    steps = [
        {"name": name, "bash": rule.command, "inputs": rule.inputs, "outputs": [rule.output]}
        for name, rule in rules.items()
    ]
    return {TABLE: table(100), "chelate.toml": tomlkit.dumps({"step": steps})}, rules


def steps(folder: Path) -> None:
    with interfaces(folder) as ours:
        contest = Contest(folder, ours, *steps_project(20))
        contest.compare("20 shell steps, all run", force=True, rounds=5)
        contest.compare("20 shell steps, nothing changed", rounds=5)


def notebook(folder: Path) -> None:
    project = cells_project(100)
    lay(folder, project)

    def side(executed: Path, work: Callable[[], object]) -> Side:
        def read(_: object) -> object:
            cells = json.loads(executed.read_text())["cells"]
            return ["".join(part for o in cell["outputs"] for part in o["text"]) for cell in cells]

        return Side(work, settle, read)

    run = partial(command, cwd=folder)
    nbclient = partial(run, PEERS / "jupyter-execute", "cells.ipynb", "--output", "a")
    papermill = partial(run, PEERS / "papermill", "cells.ipynb", "b.ipynb")
    peers = {
        "nbclient": side(folder / "a.ipynb", nbclient),
        "papermill": side(folder / "b.ipynb", papermill),
    }
    with interfaces(folder) as ways:
        ours = {}
        for name, each in ways.items():
            lay(each.root, project)
            ours[name] = side(
                each.root / "process/cells/cells.ipynb", partial(each.pipeline, False)
            )
        compare("A notebook of 100 short cells", ours, peers, target=0.5, rounds=5)


def cold(folder: Path) -> None:
    lay(folder / "project", gates_project(20))
    lay(folder, {"flow.py": "from prefect import flow\n@flow\ndef empty(): pass\nempty()\n"})
    peers = {"one empty Prefect flow": Side(lambda: command(sys.executable, folder / "flow.py"))}
    for title, options in (("nothing changed", []), ("all run", ["--force"])):
        work = partial(command, CHELATE, "pipeline", *options, cwd=folder / "project")
        ours = Side(work, lambda: command(CHELATE, "service", "stop"))
        title = f"Service not running: eight gates, {title}"
        compare(title, ours, peers, target=0.5, rounds=5, agree=lambda *_: True)


def commands(folder: Path) -> None:
    lay(folder, gates_project(20))
    command(CHELATE, "pipeline", cwd=folder)
    peers = {"`import prefect`": Side(lambda: command(sys.executable, "-c", "import prefect"))}
    for name in ("--help", "list", "status"):
        ours = Side(partial(command, CHELATE, name, cwd=folder))
        compare(f"`chelate {name}`", ours, peers, target=0.1, rounds=5, agree=lambda *_: True)


if __name__ == "__main__":
    with bench() as scratch:
        for suite in (gates, files, steps, notebook, cold, commands):
            if suite.__name__ in (sys.argv[1:] or [suite.__name__]):
                suite(scratch / suite.__name__)
                shutil.rmtree(scratch / suite.__name__, ignore_errors=True)
