"""Which of a project's files a run takes."""

import os

from chelate.errors import UsageError
from chelate.plan.request import Project, Request
from chelate.workspace.layout import CONFIG, DEFAULT_INPUTS, WAIVERS
from chelate.workspace.patterns import base_of, find, matcher, walk

SOURCE_SUFFIXES = (".py", ".pyx", ".r", ".jl", ".sh", ".bash", ".m", ".do", ".stan", ".sql", ".awk")


def workspace_inputs(project: Project) -> list[str]:
    config = project.config
    paths = find(project.root, config.inputs, config.exclude) if project.is_workspace else []
    return [path for path in paths if path not in (CONFIG, WAIVERS)]


def unmatched(project: Project, paths: list[str]) -> dict[str, str]:
    """A slip in one of `inputs` must not pass as a project in which all was checked."""
    config = project.config
    made = [base_of(output) for step in config.step for output in step.outputs]
    return {
        f"{pattern} in `inputs`": "no file matches it"
        for pattern in config.inputs
        if pattern not in DEFAULT_INPUTS
        and not any(map(matcher([pattern]).match, [*paths, *made]))
        and not any(f"{base_of(pattern)}/".startswith(f"{base}/") for base in made)
    }


def named_inputs(request: Request, project: Project) -> tuple[list[str], dict[str, str]]:
    """The files at the paths that the command names, and why some there are left out."""
    root = project.root
    exclude = project.config.exclude if project.is_workspace else []
    trusted = request.command != "check"
    paths, omissions = [], {}
    for name in request.inputs:
        if (root / name).is_file():
            paths.append(name)
            continue
        if not (root / name).is_dir():
            raise UsageError(f"{name} is neither a file nor a folder.")
        for path in (p for p, is_file in walk(root, name, exclude, links=trusted) if is_file):
            file = root / path
            if trusted or not file.is_symlink():
                paths.append(path)
            elif not (file.exists() and file.resolve().is_relative_to(root)):
                omissions[path] = "a link that leads outside, so it was not read"
            elif file.is_file():
                paths.append(path)
    return paths, omissions


def sources_and_folders(project: Project) -> tuple[list[str], list[str]]:
    """What every step's mirror holds."""
    is_output = matcher(output for step in project.config.step for output in step.outputs).match
    sources, folders = [], []
    for path, is_file in walk(project.root, exclude=[*project.config.exclude, "skills"]):
        if not is_file:
            folders.append(path)
        elif path.lower().endswith(SOURCE_SUFFIXES) and not is_output(path):
            sources.append(path)
    # The walk leaves results/ out, yet many a script writes its own there.
    own_results = (
        f for f in project.root.glob("results/*/") if not f.name.startswith(("promoted_", "latest"))
    )
    folders += ["results", *(f"results/{folder.name}" for folder in own_results)]
    return sorted(path for path in sources if os.path.exists(project.root / path)), folders
