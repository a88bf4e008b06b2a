"""Runs the commands and programs that the manual shows, as a reader would."""

import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest
import trimesh
import yaml
from command import PROGRAM, Command, eventually, gates
from manual import PAGES, ROOT, blocks, commands, each_page, name_of
from matplotlib.figure import Figure
from projects import SOUND, TABLE, UNBALANCED, add_skill, bash, config, notebook

from chelate.sessions.pool import Pool

# How a command or a program begins, and why it is not run here.
NOT_RUN = {
    "pip install": "It downloads. test_wheel.py installs the package offline.",
    "uv tool install": "The same.",
    "make ": "That is what runs these tests.",
    ".ci/run": "The same.",
    "CHELATE_CORPUS=": "It is a benchmark.",
    "claude mcp add": "It needs that agent, and would change its user's settings.",
    'eval "$(chelate completion zsh)"': "It is not for bash. test_completion.py gives it to zsh.",
    "python -m chelate.deployments.webhook": "It needs a chat server. test_stock_tools.py has one.",
    "import signal\nfrom dask_jobqueue": "It needs a SLURM cluster.",
    "chelate run capstone-labmate": "It needs an instrument's file. The skill's tests build those.",
}
# Examples of an error that is caught.
FAILING = ("chelate run formula-validator", "chelate run quantitative-validator")
SERVING = "The workbench is at"
SLEEP = "".join(
    f"{250 + (9 + s) * d + 7 * s * s % 40 + (d * d + s) * 13 % 11},{d},s{s}\n"
    for s in range(8)
    for d in range(6)
)
# A reader has one of these if the page's commands name it.
FILES = {
    "paper.md": f"{SOUND}\nIt rose, t(28) = 2.20, p = .036.\n",
    "paper_v1.md": SOUND,
    "paper_v2.md": f"{SOUND}\nIt is hot.\n",
    "paper.tex": "The damping is small.\n",
    "sleep.csv": f"Reaction,Days,Subject\n{SLEEP}",
    "trial.csv": "dose,response\nlow,1\nlow,2\nhigh,3\nhigh,5\n",
    "analysis/fit.ipynb": notebook("x = 1"),
    "a.obj": trimesh.creation.box().export(file_type="obj"),
    "b.stl": trimesh.creation.box().apply_translation([3, 0, 0]).export(file_type="stl"),
    "washer.json": '{"type": "cylinder", "radius": 10, "height": 2}',
    "toss.mp4": (ROOT / "examples/pendulum/material/initial/swing.mp4").read_bytes(),
}


@dataclass
class Reader:
    """Someone with the files that a page speaks of."""

    chelate: Command
    write: object
    values: dict = field(default_factory=dict)
    """What they type in the place of the page's placeholders."""
    around: str = "{}"
    """The rest of the program that a Python block is a part of."""

    def has(self, files):
        for name, content in files.items():
            self.write(name, content)

    def typed(self, text):
        for placeholder, value in self.values.items():
            text = text.replace(placeholder, str(value))
        assert ".example" not in text, "that would leave this machine"
        return text


def for_agents(reader):
    reader.values = {"/path/to/project": reader.chelate.cwd}
    reader.around = "{}\nagent.close_session()"


def for_deployment(reader):
    reader.has({"chelate.toml": config(python=sys.executable), "material/paper.md": SOUND})
    access = reader.chelate.json("env")
    reader.values = {
        "chelate-pipeline/study-3fa2c1": reader.chelate.json("deploy")["deployments"]["pipeline"],
        "--watch": "--watch --watch-interval 1",
        "https://prefect.lab.example/api": access["PREFECT_API_URL"],
        "USER:PASSWORD": access["PREFECT_API_AUTH_STRING"],
        "/shared/study": reader.chelate.cwd,
    }


def for_ecosystem(reader):
    reader.has({"paper/main.tex": r"\ce{C + O2 -> CO}", "data/a.csv": TABLE})
    reader.has({"my-study/chelate.toml": "", "my-study/material/paper.md": SOUND})
    reader.around = (
        "import os\nnightly = download = lambda: None\nupload = os.listdir\n{}\nnightly()"
    )


def for_results(reader):
    step = bash("count", "wc -l < material/a.csv > rows.txt", outputs=["rows.txt"])
    reader.has({"chelate.toml": config(step), "material/a.csv": TABLE})
    first = reader.chelate.json("pipeline")["promoted_to"]
    reader.has({"material/a.csv": TABLE + "4,4.5\n"})
    reader.chelate.json("pipeline")
    reader.has({"material/paper.md": UNBALANCED})
    failed = gates(reader.chelate.json("pipeline", status=1))["quantitative-validator"]
    reader.values = {"PATH": first, "BEFORE": first, "[AFTER]": "latest"}
    reader.values["FINGERPRINT"] = failed["findings"][0]["fingerprint"]


def for_sweeps(reader):
    command = """mkdir -p analysis; echo "{\\"loss\\": $rate}" > analysis/fit.json"""
    step = bash("fit", command, parameters={"rate": 1, "solver": ""}, outputs=["analysis/fit.json"])
    reader.has({"chelate.toml": config(step) + blocks(ROOT / "docs/sweeps.md", "toml")[0]})


def for_rounds(reader):
    for_sweeps(reader)
    for rate in (1, 2):
        reader.chelate.json("sweep", "--grid", f"rate={rate}")


def for_injection_scan(reader):
    page = Figure()
    page.text(0.1, 0.5, "A preprint on the burning of hydrogen.")
    page.savefig(reader.write("material/downloaded/preprint.pdf", ""))


