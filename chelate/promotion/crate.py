"""A bundle's description as an RO-Crate 1.1."""

import json
from collections.abc import Mapping
from urllib.parse import quote

CRATE = "ro-crate-metadata.json"
_SPECIFICATION = "https://w3id.org/ro/crate/1.1"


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
    context = [f"{_SPECIFICATION}/context", {"sha256": "http://schema.org/sha256"}]
    return json.dumps({"@context": context, "@graph": graph}, ensure_ascii=False)
