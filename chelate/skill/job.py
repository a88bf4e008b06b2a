"""What a skill's function is given."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from chelate.gates.gate import GateResult
from chelate.readers.source import Files, Input


class SkillOptions(BaseModel):
    """The base of a skill's `Options`. Every field needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


OptionsT = TypeVar("OptionsT", bound=SkillOptions)
T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[OptionsT]):
    inputs: Sequence[Input]
    """One file if the manifest's `scope` is `file`, and none for a `standalone` option."""
    options: OptionsT
    output: Path
    """An empty folder. Every file left in it is an artifact."""
    files: Files
    """Read any other file through `files.locate` or `Input.beside`, so that the cache knows."""
    store: Path
    """A folder that outlives the run, for what a skill has fetched from the network."""
    progress: Callable[[str], None]
    """Says that long work is going on, which holds the breaker off."""
    python: str
    """The project's own interpreter."""
    gates: Sequence[GateResult] = ()
    """The run's earlier results, if the manifest sets `reads_gates`."""
    process: Path | None = None
    """The folder that the `artifacts` of `gates` are relative to."""
    command: Literal["pipeline", "check", "run"] = "run"
    """Only a skill that is not `confined` may let this change its answer."""

    @property
    def input(self) -> Input:
        (only,) = self.inputs
        return only

    def through(self, items: Iterable[T], text: str) -> Iterator[T]:
        """The items, with progress reported at each."""
        for item in items:
            self.progress(text)
            yield item

    @property
    def offline(self) -> bool:
        return os.environ.get("CHELATE_OFFLINE", "0") not in ("", "0")
