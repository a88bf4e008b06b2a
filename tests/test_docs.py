"""The manual says what the product does today."""

import re
import runpy
import tomllib

from manual import PAGES, ROOT, blocks, each_page

from chelate.workspace.config import Config


def test_the_reference_tables_are_current():
    current = runpy.run_path(str(ROOT / "docs/generate.py"))["current"]
    assert [page.name for page in PAGES if current(page.read_text()) != page.read_text()] == []


@each_page(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page(PAGES)
def test_the_configurations_shown_are_valid(page):
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        if settings.keys() & {"skill", "step", "claim", "schedule", "sweep"}:
            Config.model_validate(settings)
