"""The workbench in Chromium: a long notebook, and a cell that floods it.

python benchmarks/workbench.py [CELLS] [MB]
"""

import os
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

from harness import REPOSITORY, bench, spread

from chelate.agent import Client

sys.path.insert(0, str(REPOSITORY / "tests/support"))
from browser import chromium, laptop
from command import Command
from page import run, serving
from projects import notebook

SOURCES = (
    "table = pd.DataFrame(np.random.rand(8, 5))\ntable",
    "plt.figure(figsize=(4, 2))\nplt.plot(np.random.rand(50));",
    "for n in range(5):\n    square = n * n\n    print(n, square)",
)
COUNT_FRAMES = """step => {
    const [cells, frames] = [document.querySelector(".cells"), (window.frameTimes = [])];
    const tick = (now) => {
        frames.push(now / 1000);
        cells.scrollTop += step;
        if (frames === window.frameTimes) requestAnimationFrame(tick);
    };
    requestAnimationFrame(tick);
}"""
AT_THE_END = """() => {
    const cells = document.querySelector(".cells");
    return cells.scrollTop + cells.clientHeight >= cells.scrollHeight - 1;
}"""


def frames(page) -> str:
    times = page.evaluate("window.frameTimes")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    return f"{spread(gaps)}; 95th percentile {statistics.quantiles(gaps, n=20)[-1] * 1000:.0f} ms"


def main(cells: int = 300, megabytes: int = 100) -> None:
    with bench() as folder, chromium() as browser, laptop(browser) as page:
        imports = "import matplotlib.pyplot as plt, numpy as np, pandas as pd"
        sources = [imports, *(SOURCES[n % 3] for n in range(cells - 1))]
        (folder / "long.ipynb").write_text(notebook(*sources))
        agent = Client(folder, "bench")
        agent.nb_open("long.ipynb")
        assert agent.nb_run_all(timeout=3600).status == "ok"
        with serving(Command(Path(os.environ["CHELATE_HOME"]), folder)) as address:
            openings = []
            for _ in range(5):
                page.goto("about:blank")
                start = time.perf_counter()
                page.goto(address)
                page.locator(".output img").first.wait_for()
                openings.append(time.perf_counter() - start)
            print(f"| Opening {cells} cells with tables and figures | {spread(openings)} |")
            page.evaluate(COUNT_FRAMES, 40)
            page.wait_for_function(AT_THE_END, polling=500, timeout=0)
            print(f"| A frame, scrolling through them by 40 px a frame | {frames(page)} |")
            agent.nb_new()
            page.get_by_text("Cell 1 of 1", exact=True).wait_for()
            page.evaluate(COUNT_FRAMES, 0)
            flood = f"for _ in range({megabytes * 10_000}): print('x' * 99)"
            run(page, 0, flood).locator(".status.ok").wait_for(timeout=0)
            print(f"| A frame, while a cell prints {megabytes} MB | {frames(page)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
