"""A workspace to crash, and what must hold afterwards. Tests and the stress script share it."""

import json
import os
from collections import namedtuple
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
from command import eventually
from projects import add_skill, bash, config, notebook

from chelate.promotion.audit import audit_workspace
from chelate.workspace.layout import Workspace

# Each kind of process says who it is, and then lingers while the site has a file `.hold-KIND`.
_LINGER = """
import os, pathlib, time
def linger(kind, folder):
    site = os.environ["CHELATE_SITE"]
    pathlib.Path(folder, f"{os.path.basename(site)}.{kind}").write_text(str(os.getpid()))
    time.sleep(float(os.environ.get("CHELATE_PAUSE", 0)))
    while os.path.exists(f"{site}.hold-{kind}"):
        time.sleep(0.05)
"""
_SKILL = f"""{_LINGER}
linger("skill", job.store)
if "bad" in job.inputs[0].file.read_text():
    result.error("bad", "it says so", at)
"""
_SHELL = """cp material/a.note copy.txt
echo $$ > "$CHELATE_SITE.shell"
while [ -e "$CHELATE_SITE.hold-shell" ]; do sleep 0.05; done"""
_CELLS = (
    f"{_LINGER}\nlinger('kernel', os.path.dirname(os.environ['CHELATE_SITE']))",
    "open('length.json', 'w').write(str(len(open('copy.txt').read())))",
)
_UNFINISHED = {"state": {"type": {"any_": ["RUNNING", "CANCELLING"]}}}


class Site:
    """A bash step feeds a notebook, and the workspace's own skill is its gate."""

    def __init__(self, command, folder, name, **settings):
        self.root = Path(folder, f"site-{name}")
        self.chelate = replace(command, cwd=self.root)
        self.env = {"CHELATE_SITE": str(self.root)}
        self._edits = 0
        add_skill(self.write, "noted", _SKILL)
        self.write("fit.ipynb", notebook(*_CELLS))
        copy = bash("copy", _SHELL, inputs=["material/a.note"], outputs=["copy.txt"])
        fit = {"name": "fit", "notebook": "fit.ipynb", "inputs": "copy.txt"}
        self.write("chelate.toml", config(copy, fit | {"outputs": "length.json"}, **settings))
        self.edit()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def edit(self, sound=True):
        self._edits += 1
        self.write("material/a.note", ("good" if sound else "bad") + "!" * self._edits)

    def start(self, command="pipeline"):
        for kind in ("skill", "kernel", "shell"):
            self._mark(kind).unlink(missing_ok=True)
        return self.chelate.start(command, "--json", env=self.env)

    def beside(self, suffix):
        return self.root.with_suffix(f".{suffix}")

    def pid_of(self, kind):
        """The `skill`, `kernel` or `shell` of the run, once that has started."""
        with suppress(FileNotFoundError, ValueError):
            return int(self._mark(kind).read_text())
        return None

    def promotions(self):
        return sorted(folder.name for folder in self.root.glob("results/promoted_*"))

    def check_results(self, earlier=()):
        """At any moment: only whole promotions, each of a sound input and its own outputs."""
        assert audit_workspace(Workspace(self.root)).problems == []
        assert set(earlier) <= set(self.promotions())
        for bundle in self.root.glob("results/promoted_*"):
            note = (bundle / "_inputs/material/a.note").read_text()
            assert note.startswith("good"), bundle
            assert (bundle / "fit/length.json").read_text() == str(len(note)), bundle

    def check_recovered(self):
        """After the next run: nothing half-done is left, and the newest input is the result."""
        left = [*self.root.glob("results/.*"), *self.root.glob("_broadcast/.*")]
        left += [*self.root.glob(".chelate/sealed/*"), *self.root.glob(".chelate/journal.json")]
        assert left == []
        note = (self.root / "material/a.note").read_text()
        if note.startswith("good"):
            assert (self.root / "results/latest/copy/copy.txt").read_text() == note
        else:
            assert (self.root / "process/LOCKED.json").exists()

    def _mark(self, kind):
        skills = self.chelate.home / "store/noted" / f"{self.root.name}.skill"
        return skills if kind == "skill" else self.beside(kind)


def finish(process):
    """A command's exit status, and its JSON."""
    stdout, stderr = process.communicate(timeout=240)
    assert "Traceback" not in stderr, stderr
    return process.returncode, json.loads(stdout or "{}")


def family(pid):
    worker = psutil.Process(pid)
    return [worker, *worker.children(recursive=True)]


Usage = namedtuple("Usage", "megabytes threads descriptors")


def usage(processes):
    """Memory is the proportional set size, which counts a shared page once."""
    memory = threads = descriptors = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory += process.memory_full_info().pss
            threads += process.num_threads()
            descriptors += process.num_fds()
    return Usage(memory >> 20, threads, descriptors)


def alive(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(lives, processes))


def working_in(sites):
    """Kernels and shells of these sites' steps."""
    mirrors = tuple(f"{site.root}/.chelate/mirrors" for site in sites)
    processes = psutil.process_iter(["cwd"])
    return alive(p for p in processes if (p.info["cwd"] or "").startswith(mirrors))


def check_history(chelate, sites):
    """No run stays Running, and none is Completed without its promotion."""
    with chelate.prefect() as api:

        def read(kind, wanted):
            found = []
            body = {kind: wanted, "limit": 200}
            while page := api.post(f"/{kind}/filter", json=body | {"offset": len(found)}).json():
                found += page
            return found

        def running():
            runs = [*read("flow_runs", _UNFINISHED), *read("task_runs", _UNFINISHED)]
            return [(run["name"], run["state_name"]) for run in runs]

        try:
            eventually(lambda: not running())
        except AssertionError:  # Only now: a late event can show a task as Running for a moment.
            assert running() == []
        names = {"any_": [site.root.name for site in sites]}
        completed = read("flow_runs", {"name": names, "state": {"type": {"any_": ["COMPLETED"]}}})
    files = (file for site in sites for file in site.root.glob("results/pipeline_report_*.json"))
    reports = [json.loads(file.read_bytes()) for file in files]
    promoted = {r["flow_run_id"] for r in reports if os.path.isdir(r["promoted_to"] or "")}
    assert [run["name"] for run in completed if run["id"] not in promoted] == []
