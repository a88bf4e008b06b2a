"""`make demo`: promotes a copy of the kinetics example, then plants an error and sees it caught."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOUND = "2 H2O2(aq) -> 2 H2O(l) + O2(g)"
PLANTED = "2 H2O2(aq) -> 2 H2O(l) + 2 O2(g)"


def chelate(story: str, *arguments: str, root: Path, expect: int = 0) -> None:
    print(f"\n{story}\n$ chelate {' '.join(arguments)}\n", flush=True)
    status = subprocess.call([sys.executable, "-m", "chelate", *arguments], cwd=root)
    if status != expect:
        sys.exit(f"That ended with status {status}, where the demo expects {expect}.")


def main() -> None:
    root = Path(tempfile.mkdtemp(prefix="chelate-demo-"), "kinetics")
    shutil.copytree(Path(__file__).with_name("kinetics"), root)
    chelate(
        f"The example is in {root}. The first command starts the service.", "pipeline", root=root
    )
    paper = root / "material/initial/paper.md"
    paper.write_text(paper.read_text().replace(SOUND, PLANTED))
    chelate(f"Now the paper says: {PLANTED}", "pipeline", root=root, expect=1)
    chelate("Both runs are in the Prefect UI.", "ui", "--no-browser", root=root)


if __name__ == "__main__":
    main()
