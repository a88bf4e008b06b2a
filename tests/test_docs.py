"""The manual says what the product does today."""

import re
import runpy
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from command import PROGRAM
from projects import SOUND

from chelate.cli.main import commands
from chelate.workspace.config import Config

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("skills/*/SKILL.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_reference_tables_are_current():
    current = runpy.run_path(str(ROOT / "docs/generate.py"))["current"]
    assert [page.name for page in PAGES if current(page.read_text()) != page.read_text()] == []


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_the_commands_and_configurations_shown_are_valid(page):
    for block in blocks(page, "sh"):
        for line in re.findall(r"^chelate (.*)", block.replace("\\\n", " "), re.MULTILINE):
            words = shlex.split(line, comments=True)
            end = next((n for n, word in enumerate(words) if word in ("|", ">", ">>", "&&")), None)
            commands().parse(words[:end])
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        if settings.keys() & {"skill", "step", "claim", "schedule", "sweep"}:
            Config.model_validate(settings)


def test_the_readmes_commands_work(chelate, write):
    write("path/to/paper/paper.md", SOUND)
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    script = "\n".join(line for line in lines if not line.startswith("pip"))
    env = chelate.env | {"PATH": f"{Path(PROGRAM).parent}:{chelate.env['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=chelate.cwd, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert (chelate.cwd / "my-study/results/latest").is_dir()
