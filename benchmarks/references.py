"""How auditing grows from 500 references to 5,000, in time and in requests.

The services are a local stand-in that answers at once and asks for no pauses, so the times are
Chelate's own. `--sizes 20 200` is a quick trial.
"""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path

from harness import CHELATE, REPOSITORY, bench, command, spread

sys.path.append(str(REPOSITORY / "tests" / "support"))
from stand_in import StandIn, standing_in


def write_paper(folder: Path, size: int, number: int, services: StandIn) -> None:
    """A paper whose references no other `number` shares: 80% Crossref, 10% DataCite, 10% arXiv."""
    entries = []
    for n in range(size):
        title, authors = f"Tidal mixing in lake {n} of survey {number}", ["Ada Quill", "Bo Müller"]
        if n % 10 == 0:
            field, name = "eprint", f"{21 + number}01.{n:05}"
            services.preprint(f"{name}v1", title, authors, 2021)
        else:
            field, name = "doi", f"10.5555/lakes.{number}.{n}"
            (services.dataset if n % 10 == 1 else services.article)(name, title, authors, 2021)
        entries.append(
            f'@article{{k{n},\n author = {{Quill, Ada and M{{\\"u}}ller, Bo}},\n'
            f" title = {{{title}}},\n journal = {{Lakes}},\n year = 2021,\n"
            f" {field} = {{{name}}}\n}}\n"
        )
    folder.mkdir()
    (folder / "refs.bib").write_text("".join(entries))
    text = "\n\n".join(f"Lakes mix [@k{n}]." for n in range(size))
    (folder / "paper.md").write_text(f"---\nbibliography: refs.bib\n---\n\n{text}\n")


def audit(folder: Path, checked: int) -> float:
    start = time.perf_counter()
    printed = command(
        CHELATE, "run", "reference-auditor", "--input", "paper.md", "--json", cwd=folder
    )
    seconds = time.perf_counter() - start
    (gate,) = (g for g in json.loads(printed)["decisions"] if g["skill"] == "reference-auditor")
    if gate["cached"] or gate["coverage"]["checked"] != checked:
        raise SystemExit(f"expected {checked} things checked afresh, but: {gate['reason']}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[500, 5000])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print("| References | Offline | Looked up | Requests | For each |\n|---|---|---|---|---|")
    medians = []
    with bench() as scratch, standing_in() as services:
        for index, size in enumerate(arguments.sizes):
            offline, online = [], []
            for turn in range(arguments.rounds + 1):
                number = 2 * turn + index
                folder = scratch / str(number)
                write_paper(folder, size, number, services)
                services.requests.clear()
                os.environ["CHELATE_OFFLINE"] = "1"
                offline.append(audit(folder, size))
                os.environ["CHELATE_OFFLINE"] = "0"
                online.append(audit(folder, 2 * size))
            requests = len(services.requests)
            times = f"{spread(offline[1:])} | {spread(online[1:])}"
            print(f"| {size} | {times} | {requests} | {requests / size:.3f} |", flush=True)
            medians.append([statistics.median(seconds[1:]) for seconds in (offline, online)])
    growth = " | ".join(f"{large / small:.1f}" for small, large in zip(*medians, strict=True))
    print(f"| Growth | {growth} | | |")


if __name__ == "__main__":
    main()
