"""Measures the manuscript gates: errors planted in real papers, and labelled rows.

CHELATE_CORPUS=... python benchmarks/accuracy.py [--rounds 25] [--seed 1]
"""

import argparse
import json
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from scipy import stats

from chelate.readers.documents import read_document
from chelate.readers.source import Input
from chelate.testing import Trial, try_skill

Row = dict[str, Any]
CORRECT_ROWS = 5
QUANTITIES = ("cell length", "mean depth", "beam radius", "film thickness", "focal length")
CITATION = re.compile(r"^[^%\n]*\\cite[pt]?\{(\w)|\[@(\w)", re.MULTILINE)


@cache
def corpus() -> Path:
    return Path(os.environ.get("CHELATE_CORPUS") or sys.exit("Set CHELATE_CORPUS.")).resolve()


@cache
def rows(name: str) -> list[Row]:
    return [json.loads(line) for line in (corpus() / f"{name}.jsonl").read_text().splitlines()]


def correct(name: str) -> list[Row]:
    return [row for row in rows(name) if row["expected"] == "PASS"]


@dataclass
class Paper:
    """A scratch copy of a real paper."""

    main: Path
    chance: random.Random
    options: Row = field(default_factory=dict)

    def __post_init__(self) -> None:
        document = read_document(Input.of(self.main))
        self.files = [self.main, *(self.main.parent / name for name in document.included)]
        self._openings = []
        for passage in document.of("prose"):
            file = self.main.parent / str(passage.place().path)
            lines, line = file.read_text().split("\n"), passage.place().line or 1
            if line > 2 and not lines[line - 2] and lines[line - 1][:1].isalpha():
                self._openings.append((file, f"\n\n{lines[line - 1]}\n"))

    def insert(self, paragraph: str) -> None:
        """As a paragraph of its own, before one of the paper's."""
        file, opening = self.chance.choice(self._openings)
        file.write_text(file.read_text().replace(opening, f"\n\n{paragraph}{opening}", 1))

    def spoil(self, right: str, wrong: str) -> tuple[str, int]:
        """Returns the place of the error."""
        file = next(file for file in self.files if right in file.read_text())
        text = file.read_text()
        file.write_text(text.replace(right, wrong, 1))
        return file.name, text.count("\n", 0, text.index(right)) + 1

    def another_digit(self, text: str, start: int = 0) -> str:
        at = self.chance.choice([i for i in range(start, len(text)) if text[i].isdigit()])
        digit = self.chance.choice([d for d in "0123456789" if d != text[at]])
        return text[:at] + digit + text[at + 1 :]


Change = tuple[str, str] | None
"""A text in the paper and its wrong form. None if the paper has nothing of the kind."""


def p_value(paper: Paper) -> Change:
    exact = [r for r in correct("statistics/apa_articles") if r["p_comparison"] == "="]
    chosen = paper.chance.sample(exact, CORRECT_ROWS)
    sentences = [f"The test gave {row['text'].strip()}." for row in chosen]
    for sentence in sentences:
        paper.insert(sentence)
    while True:
        wrong = paper.another_digit(sentences[0], sentences[0].rindex("="))
        if not still_consistent(chosen[0], wrong.rpartition("=")[2].strip(" ").rstrip(".")):
            return sentences[0], wrong


def still_consistent(row: Row, p: str) -> bool:
    """A changed digit may be within rounding. This decides it without the gate's own code."""
    printed = re.findall(r"= ?-?[\d,]*\.?(\d*)", row["text"])[-2]
    ends = [abs(row["statistic"]) + side * 0.5 / 10 ** len(printed) for side in (1, -1)]
    df, test = row["df"], row["test"]
    tails = {
        "t": lambda x: 2 * stats.t.sf(x, *df),
        "r": lambda x: 2 * stats.t.sf(x * (df[0] / (1 - x * x)) ** 0.5, *df),
        "z": lambda x: 2 * stats.norm.sf(x),
        "F": lambda x: stats.f.sf(x, *df),
    }
    low, high = map(tails.get(test, lambda x: stats.chi2.sf(x, *df)), ends)
    digits = len(p.partition(".")[2])
    return bool(float(p) and round(low, digits) <= float(p) <= round(high, digits))


