"""What a command asks for, and the project that it asks it of."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from chelate.errors import UsageError
from chelate.gates.finding import Place
from chelate.workspace.config import Config, Step
from chelate.workspace.layout import Workspace, typed_path
from chelate.workspace.toml_file import TomlFile

Mode = Literal["a", "b", "c"]
SingleStage = Literal["ingest", "analysis", "gates", "processors"]
Command = Literal["pipeline", "check", "run"]


class Point(BaseModel):
    """Makes a pipeline request a trial, as for a sweep: it takes no lock and never promotes.

    Its gates see only the steps' outputs, since the manuscript speaks of other parameters.
    """

    process: Path
    """An empty folder for its products."""
    parameters: dict[str, dict[str, Any]] = {}
    """By step's name, laid over the step's own."""
    steps: list[Step] | None = None
    """In place of the workspace's."""
    only: list[str] | None = None
    """The steps to take, by label. The others still count as the makers of their outputs."""


class Request(BaseModel):
    command: Command = "pipeline"
    root: Path
    """The folder that every path is relative to."""
    workspace: Path | None = None
    """Where the configuration is, if there is any."""
    mode: Mode = "a"
    inputs: list[str] = []
    selected: list[str] = []
    stage: SingleStage | None = None
    """One stage to run, in place of the mode's."""
    options: dict[str, Any] = {}
    """For `run`: the skill's options, over those of the configuration."""
    intent: str = ""
    keep_going: bool = False
    force: bool = False
    point: Point | None = None

    @classmethod
    def pipeline(
        cls,
        root: str | None = None,
        cwd: Path = Path(),
        inputs: Sequence[str] = (),
        **settings: Any,
    ) -> "Request":
        cwd = cwd.absolute()
        folder = Workspace.find(root, cwd).root
        named = _existing(inputs, cwd, folder)
        if outside := [path for path in named if not path.is_relative_to(folder)]:
            raise UsageError(f"{outside[0]} is outside the workspace {folder}. Move or link it in.")
        return cls(root=folder, workspace=folder, inputs=_relative(named, folder), **settings)

    @classmethod
    def check(cls, paths: Sequence[str], cwd: Path, **settings: Any) -> "Request":
        named = _existing(paths, cwd)
        if not named:
            raise UsageError("Name a file or a folder to check.")
        workspace = Workspace.around(_common_folder(named))
        root = workspace.root if workspace else _common_folder(named)
        return cls(
            command="check",
            root=root,
            workspace=root if workspace else None,
            mode="c",
            inputs=_relative(named, root),
            keep_going=True,
            **settings,
        )

    @classmethod
    def run(
        cls, skill: str, root: str | None, cwd: Path, inputs: Sequence[str] = (), **settings: Any
    ) -> "Request":
        folder = typed_path(root or "", cwd)
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.")
        workspace = Workspace.around(folder)
        if workspace and root and workspace.root != folder:
            workspace = None
        folder = workspace.root if workspace else folder
        named = _existing(inputs, cwd, folder)
        if not all(path.is_relative_to(folder) for path in named):
            folder = _common_folder(named)
        return cls(
            command="run",
            root=folder,
            workspace=workspace.root if workspace else None,
            inputs=_relative(named, folder),
            selected=[skill],
            **settings,
        )


@dataclass(frozen=True)
class Project:
    root: Path
    workspace: Workspace | None
    source: TomlFile
    config: Config

    @classmethod
    def of(cls, request: Request) -> "Project":
        workspace = Workspace(request.workspace) if request.workspace else None
        source = TomlFile.read(workspace.config) if workspace else TomlFile("the options")
        config = source.as_model(Config)
        if point := request.point:
            steps = [
                step.model_copy(
                    update={"parameters": step.parameters | point.parameters.get(step.name, {})}
                )
                for step in (config.step if point.steps is None else point.steps)
            ]
            config = config.model_copy(update={"step": steps, "claim": [], "require": []})
        return cls(request.root, workspace, source, config)

    @property
    def is_workspace(self) -> bool:
        """False where the files lie elsewhere, and the configuration's paths do not apply."""
        return self.workspace is not None and self.workspace.root == self.root

    def place_of(self, step: Step, key: str) -> Place:
        number = [each.name for each in self.config.step].index(step.name)
        return Place(self.source.name, line=self.source.line_of(("step", number, key)))


def _existing(paths: Sequence[str], *bases: Path) -> list[Path]:
    """Each path, taken from the first base at which it exists."""
    found = []
    for name in paths:
        tried = [Path(os.path.normpath(base / os.path.expanduser(name))) for base in bases]
        path = next(filter(os.path.exists, tried), None)
        if path is None:
            raise UsageError(f"{name} does not exist.")
        # A link inside the project keeps its name. A link on the way to the project does not.
        inside = len(bases) > 1 and path.is_relative_to(bases[-1])
        found.append(path if inside else path.resolve())
    return found


def _common_folder(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def _relative(paths: Sequence[Path], root: Path) -> list[str]:
    return [path.relative_to(root).as_posix() for path in paths]
