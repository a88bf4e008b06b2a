"""`results/log.jsonl`: every promotion in order, each line holding the hash of the one before."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ValidationError

from chelate.errors import EngineError
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace

NAME = "log.jsonl"


class Promotion(BaseModel):
    format: Literal[1] = 1
    name: str
    manifest_sha256: str
    identity: str
    full: bool
    previous: str | None
    """The SHA-256 of the line before this one, without its line end."""


def lines(workspace: Workspace) -> list[bytes]:
    try:
        return (workspace.results / NAME).read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []


def read(workspace: Workspace) -> list[Promotion]:
    try:
        return [Promotion.model_validate_json(line) for line in lines(workspace) if line]
    except ValidationError:
        raise EngineError(
            f"results/{NAME} is damaged, and `chelate audit` says where. "
            "Restore it, or move results/, process/ and _broadcast/ aside to begin a new log."
        ) from None


def append(
    workspace: Workspace, name: str, manifest_sha256: str, identity: str, full: bool
) -> None:
    earlier = lines(workspace)
    previous = hashlib.sha256(earlier[-1]).hexdigest() if earlier else None
    entry = Promotion(
        name=name, manifest_sha256=manifest_sha256, identity=identity, full=full, previous=previous
    )
    content = b"\n".join([*earlier, entry.model_dump_json().encode(), b""])
    write_atomically(workspace.results / NAME, content, durable=True)