def coefficient(paper: Paper) -> Change:
    notation = (
        "mhchem" if paper.main.suffix == ".tex" else paper.chance.choice(["unicode", "ascii"])
    )
    usable = [r["equation"] for r in correct("reactions/textbook") if r["notation"] == notation]
    usable = [equation for equation in usable if re.match(r"(\\ce\{)?\d* ?[A-Z]", equation)]
    equations = paper.chance.sample(usable, CORRECT_ROWS)
    for equation in equations:
        paper.insert(f"The reaction is {equation}")
    raised = re.sub(r"(\d*)(?= ?[A-Z])", lambda n: str(int(n[1] or 1) + 1), equations[0], count=1)
    return f"The reaction is {equations[0]}\n", f"The reaction is {raised}\n"


def law(paper: Paper) -> Change:
    laws = {row["id"]: row for row in rows("formulas/feynman")}
    pairs = [(laws.get(name.removesuffix("-mutant")), row) for name, row in laws.items()]
    pairs = [(right, wrong) for right, wrong in pairs if right and right is not wrong]
    chosen = paper.chance.sample(pairs, CORRECT_ROWS)

    def stated(row: Row) -> str:
        code = r"\verb|{}|" if paper.main.suffix == ".tex" else "`{}`"
        units = (f"{name} is a quantity ({unit})" for name, unit in row["units"].items())
        clause = ", ".join(units).replace("**", "^").replace("*", " ").replace("_", r"\_")
        clause = clause.replace("^2", "²").replace("^3", "³").replace("^4", "⁴")
        return f"We have {code.format(row['equation'])}, where {clause}."

    for right, _ in chosen:
        paper.insert(stated(right))
    return stated(chosen[0][0]), stated(chosen[0][1])


def citation_key(paper: Paper) -> Change:
    texts = [file.read_text() for file in paper.files]
    cited = [(text, found) for text in texts for found in CITATION.finditer(text)]
    if not cited:
        return None
    text, found = paper.chance.choice(cited)
    start, at = text.rfind("\n", 0, found.end()) + 1, found.end()
    end = text.index("\n", at)
    return text[start:end], f"{text[start:at]}{paper.chance.choice('qxz')}{text[at:end]}"


def restated_number(paper: Paper) -> Change:
    restated = ""
    for name in QUANTITIES:
        millimetres = paper.chance.randrange(101, 999)
        restated = f"We measured a {name} of {millimetres / 10} cm."
        paper.insert(f"The {name} was {millimetres} mm.")
        paper.insert(restated)
    return restated, paper.another_digit(restated)


def claimed_number(paper: Paper) -> Change:
    values = {name: paper.chance.uniform(1, 10) for name in QUANTITIES}
    (paper.main.parent / "fit.json").write_text(json.dumps(values))
    paper.options["claims"] = []
    for name, value in values.items():
        sentence = f"It has a {name} of {value:.2f} m."
        paper.insert(sentence)
        claim = {"in": paper.main.name, "text": f"{name} of {{}} m", "value": f"fit.json#{name}"}
        paper.options["claims"].append(claim)
    return sentence, paper.another_digit(sentence)


PLANTS: dict[tuple[str, str], Callable[[Paper], Change]] = {
    ("statistics-checker", "a digit of a p-value"): p_value,
    ("quantitative-validator", "a coefficient"): coefficient,
    ("formula-validator", "an exponent, operator, variable or unit"): law,
    ("reference-auditor", "a letter in a citation key"): citation_key,
    ("conflict-detector", "a digit of a restated number"): restated_number,
    ("conflict-detector", "a digit of a claimed number"): claimed_number,
}


def own_errors(gate: str, name: str, paper: Row, scratch: Path) -> set[str]:
    """The gate's findings on the lines where the untouched paper is known to be wrong."""
    lines = [error["line"] for error in paper.get("true_errors", [])]
    outcome = try_skill(gate, [corpus() / "manuscripts" / name / paper["main"]], scratch / "output")
    return {finding.fingerprint for finding in outcome.findings("error") if finding.line in lines}


