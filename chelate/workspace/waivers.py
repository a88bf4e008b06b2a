"""`waivers.toml`: findings that a person has accepted."""

from typing import Literal

from pydantic import Field

from chelate.workspace.config import Table


class Waiver(Table):
    fingerprint: str
    reason: str = Field(pattern=r"\S")
    skill: str = ""
    rule: str = ""
    path: str = ""
    """This and the other fields are for the reader. Only the fingerprint is matched."""


class Waivers(Table):
    format: Literal[1] = 1
    waiver: list[Waiver] = Field(default_factory=list)
