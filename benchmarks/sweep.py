"""A notebook sweep beside papermill on the same cores, and the cost of a point as a sweep grows.

Usage: python benchmarks/sweep.py [POINTS] [ROUNDS]
"""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from harness import CHELATE, PEERS, Side, bench, command, compare

CELLS = [
    "import json, math, random",
    "draws = random.Random(seed)\nxs = [draws.gauss(0, 1) for _ in range(2000)]",
    "mean = sum(xs) / len(xs)\nspread = math.sqrt(sum((x - mean) ** 2 for x in xs) / len(xs))",
    "with open(out, 'w') as file:\n    json.dump({'mean': mean, 'spread': spread}, file)",
]
# Papermill as a library starts its own Python once for each core, and not once for each point.
POOLED = """
import multiprocessing, sys, papermill
def point(seed):
    papermill.execute_notebook("model.ipynb", f"out/{seed}.ipynb", progress_bar=False,
                               parameters={"seed": seed, "out": f"out/{seed}.json"})
with multiprocessing.get_context("fork").Pool(int(sys.argv[2])) as pool:
    pool.map(point, range(int(sys.argv[1])), 1)
"""
CORES = os.cpu_count() or 1


def lay_out(root: Path) -> None:
    cells = [nbformat.v4.new_code_cell(text) for text in ("seed = 0\nout = 'fit.json'", *CELLS)]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    root.mkdir()
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), root / "model.ipynb"
    )
    step = '[[step]]\nname = "model"\nnotebook = "model.ipynb"\noutputs = ["fit.json"]\n'
    (root / "chelate.toml").write_text(f'python = "{PEERS / "python"}"\n{step}')


def ours(root: Path, points: int, times: int = 1) -> Side:
    """Nothing is cached, since the workspace is new each time. The service is running."""

    def prepare() -> None:
        shutil.rmtree(root, ignore_errors=True)
        lay_out(root)

    def work() -> list[float]:
        means = []
        for start in range(0, points * times, points):
            grid = f"seed={list(range(start, start + points))}"
            report = json.loads(command(CHELATE, "sweep", "--grid", grid, "--json", cwd=root))
            assert not any(point["cached"] for point in report["points"])
            means += [point["metrics"]["mean"] for point in report["points"]]
        return means

    return Side(work, prepare)


def papermill(root: Path, points: int, *, pooled: bool) -> Side:
    def prepare() -> None:
        shutil.rmtree(root, ignore_errors=True)
        lay_out(root)
        (root / "out").mkdir()

    def point(seed: int) -> None:
        values = ("-p", "seed", seed, "-p", "out", f"out/{seed}.json")
        command(PEERS / "papermill", "model.ipynb", f"out/{seed}.ipynb", *values, cwd=root)

    def work() -> list[float]:
        if pooled:
            command(PEERS / "python", "-c", POOLED, points, CORES, cwd=root)
        else:
            with ThreadPoolExecutor(CORES) as threads:
                list(threads.map(point, range(points)))
        return [json.loads((root / f"out/{n}.json").read_text())["mean"] for n in range(points)]

    return Side(work, prepare)


def main(points: int = 50, rounds: int = 3) -> None:
    with bench() as folder:
        peers = {
            "papermill's command": papermill(folder / "command", points, pooled=False),
            "papermill in a pool": papermill(folder / "pool", points, pooled=True),
        }
        title = f"A sweep of a notebook, {points} points on {CORES} cores"
        compare(title, ours(folder / "ours", points), peers, target=0.25, rounds=rounds)
        compare(
            f"One sweep of {10 * points} points",
            ours(folder / "large", 10 * points),
            {f"ten sweeps of {points}": ours(folder / "small", points, times=10)},
            target=1.1,
            rounds=1,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
