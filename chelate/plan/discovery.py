"""Finds skills: Chelate's own, installed ones and a workspace's, all as folders."""

import json
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from chelate.errors import UsageError

ENTRY_POINT_GROUP = "chelate.skills"
BUILT_IN = "chelate.skills"


def skill_folders(root: Path | None) -> dict[Path, bool]:
    """Each skill's folder, and whether it is installed and not the workspace's at `root`."""
    places = dict.fromkeys(_installed(), True)
    if root and (root / "skills").resolve() not in places:
        places[root / "skills"] = False
    return {
        manifest.parent: installed
        for place, installed in places.items()
        for manifest in (*place.glob("manifest.json"), *sorted(place.glob("*/manifest.json")))
    }


@cache
def _installed() -> list[Path]:
    """An entry point names a package that is a skill, or that holds skills."""
    packages = [BUILT_IN, *(point.module for point in entry_points(group=ENTRY_POINT_GROUP))]
    specs = filter(None, map(find_spec, packages))
    return [Path(p).resolve() for spec in specs for p in spec.submodule_search_locations or []]


def listing(root: Path | None) -> list[dict[str, Any]]:
    """The manifests as they are written. Loading their model would double `list`'s time."""
    found = []
    for folder in skill_folders(root):
        file = folder / "manifest.json"
        try:
            manifest = json.loads(file.read_bytes())
            shown = {key: str(manifest[key]) for key in ("name", "stage", "description")}
        except (ValueError, KeyError, TypeError) as problem:
            raise UsageError(f"{file} is not a skill's manifest: {problem!r}") from None
        found.append(manifest | shown | {"folder": str(folder)})
    return sorted(found, key=lambda manifest: manifest["name"])
