"""doi.org, which alone can say that a DOI exists at no agency."""

import json
from collections.abc import Sequence
from urllib.parse import quote

from chelate.skill.lookup.client import Client, Service
from chelate.skill.lookup.work import Absent, Elsewhere

DOI_ORG = Service("doi.org", "CHELATE_DOI_URL", "https://doi.org", 0.5)


def agencies(client: Client, dois: Sequence[str]) -> dict[str, Absent | Elsewhere]:
    """Where each DOI is registered. One that doi.org is unsure of is left out."""
    path = "/doiRA/" + ",".join(_in_path(doi) for doi in dois)
    return client.get(DOI_ORG, path, {}, _answers)


def _in_path(doi: str) -> str:
    # Only the first slash stays one, so that a DOI holding `/../` cannot name another path.
    prefix, _, suffix = doi.partition("/")
    return f"{quote(prefix, safe='')}/{quote(suffix, safe='')}"


def _answers(body: bytes) -> dict[str, Absent | Elsewhere]:
    answers: dict[str, Absent | Elsewhere] = {}
    items = json.loads(body)
    if not items:
        raise ValueError("doi.org answers for every DOI")
    for item in items:
        if agency := item.get("RA"):
            answers[item["DOI"].lower()] = Elsewhere(agency)
        elif item["status"] in ("DOI does not exist", "Invalid DOI"):
            answers[item["DOI"].lower()] = Absent(DOI_ORG.name)
    return answers
