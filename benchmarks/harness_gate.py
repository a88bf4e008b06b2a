"""One skill's function on some files, with no engine: what a rule of Snakemake or DVC runs.

Usage: harness_gate.py SKILL RESULT.json INPUT...
"""

import json
import sys
from pathlib import Path

from chelate.gates.gate import verdict
from chelate.plan.catalog import Catalog
from chelate.testing.trial import try_skill

name, target, *paths = sys.argv[1:]
skill, files = Catalog()[name], [Path(path).absolute() for path in paths]
options = {"lookups": False} if name == "reference-auditor" else {}
units = [files] if skill.manifest.scope == "project" else [[file] for file in files]
output = Path(target).with_suffix("")
trials = [
    try_skill(skill.folder, unit, output / str(number), options, root=Path.cwd())
    for number, unit in enumerate(units)
]
findings = [finding for trial in trials for finding in trial.findings()]
checked = sum(trial.checked for trial in trials)
Path(target).write_text(json.dumps([verdict(findings, checked, "")[0], checked, len(findings)]))
