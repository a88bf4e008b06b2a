"""Rewrites the reference tables in these pages from the code. A test keeps them current."""

import argparse
import json
import re
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from chelate.cli.main import commands
from chelate.plan.catalog import Catalog
from chelate.plan.selection import STAGES
from chelate.skill.manifest import Manifest
from chelate.workspace import config

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header, rows):
    cells = [header, ["---"] * len(header), *rows]
    tidy = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in cells)
    return "".join(f"| {' | '.join(row)} |\n" for row in tidy)


def keys(model: type[BaseModel]):
    rows = []
    for name, field in model.model_fields.items():
        if field.description:
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            shown = f"`{json.dumps(to_jsonable_python(default))}`"
            shown = (
                "required" if field.is_required() else "" if default in (None, [], {}) else shown
            )
            rows.append([f"`{field.alias or name}`", shown, field.description])
    return table(["Key", "Default", "Meaning"], rows)


def skills():
    ordered = sorted(Catalog(), key=lambda skill: STAGES.index(skill.manifest.stage))
    rows = [
        [
            f"[`{s.name}`](../skills/{s.folder.name}/SKILL.md)",
            s.manifest.stage,
            s.manifest.description,
        ]
        for s in ordered
    ]
    return table(["Skill", "Stage", "Does"], rows)


def command_table():
    def usage(parser: argparse.ArgumentParser):
        return f"`{parser.format_usage().removeprefix('usage: ').replace('[-h]', '').strip()}`"

    parsers = commands().parsers.values()
    return table(
        ["Command", "Does"], [[usage(p), p.description.partition("\n")[0]] for p in parsers]
    )


def block(name):
    special = {"skills": skills, "commands": command_table, "Manifest": lambda: keys(Manifest)}
    return special[name]() if name in special else keys(getattr(config, name))


def current(text):
    return _BLOCK.sub(lambda found: found[1] + block(found[2]) + found[3], text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(current(page.read_text()))
