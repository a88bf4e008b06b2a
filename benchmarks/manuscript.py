"""Times `chelate check` on a 16-file LaTeX paper, beside what any checker must do first.

CHELATE_CORPUS=... python benchmarks/manuscript.py [--rounds 7]
"""

import argparse
import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pypandoc
from harness import CHELATE, Side, bench, command, compare, settle

PAPER = "latex_sympy"
GATES = {"formula-validator", "quantitative-validator", "statistics-checker", "reference-auditor"}


def check(paper: Path) -> bool:
    """Whether every gate really ran, and found no error."""
    report = json.loads(command(CHELATE, "check", paper, "--force", "--json"))
    ran = {decision["skill"] for decision in report["decisions"] if not decision["cached"]}
    return ran >= GATES


def read_and_import(main: Path) -> bool:
    tree = command(pypandoc.get_pandoc_path(), main.name, "--to=json", cwd=main.parent)
    command(sys.executable, "-c", "import sympy")
    command(sys.executable, "-c", "import rdkit.Chem")
    return bool(json.loads(tree)["blocks"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    papers = Path(
        os.environ.get("CHELATE_CORPUS") or sys.exit("Set CHELATE_CORPUS."), "manuscripts"
    )
    name = json.loads((papers / "expected.json").read_text())[PAPER]["main"]
    with bench() as scratch:
        paper = shutil.copytree(papers / PAPER, scratch / "paper", copy_function=shutil.copyfile)
        paper.chmod(0o755)
        peer = partial(read_and_import, paper / name)
        compare(
            "Check a 16-file LaTeX paper",
            Side(lambda: check(paper), settle),
            {"pandoc, then importing SymPy and RDKit": Side(peer, settle)},
            target=1.0,
            rounds=rounds,
        )


if __name__ == "__main__":
    main()
