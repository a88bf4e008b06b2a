"""`chelate.toml`."""

import posixpath
import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from chelate.workspace.layout import DEFAULT_INPUTS
from chelate.workspace.sweep import Sweep, SweepName


def _workspace_path(path: str) -> str:
    tidy = posixpath.normpath(path.replace("\\", "/"))
    if not path or "\0" in path or tidy.startswith(("/", "~/")) or tidy.split("/")[0] == "..":
        raise ValueError(
            f"{path!r} is not inside the workspace. Give a path relative to chelate.toml; "
            "for data kept elsewhere, put a symbolic link in the workspace"
        )
    return f"{tidy}/" if path.endswith(("/", "\\")) else tidy


def _step_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.-]{0,79}", name):
        raise ValueError("begin with a letter or digit, and use only those, `-`, `_` and `.`")
    return name


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _duration(value: object) -> object:
    if isinstance(value, str) and (found := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd])", value)):
        return float(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]]
    return value


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as 'Asia/Shanghai'") from None
    return name


def _pool_name(name: str) -> str:
    if re.search(r"(?i)[/%&><]|^prefect|^\W*$", name):
        raise ValueError("a name cannot be blank, hold any of / % & > <, or begin with `prefect`")
    return name


WorkspacePath = Annotated[str, AfterValidator(_workspace_path)]
_ONE_OR_MORE = BeforeValidator(_listed, json_schema_input_type=str | list[str])
Patterns = Annotated[list[WorkspacePath], _ONE_OR_MORE]
Names = Annotated[list[str], _ONE_OR_MORE]
_DURATION = BeforeValidator(_duration, json_schema_input_type=float | str)
_PERIOD = Field(ge=timedelta(seconds=1), le=timedelta(days=3660))


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Step(Table):
    name: Annotated[str, AfterValidator(_step_name)]
    """Its outputs are stored under `process/<name>/`."""
    notebook: WorkspacePath | None = None
    """A notebook to run, in its own folder."""
    bash: str | None = None
    """Commands to run at the workspace's root, under `set -eo pipefail`."""
    parameters: dict[str, Any] = {}
    """Set after the notebook's cell tagged `parameters`, or as variables for bash."""
    inputs: Patterns | None = None
    """What it reads, other steps' outputs included. Without it, all of the workspace's inputs."""
    outputs: Patterns = []
    """Files, folders or patterns that it writes. Without it, every file that it creates."""
    kernel: str | None = None
    """The name of a Jupyter kernel, in place of the workspace's `python`."""
    cache: bool = True
    """Set it to false if the step reads something outside, such as a URL or a database."""
    env: Names = []
    """Variables whose values are part of its cache key."""
    timeout: float | None = Field(default=None, gt=0, le=1e7)
    """Seconds for the whole step."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.notebook is None) == (self.bash is None):
            raise ValueError(f"{self.name} needs either `notebook` or `bash`, and not both")
        if wrong := [name for name in self.parameters if not name.isidentifier()]:
            raise ValueError(f"the parameter {wrong[0]!r} is not a variable's name")
        if self.bash and any("\0" in str(text) for text in (self.bash, *self.parameters.values())):
            raise ValueError("a command and its parameters cannot hold a NUL character")
        return self

    @property
    def label(self) -> str:
        return f"step:{self.name}"


class Claim(Table):
    in_: WorkspacePath = Field(alias="in")
    """The manuscript."""
    text: str
    """Its words, with `{}` where the number stands."""
    value: str
    """Where the number comes from, as `file#key`."""


class SkillTable(Table):
    """`[skill.NAME]`. Keys other than these are the skill's own options."""

    model_config = ConfigDict(extra="allow")

    inputs: Patterns | None = None
    """Narrows the files that the skill gets."""
    enabled: bool = True
    """False keeps it out of every plan."""
    timeout: float | None = Field(default=None, gt=0, le=1e7)
    """Seconds that it may go without finishing an input or reporting progress."""
    memory_mb: int | None = Field(default=None, gt=0)
    """Its memory cap. By default, half of the machine's memory."""
    rules: dict[str, Literal["off", "warning"]] = {}
    """Turns a rule's findings off, or its errors down to warnings."""

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Schedule(Table):
    """When the pipeline runs unattended, once `chelate deploy` has registered it."""

    cron: str | None = None
    """Such as `0 6 * * *`."""
    interval: Annotated[timedelta, _PERIOD, _DURATION] | None = None
    """Seconds, or a number with `s`, `m`, `h` or `d`."""
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    """Such as `Asia/Shanghai`. By default, this machine's."""
    on_change: bool = False
    """Also run when the inputs have changed and then settled."""
    settle_seconds: float = Field(default=10, gt=0)
    """How long the inputs must stay as they are."""


class Config(Table):
    format: Literal[1] = 1
    """The version of this file's format."""
    inputs: Patterns = DEFAULT_INPUTS
    """The files that the gates check. A pattern that matches none leaves a run UNVERIFIED."""
    exclude: Patterns = []
    """Files and folders to leave out."""
    require: Names = []
    """Gates that must PASS for promotion. `all` means every gate that found something."""
    approval: bool = False
    """Holds each passing run until a person releases it."""
    python: str | None = None
    """The project's interpreter, or a conda environment."""
    env_file: str | None = None
    """Variables for runs that no shell starts."""
    copy_inputs_up_to_mb: float = Field(default=100, ge=0)
    """A promotion holds a copy of each input up to this size, and the hash of every input."""
    work_pool: Annotated[str, AfterValidator(_pool_name)] | None = None
    """The Prefect work pool of its deployments, where several workers share them."""
    schedule: Schedule = Schedule()
    step: list[Step] = []
    claim: list[Claim] = []
    sweep: dict[SweepName, Sweep] = {}
    skill: dict[str, SkillTable] = {}
