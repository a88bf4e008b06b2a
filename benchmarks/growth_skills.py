"""Each skill alone, on new inputs of a usual size and of ten times that, through each interface.

Usage: growth_skills.py [SKILL]...
"""

import random
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import polars as pl
import trimesh
from harness import bench, settle, spread
from harness_interfaces import Interface, interfaces
from pipeline import lay

# The inputs that were written, and the skill's options.
Work = tuple[list[str], dict[str, Any]]
Writer = Callable[[Path, int, random.Random], Work]
WORDS = (
    "the of and in a to was with for by sample mass rate signal phase noise cell growth light "
    "model field angle error trial group depth layer surface flow heat probe curve peak rose fell "
    "measured varied stayed dried mixed cooled slowly evenly"
).split()


def words(chance: random.Random, number: int) -> str:
    return " ".join(chance.choices(WORDS, k=number)).capitalize()


def paragraph(chance: random.Random) -> str:
    return " ".join(f"{words(chance, chance.randint(8, 24))}." for _ in range(5))


def paper(paragraphs: list[str]) -> str:
    return "\n\n".join(
        text if n % 5 else f"# Part {n // 5}\n\n{text}" for n, text in enumerate(paragraphs)
    )


def saying(remark: Callable[[random.Random], str]) -> Writer:
    """A paper in which each paragraph ends with a remark."""

    def write(root: Path, size: int, chance: random.Random) -> Work:
        paragraphs = [f"{paragraph(chance)} {remark(chance)}" for _ in range(size)]
        lay(root, {"paper.md": paper(paragraphs)})
        return ["paper.md"], {}

    return write


def identity(chance: random.Random) -> str:
    a, b = chance.sample(range(2, 999), 2)
    return f"So $(x + {a})(x + {b}) = x^2 + {a + b}x + {a * b}$ holds."


def reaction(chance: random.Random) -> str:
    n = 2 * chance.randint(1, 400) + 1
    return f"It burns as C{n}H{2 * n + 2} + {(3 * n + 1) // 2} O2 -> {n} CO2 + {n + 1} H2O."


def test(chance: random.Random) -> str:
    return f"It differed, t({chance.randint(20, 900)}) = {chance.uniform(4, 9):.2f}, p < .001."


def measurement(chance: random.Random) -> str:
    name, grams = "".join(chance.choices("bdgklmnpt", k=8)), chance.uniform(1, 99)
    return f"The {name} mass was {grams:.2f} g. As noted, the {name} mass was {grams:.1f} g."


def filler(chance: random.Random) -> str:
    return f"It is worth noting that {words(chance, 8).lower()}."


def drafts(root: Path, size: int, chance: random.Random) -> Work:
    """The second rewords every third paragraph, and has a tenth of them new."""
    first = [f"{paragraph(chance)} {measurement(chance)}" for _ in range(size)]
    second = [text if n % 3 else f"{words(chance, 9)}. {text}" for n, text in enumerate(first)]
    second[::10] = [paragraph(chance) for _ in second[::10]]
    lay(root, {"paper_v1.md": paper(first), "paper_v2.md": paper(second)})
    return ["paper_v1.md", "paper_v2.md"], {}


def library(root: Path, size: int, chance: random.Random) -> Work:
    entries = (
        f"@Article{{work{n}, Author = {{{words(chance, 1)}, A.}}, Title = {{{words(chance, 9)}}},\n"
        f"  Journal = {{{words(chance, 2)}}}, Year = {1950 + n % 70}, Pages = {{1-9}}}}"
        for n in range(size)
    )
    lay(root, {"refs.bib": "\n".join(entries)})
    return ["refs.bib"], {}


def recording(root: Path, size: int, chance: random.Random) -> Work:
    times = np.arange(size) / 200
    noise = np.random.default_rng(chance.getrandbits(32)).normal(0, 0.01, size)
    angle = np.exp(-times / times[-1]) * np.cos(chance.uniform(4, 7) * times) + noise
    columns = {"Time (s) Run #1": times, "Angle (rad) Run #1": angle}
    pl.DataFrame(columns).write_csv(root / "swing.csv", float_precision=4)
    return ["swing.csv"], {}


