"""A bundle's description as an RO-Crate 1.3."""

import json
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

CRATE = "ro-crate-metadata.json"
_SPECIFICATION = "https://w3id.org/ro/crate/1.3"


def describe(project: str, created: str, status: str, files: Mapping[str, str]) -> str:
    parts = {quote(name): (name, sha256) for name, sha256 in sorted(files.items())}
    graph = [
        {
            "@id": CRATE,
            "@type": "CreativeWork",
            "conformsTo": {"@id": _SPECIFICATION},
            "about": {"@id": "./"},
        },
        {
            "@id": "./",
            "@type": "Dataset",
            "name": f"Promoted results of {project}",
            "description": f"The inputs, products and gate results of a run that was {status}.",
            "datePublished": created,
            "license": "The project's own terms apply.",
            "hasPart": [{"@id": part} for part in parts],
        },
        *(
            {"@id": part, "@type": "File", "name": name, "sha256": sha256}
            for part, (name, sha256) in parts.items()
        ),
    ]
    return json.dumps(
        {"@context": f"{_SPECIFICATION}/context", "@graph": graph}, ensure_ascii=False
    )


def described(crate: Path) -> dict[str, str]:
    """The hash that a crate gives for each file. Nothing, if it cannot be read."""
    try:
        graph = json.loads(crate.read_bytes())["@graph"] if crate.is_file() else []
        return {str(part["name"]): str(part["sha256"]) for part in graph if "sha256" in part}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}
