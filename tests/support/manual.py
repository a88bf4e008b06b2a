"""The pages of the manual, and the code that they show."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_PLACES = ("*.md", "docs/*.md", "examples/*/README.md", "skills/*/SKILL.md")
PAGES = sorted(page for place in _PLACES for page in ROOT.glob(place))


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=name_of)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """Each shell command, in order. In a console block they are the lines after a prompt."""
    lines = "".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ").splitlines()
    printed = "".join(blocks(page, "console")).splitlines()
    shown = (line for line in lines if line.startswith("$ ") or line not in printed)
    return [line.removeprefix("$ ") for line in shown if line.strip()]
