"""The last run, and what has changed since. `chelate status` calls this, so it stays light."""

import json
import os
import tomllib
from contextlib import suppress
from typing import Any

from chelate.workspace.hashes import Hashes
from chelate.workspace.layout import CONFIG, DEFAULT_INPUTS, WAIVERS, Workspace
from chelate.workspace.patterns import find

_SHOWN = (
    "run",
    "status",
    "finished",
    "outcome",
    "promoted",
    "promoted_to",
    "blocked",
    "unverified",
)


def survey(workspace: Workspace) -> dict[str, Any]:
    file = workspace.last_report()
    report = json.loads(file.read_bytes()) if file else None
    changed = _changed(workspace, report) if report else {}
    latest = workspace.results / "latest"
    return {
        "root": str(workspace.root),
        "last_run": {key: report[key] for key in _SHOWN} | {"report": str(file)}
        if report
        else None,
        "latest": str(latest.resolve()) if latest.exists() else None,
        "locked": (workspace.process / "LOCKED.json").exists(),
        "held": workspace.held.exists(),
        "unfinished": workspace.journal.exists(),
        "changed": changed,
        "stale": _stale(report, changed) if report else [],
    }


def _changed(workspace: Workspace, report: dict[str, Any]) -> dict[str, str]:
    hashes = Hashes(workspace.state / "cache" / "hashes")
    before = {file["path"]: file["sha256"] for file in [*report["inputs"], *report["settings"]]}
    changed = {}
    for path, sha256 in before.items():
        file = f"{workspace.root}/{path}"
        if not os.path.isfile(file):
            changed[path] = "removed"
        elif hashes.see(file).sha256 != sha256:
            changed[path] = "changed"
    # A run reads the configuration properly, and says what is wrong with it.
    with suppress(ValueError, TypeError, AttributeError):
        config = tomllib.loads(workspace.config.read_text(encoding="utf-8-sig", errors="replace"))
        outputs = [o for step in config.get("step", []) for o in _listed(step.get("outputs", []))]
        unwanted = [*_listed(config.get("exclude", [])), *outputs]
        present = find(workspace.root, _listed(config.get("inputs", DEFAULT_INPUTS)), unwanted)
        present += [name for name in (CONFIG, WAIVERS) if (workspace.root / name).exists()]
        changed |= {path: "new" for path in present if path not in before}
    return dict(sorted(changed.items()))


def _stale(report: dict[str, Any], changed: dict[str, str]) -> list[str]:
    """The gates and steps that read a changed file, or the output of a stale step."""
    touched, stale = set(changed), []
    for gate in [*report["decisions"], *report["reused"]]:
        if any(file["path"] in touched for file in gate["inputs"]):
            stale.append(gate["skill"])
            touched.update(gate["provenance"].get("outputs", ()))
    return stale


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)
