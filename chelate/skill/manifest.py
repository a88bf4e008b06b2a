"""`manifest.json`: all that the planner knows of a skill without importing its code."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from chelate.gates.gate import Evidence
from chelate.readers.kinds import KINDS

Stage = Literal["workspace", "ingest", "gates", "processors", "meta"]
INPUT_TYPES = KINDS | {"manuscript", "step-notebook", "any"}


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")
    version: str
    stage: Stage
    description: str
    input_types: list[str]
    """Kinds of file, or extensions such as `.xyz`.

    `manuscript` is each main document of the project's own, its parts read through it.
    `document` is every document on its own, those in `material/downloaded/` too.
    `step-notebook` is the notebook of each step.
    """
    output_type: str = "report"
    """For an ingest skill that converts its inputs, `document` or `table`."""
    entrypoint: str = Field(pattern=r"^[\w.]+:\w+$")
    """`module:function`. The module's `Options` class, if it has one, is the options model."""
    dependencies: list[str] = []
    """Python distributions. Their versions are part of the cache key."""
    network: bool = False
    timeout: float = Field(default=120, gt=0)
    """Seconds that it may go without finishing an input or reporting progress."""
    programs: dict[str, str] = {}
    """Programs that it needs on the PATH, each with the command that installs it."""
    r_packages: list[str] = []
    """R packages that it loads. Their versions, and R's, are part of the cache key."""
    scope: Literal["file", "project"] = "file"
    """`file` is called, and cached, once for each input. `project` gets all inputs at once."""
    auto_types: list[str] | None = None
    """The input types that bring it into a plan unasked. All of them, if not given."""
    standalone: list[str] = []
    """Options that give it work without any input."""
    shared: list[str] = []
    """Options that, unless they are set for it, it takes from another skill that lists them."""
    after: list[str] = []
    """Skills of its stage that must finish first."""
    checks: str = "items"
    """The plural of what it counts as checked, such as `reactions`."""
    evidence: Evidence = "EXACT"
    screen: bool = False
    """Runs before anything is dispatched, and does not count as verifying a file."""
    reads_gates: bool = False
    """Is given the run's earlier results."""
    cache: bool = True
    confined: bool = True
    """False if it runs the project's code or changes its files. `check` never runs those."""

    @field_validator("input_types", "auto_types")
    @classmethod
    def _known(cls, types: list[str] | None) -> list[str] | None:
        for name in types or []:
            if name not in INPUT_TYPES and not name.startswith("."):
                known = ", ".join(sorted(INPUT_TYPES))
                raise ValueError(f"{name!r} is neither an extension nor one of {known}")
        return types