def cohort(root: Path, size: int, chance: random.Random) -> Work:
    features = np.random.default_rng(chance.getrandbits(32)).normal(size=(size, 21))
    frame = pl.DataFrame(features[:, :20], schema=[f"x{n}" for n in range(20)])
    outcome = pl.Series("outcome", np.where(features[:, -4:].sum(axis=1) > 0, "yes", "no"))
    frame.with_columns(outcome).write_csv(root / "cohort.csv", float_precision=4)
    return ["cohort.csv"], {}


def configured(write: Writer, **options: str) -> Writer:
    return lambda *arguments: (write(*arguments)[0], options)


def mesh(root: Path, size: int, chance: random.Random) -> Work:
    ring = trimesh.creation.torus(chance.uniform(5, 9), 1, size // 100, 50)
    ring.export(root / "ring.obj")
    return ["ring.obj"], {}


def script(root: Path, size: int, chance: random.Random) -> Work:
    functions = (
        f"def step{n}(path):\n    # {words(chance, 8)}.\n"
        f"    table = pd.read_csv(path, nrows={chance.randrange(999)})\n"
        f"    return table['{chance.choice(WORDS)}'].mean()\n"
        for n in range(size // 5)
    )
    lay(root, {"steps.py": "import pandas as pd\n\n" + "\n".join(functions)})
    return ["steps.py"], {}


def notebook(root: Path, size: int, chance: random.Random) -> Work:
    new = nbformat.v4
    cells = [
        new.new_code_cell(f"print({n} + 1)", outputs=[new.new_output("stream", text=f"{n + 1}\n")])
        for n in chance.sample(range(10**6), size)
    ]
    nbformat.write(new.new_notebook(cells=cells), root / "sums.ipynb")
    return ["sums.ipynb"], {}


def inbox(root: Path, size: int, chance: random.Random) -> Work:
    shutil.rmtree(root / "inbox", ignore_errors=True)
    kinds = ("csv", "md", "py", "txt")
    lay(
        root, {f"inbox/{n % 20}/f{n}.{kinds[n % 4]}": f"# {paragraph(chance)}" for n in range(size)}
    )
    return [], {"folder": "inbox"}


SKILLS = {
    "3d-modeler": ("triangles", 50_000, mesh),
    "ai-trace-remover": ("paragraphs", 200, saying(filler)),
    "bibtex-normalizer": ("entries", 1000, library),
    "capstone-labmate": ("samples", 20_000, recording),
    "conflict-detector": ("paragraphs", 200, saying(measurement)),
    "document-evolution-tracker": ("paragraphs", 200, drafts),
    "formula-validator": ("identities", 100, saying(identity)),
    "latex-exporter": ("paragraphs", 200, saying(test)),
    "ml-auditor": ("rows", 2000, configured(cohort, target="outcome")),
    "notebook-replay": ("cells", 50, notebook),
    "quantitative-validator": ("reactions", 200, saying(reaction)),
    "sci-visualizer": ("rows", 20_000, configured(cohort, kind="line", x="x0", y="x1")),
    "security-guard": ("lines", 2000, script),
    "statistics-checker": ("tests", 200, saying(test)),
    "task-organizer": ("files", 500, inbox),
}
seeds = count()


def timed(skill: str, size: int, way: Interface) -> float:
    paths, options = SKILLS[skill][2](way.root, size, random.Random(next(seeds)))
    settle()
    start = time.perf_counter()
    answer = way.run(skill, paths, options)
    seconds = time.perf_counter() - start
    gate = way.report(answer)["decisions"][-1]
    if (gate["skill"], gate["status"], gate["cached"]) != (skill, "PASS", False):
        raise SystemExit(f"{skill} at {size:,}: {gate['status']}, {gate['reason']}")
    return seconds


def main() -> None:
    print("| Skill, and its usual size | CLI / Python / MCP | Ten times that | Growth |")
    print("|---|---|---|---|")
    with bench() as folder:
        for skill in sys.argv[1:] or SKILLS:
            unit, usual, _ = SKILLS[skill]
            with interfaces(folder / skill, "CLI", "Python", "MCP") as ways:
                rounds = [[timed(skill, usual, way) for way in ways.values()] for _ in range(4)]
                large = [timed(skill, 10 * usual, ways["Python"]) for _ in range(3)]
            medians = dict(zip(ways, np.median(rounds[1:], axis=0), strict=True))
            each = " / ".join(f"{1000 * median:,.0f}" for median in medians.values())
            growth = statistics.median(large) / medians["Python"]
            print(
                f"| `{skill}`, {usual:,} {unit} | {each} ms | {spread(large)} | {growth:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
