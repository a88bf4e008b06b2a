"""Turns a session's notebook into a step of the pipeline."""

import re
from dataclasses import replace
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT

from chelate.errors import UsageError
from chelate.plan.plan import Plan, make_plan
from chelate.plan.request import Request
from chelate.sessions.interpreters import find_interpreter
from chelate.sessions.names import names_in
from chelate.sessions.paths import shown
from chelate.sessions.session import Session
from chelate.skill.stamp import STAMP, stamp
from chelate.workspace.config import Config, Step
from chelate.workspace.hashes import Hashes
from chelate.workspace.layout import CONFIG
from chelate.workspace.patterns import find, matcher


def add_step(session: Session, name: str | None, settings: dict[str, Any]) -> str:
    """Add or update the step, keeping the rest of the file as it is. Gives the step's table."""
    project = session.project()
    document = tomlkit.parse(project.source.text)
    steps = document.setdefault("step", tomlkit.aot())
    own = (step for step in steps if step.get("notebook") == session.path)
    table = next((step for step in own if name in (None, step["name"])), None)
    if table is None:
        name = name or re.sub(r"[^\w.-]+", "-", session.document.file.stem).strip("_.-") or "step"
        table = tomlkit.table() if isinstance(steps, AoT) else tomlkit.inline_table()
        table.update(name=name, notebook=session.path)
        steps.append(table)
    if session.chosen and session.chosen.name != "python3":
        settings = settings | {"kernel": session.chosen.name}
    try:
        for key, value in settings.items():
            if isinstance(value, dict):
                table[key] = tomlkit.inline_table()
                table[key].update(value)
            elif value is not None:
                table[key] = value
    except TOMLKitError as problem:
        raise UsageError(f"TOML cannot hold these parameters: {problem}") from None
    source = replace(project.source, text=tomlkit.dumps(document))
    project = replace(project, source=source, config=source.as_model(Config))
    hashes = Hashes(session.workspace.state / "cache" / "hashes")
    # Planning finds a taken name, a cycle or a missing input before anything is written.
    plan = make_plan(Request(root=session.root, workspace=session.root), project, hashes)
    with session.edit_lock:
        session.editor.overwrite(CONFIG, source.text)
    session.feed.emit("edit", command="nb_add_step", path=CONFIG)
    _tag_defaults(session, set(table.get("parameters", ())))
    _stamp_outputs(session, plan, str(table["name"]))
    hashes.save()
    _warn_of_another_python(session, project.config)
    return tomlkit.dumps({"step": [table.unwrap()]})


def _tag_defaults(session: Session, parameters: set[str]) -> None:
    """A step sets its parameters after the cell with this tag, and no tool edits tags."""
    with session.editing() as notebook:
        if not parameters or any(
            "parameters" in c["metadata"].get("tags", []) for c in notebook.cells
        ):
            return
        for cell_id, source in notebook.code().items():
            if parameters <= names_in(source).writes and all(map(_is_default, source.splitlines())):
                notebook.cell(cell_id)["metadata"].setdefault("tags", []).append("parameters")
                return
    session.notify("Give the parameters' defaults a cell of their own, and add the step again.")


def _is_default(line: str) -> bool:
    """A line that computed something from a default would not see the step's value."""
    return not names_in(line).reads


def _stamp_outputs(session: Session, plan: Plan, name: str) -> None:
    """Stamp them only if this kernel made them all, from the files as they are now."""
    planned = next(planned for planned in plan.steps if planned.step.name == name)
    upstream = [other.step for other in plan.steps if other.name in planned.needs]
    paths = {*planned.reads, *plan.sources, *_fed(session, planned.step, upstream)}
    seen = {path: plan.inventory.see(path) for path in paths - {session.path}}
    with session.editing() as notebook:
        notebook.metadata.pop(STAMP, None)
        runner, code = session.runner, notebook.code()
        current = runner and all(runner.ledger.has_run(*c) for c in code.items() if c[1].strip())
        if runner and current and all(file.ctime < runner.began for file in seen.values()):
            hashes = {path: file.sha256 for path, file in seen.items()}
            notebook.metadata[STAMP] = stamp(code.values(), {}, hashes)
        else:
            session.notify(
                "Some outputs may be older than the code or the files, so notebook-replay can only "
                "warn if they differ. nb_kernel_restart_and_run_all, then nb_add_step, mends that."
            )
    session.document.flush()


def _fed(session: Session, step: Step, upstream: list[Step]) -> list[str]:
    """The working copies of other steps' outputs, which the session read in their place."""
    made = find(session.root, [output for other in upstream for output in other.outputs])
    return list(filter(matcher(step.inputs or ()).match, made))


def _warn_of_another_python(session: Session, config: Config) -> None:
    chosen = session.chosen
    used = find_interpreter(session.root, session.env, python=config.python)
    if chosen and chosen.name == used.name and chosen != used:
        path = shown(session.root, chosen.prefix)
        session.notify(f'For steps to use this kernel, set python = "{path}" in {CONFIG}.')