GIVEN = {
    "README.md": lambda reader: reader.has({"path/to/paper/paper.md": SOUND}),
    "README.zh.md": lambda reader: reader.has({"path/to/paper/paper.md": SOUND}),
    "docs/agents.md": for_agents,
    "docs/deployment.md": for_deployment,
    "docs/ecosystem.md": for_ecosystem,
    "docs/install.md": lambda reader: reader.has({"data/a.csv": TABLE}),
    "docs/results.md": for_results,
    "docs/skills.md": lambda reader: reader.has({"chelate.toml": ""}),
    "docs/sweeps.md": for_sweeps,
    "skills/injection_scan/SKILL.md": for_injection_scan,
    "skills/multi_dim_manager/SKILL.md": for_rounds,
    "skills/quantitative_validator/SKILL.md": lambda reader: reader.has({"paper.md": UNBALANCED}),
    "skills/task_organizer/SKILL.md": lambda r: r.has({"chelate.toml": "", "inbox/a.csv": TABLE}),
}
# Their Python is the code of a skill, and has a test of its own below.
SKILL_CODE = ("docs/skills.md", "docs/lookups.md")


def to_run(page):
    programs = [] if name_of(page) in SKILL_CODE else blocks(page, "python")
    return [
        [text for text in texts if not text.startswith(tuple(NOT_RUN))]
        for texts in (commands(page), programs)
    ]


@pytest.fixture(scope="module")
def pool():
    with Pool() as pool:
        yield pool


@pytest.fixture
def enter(pool, chelate, tmp_path):
    """Types a command into one terminal, and gives its exit status. A server gets Ctrl-C."""
    chelate("service", "start")  # With this process's own home, since other tests share it.
    env = chelate.env | {
        "PATH": f"{Path(PROGRAM).parent}:{chelate.env['PATH']}",
        "BROWSER": "true",
        "DO_NOT_TRACK": "1",
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "HOME": str(tmp_path),  # `service install` writes there.
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "RUNNER_TEMP": str(tmp_path),
    }

    def enter(command, status=0):
        shown = []
        shell.start(command, shown.append)
        eventually(lambda: not shell.busy or SERVING in "".join(shown), 200)
        if shell.busy:
            address = re.search(r"http://[\d.:]+", "".join(shown))[0]
            assert httpx.get(address, timeout=60).is_success
            shell.send("C-c")
        done = shell.wait(60)
        assert done.exit_code == status and "Traceback" not in done.output, (command, done.output)

    with pool.shell(chelate.cwd, env) as shell:
        yield enter


# test_examples.py runs the commands of the examples' pages.
@each_page([p for p in PAGES if any(to_run(p)) and not name_of(p).startswith("examples/")])
def test_what_a_page_shows_runs(page, chelate, write, enter):
    reader, (lines, programs) = Reader(chelate, write), to_run(page)
    reader.has({name: FILES[name] for name in re.split(r"[\s=]", " ".join(lines)) if name in FILES})
    GIVEN.get(name_of(page), lambda _: None)(reader)
    for line in lines:
        enter(reader.typed(line), status=int(line.startswith(FAILING)))
    if programs:
        enter('eval "$(chelate env)"')  # Or Prefect would start a server for the reader's flow.
    for program in programs:
        enter(shlex.join(["python", "-c", reader.typed(reader.around.format(program))]))


def test_each_reason_not_to_run_something_is_still_needed():
    shown = [text for page in PAGES for text in (*commands(page), *blocks(page, "python"))]
    assert [start for start in NOT_RUN if not any(text.startswith(start) for text in shown)] == []


def test_the_skill_that_is_shown_finds_what_it_should(write, trial):
    (code,) = blocks(ROOT / "docs/skills.md", "python")
    gate = add_skill(write, "shown", input_types=["manuscript"])
    gate.write_text(code)
    found = trial(gate.parent, write("paper.md", "Done.\n\nTODO: say why.\n")).findings("error")
    assert [(finding.rule, finding.line) for finding in found] == [("reminder", 3)]


def test_the_look_up_that_is_shown_runs_offline(write, trial):
    (code,) = blocks(ROOT / "docs/lookups.md", "python")
    report = "result.data[at.path] = [type(a).__name__ for a in answers.values()] + retracted"
    gate = add_skill(write, "looking", code + report, network=True)
    assert trial(gate.parent, write("a.note", "a")).result.data == {"a.note": ["Unknown"]}


def test_the_recipes_commands_pass_a_sound_paper_and_stop_at_an_error(write, enter, tmp_path):
    page = ROOT / "docs/ecosystem.md"
    used, workflow = map(yaml.safe_load, blocks(page, "yaml"))
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (chosen,) = used["repos"][0]["hooks"]
    assert chosen["id"] == hook["id"]
    steps = [step.get("run", "") for step in workflow["jobs"]["gates"]["steps"]]
    (rule,) = re.findall(r'shell: "(.*)"', blocks(page, "snakemake")[0])
    files = {"input": "paper data", "log": tmp_path / "gates.html", "output": tmp_path / "a.json"}
    recipes = [
        shlex.join([*hook["entry"].split(), *chosen["args"]]),
        next(step for step in steps if step.startswith("chelate")),
        rule.replace(":q}", "}").format(**files),
    ]
    write("data/a.csv", TABLE)
    for status, text in enumerate((SOUND, UNBALANCED)):
        write("paper/paper.md", text)
        for recipe in recipes:
            enter(recipe, status)
    assert "unbalanced" in (tmp_path / "chelate.sarif").read_text()
