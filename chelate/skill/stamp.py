"""The mark on a notebook that says which code, parameters and inputs its saved outputs came from.

A session writes it, and `notebook-replay` reads it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

STAMP = "chelate_outputs_from"
"""Its key in the notebook's metadata."""


def stamp(code: Iterable[str], parameters: Mapping[str, Any], inputs: Mapping[str, str]) -> str:
    """`code` is the code cells' sources, and `inputs` the files' hashes by workspace path."""
    facts = [[source for source in code if source.strip()], parameters, inputs]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