def plant_errors(scratch: Path, rounds: int, seed: int) -> None:
    print("| Gate | Planted | Error on its line | Only a warning | False errors | Items checked |")
    print("|---|---|---|---|---|---|")
    papers = json.loads((corpus() / "manuscripts/expected.json").read_text())
    for (gate, kind), plant in PLANTS.items():
        tally: Counter[str] = Counter()
        own = {name: own_errors(gate, name, paper, scratch) for name, paper in papers.items()}
        for name, turn in ((name, turn) for name in papers for turn in range(rounds)):
            shutil.rmtree(scratch / "paper", ignore_errors=True)
            shutil.copytree(
                corpus() / "manuscripts" / name, scratch / "paper", copy_function=shutil.copyfile
            ).chmod(0o755)
            chance = random.Random(f"{seed} {kind} {name} {turn}")
            paper = Paper(scratch / "paper" / papers[name]["main"], chance)
            if (change := plant(paper)) is None:
                continue
            place = paper.spoil(*change)
            outcome = try_skill(gate, [paper.main], scratch / "output", paper.options)
            # A conflict is reported at one of its places, and names the other.
            here = re.compile(rf"\b{re.escape(place[0])}:{place[1]}\b")
            there = [f for f in outcome.findings() if here.search(f"{f.place} {f.message}")]
            false = [f for f in outcome.findings("error") if f not in there]
            false = [finding for finding in false if finding.fingerprint not in own[name]]
            found = any(finding.severity == "error" for finding in there)
            tally["warned"] += not found and any(f.severity == "warning" for f in there)
            tally.update(planted=1, found=found, false=len(false), checked=outcome.checked)
            for note in [*([] if found else [f"missed {change[1]}"]), *false]:
                print(f"{gate}, {name}: {note}", file=sys.stderr)
        recall = share(tally["found"], tally["planted"])
        counts = " | ".join(f"{tally[name]:,}" for name in ("warned", "false", "checked"))
        print(f"| `{gate}` | {kind} | {recall} | {counts} |", flush=True)


def labelled_rows(scratch: Path) -> Iterator[tuple[str, str, Callable[[Row], Trial]]]:
    def in_a_file(gate: str, name: str, text: str, **options: object) -> Trial:
        (scratch / name).write_text(text)
        return try_skill(gate, [scratch / name], scratch / "output", options)

    def test(row: Row) -> Trial:
        return in_a_file("statistics-checker", "row.md", row["text"])

    def mean(row: Row) -> Trial:
        text = "{mean}% of {n} participants" if row["percent"] else "M = {mean}, n = {n}"
        return in_a_file("statistics-checker", "row.md", text.format(**row), items=row["items"])

    def reaction(row: Row) -> Trial:
        return in_a_file("quantitative-validator", "row.txt", row["equation"], strict=True)

    def formula(row: Row) -> Trial:
        options = {"expr": row["equation"], "units": row["units"]}
        return try_skill("formula-validator", [], scratch / "output", options)

    yield "statistics-checker", "statistics/apa_statcheck", test
    yield "statistics-checker", "statistics/apa_articles", test
    yield "statistics-checker", "statistics/grim", mean
    for name in ("textbook", "synthesis", "smiles"):
        yield "quantitative-validator", f"reactions/{name}", reaction
    yield "formula-validator", "formulas/feynman", formula


def compare_labels(scratch: Path) -> None:
    print("\n| Gate | Rows | Agree | False PASS | False FAIL | UNVERIFIED |")
    print("|---|---|---|---|---|---|")
    for gate, name, check in labelled_rows(scratch):
        wrong: Counter[str] = Counter()
        for row in rows(name):
            if (status := check(row).status) != row["expected"]:
                wrong[status] += 1
                print(f"{gate}, {row['id']}: {status}, not {row['expected']}", file=sys.stderr)
        agree = share(len(rows(name)) - wrong.total(), len(rows(name)))
        counts = " | ".join(str(wrong[status]) for status in ("PASS", "FAIL", "UNVERIFIED"))
        print(f"| `{gate}` | `{name}` | {agree} | {counts} |", flush=True)


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25, help="errors of a kind in each paper")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.environ["CHELATE_OFFLINE"] = "1"
    with tempfile.TemporaryDirectory(prefix="chelate-accuracy-") as scratch:
        plant_errors(Path(scratch), arguments.rounds, arguments.seed)
        compare_labels(Path(scratch))


if __name__ == "__main__":
    main()
