"""A trial of one notebook."""

from pathlib import Path
from typing import Any

from chelate.errors import UsageError
from chelate.plan.request import Point, Project, Request
from chelate.plan.steps import plan_steps
from chelate.sweeps.design import lineages
from chelate.workspace.config import Step
from chelate.workspace.layout import Workspace, timestamp


def notebook_request(root: str, path: str, parameters: dict[str, Any]) -> Request:
    """The first step that runs the notebook, with the steps that it needs, or else a new one."""
    request = Request.pipeline(root, Path(root), [path])
    project, notebook = Project.of(request), request.inputs[0]
    if wrong := [name for name in parameters if not name.isidentifier()]:
        raise UsageError(f"The parameter {wrong[0]!r} is not a variable's name.")
    steps = project.config.step
    if step := next((step for step in steps if step.notebook == notebook), None):
        only = lineages(plan_steps(project, [], set()))[step.label]
    else:
        step = Step(name="one-notebook", notebook=notebook)
        steps, only = [*steps, step], [step.label]
    process = Workspace(project.root).state / "runs" / timestamp()
    point = Point(process=process, parameters={step.name: parameters}, steps=steps, only=only)
    return request.model_copy(update={"inputs": [], "point": point})
