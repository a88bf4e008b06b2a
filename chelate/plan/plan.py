"""The plan: a function of the inputs, the configuration, the request and the manifests."""

from dataclasses import dataclass, replace

from chelate.plan.catalog import Catalog
from chelate.plan.inventory import Inventory
from chelate.plan.paths import named_inputs, sources_and_folders, unmatched, workspace_inputs
from chelate.plan.request import Project, Request
from chelate.plan.selection import plan_skills
from chelate.plan.skills import PlannedSkill
from chelate.plan.steps import PlannedStep, plan_steps
from chelate.workspace.hashes import Hashes
from chelate.workspace.patterns import find, matcher

# The files that ingest and the steps make are screened before anything uses them.
PASSES = ("scan", "workspace", "ingest", "scan", "analysis", "scan", "gates", "processors", "meta")
MODES = {
    "a": {"ingest", "analysis", "gates", "processors"},
    "b": {"ingest"},
    "c": {"gates"},
}


@dataclass
class Plan:
    inventory: Inventory
    skills: list[PlannedSkill]
    """Every skill that a full run would offer the files to, in plan order."""
    steps: list[PlannedStep]
    scheduled: set[str]
    """The names of the skills and steps that this run is to start."""
    sources: list[str]
    """The project's source files, which every step can import."""
    folders: list[str]
    omissions: dict[str, str]
    """What no gate will be given, and why."""
    full: bool

    def of_stage(self, stage: str) -> list[PlannedSkill]:
        return [skill for skill in self.skills if skill.stage == stage]


def make_plan(request: Request, project: Project, hashes: Hashes) -> Plan:
    catalog = Catalog(None if request.command == "check" else request.workspace)
    if request.inputs:
        paths, omissions = named_inputs(request, project)
    else:
        paths = workspace_inputs(project)
        omissions = unmatched(project, paths) if request.command == "pipeline" else {}
    steps = _steps(request, project, catalog, paths)
    sources, folders = sources_and_folders(project) if steps else ([], [])
    inventory = Inventory(project.root, hashes)
    inventory.named = frozenset(request.inputs)
    if request.command == "pipeline":
        paths = _with_steps_inputs(paths, steps, project)
        _take_code(inventory, steps, sources)
    inventory.inputs = {path: inventory.item(path) for path in sorted(set(paths))}
    skills = plan_skills(request, project, catalog, inventory)
    if request.command == "pipeline":
        _take_own_skills(inventory, skills)
    scheduled = _scheduled(request, skills, steps)
    narrowed = request.inputs or request.selected or request.stage or request.point
    full = request.mode == "a" and not narrowed
    return Plan(inventory, skills, steps, scheduled, sources, folders, omissions, full)


def _steps(
    request: Request, project: Project, catalog: Catalog, paths: list[str]
) -> list[PlannedStep]:
    config = project.config
    if request.command == "check" or not (project.is_workspace and config.step):
        return []
    if request.command == "run":  # It runs none, but its skill may want their current outputs.
        beyond_its_files = config.claim or not request.inputs
        if not (beyond_its_files and catalog[request.selected[0]].manifest.confined):
            return []
    everything = workspace_inputs(project) if request.inputs else paths
    steps = plan_steps(project, everything, {"gates", "report.html", *(s.name for s in catalog)})
    if request.point and request.point.only is not None:
        return [step for step in steps if step.name in request.point.only]
    return _within(steps, set(paths)) if request.inputs and request.command == "pipeline" else steps


def _within(steps: list[PlannedStep], paths: set[str]) -> list[PlannedStep]:
    """Under `--inputs`, a step stays if its notebook or all that it reads is among them."""
    kept: dict[str, PlannedStep] = {}
    for planned in steps:
        fed = bool(planned.reads or planned.needs) and paths.issuperset(planned.reads)
        if (fed or planned.step.notebook in paths) and all(n in kept for n in planned.needs):
            kept[planned.name] = planned
    return list(kept.values())


def _with_steps_inputs(paths: list[str], steps: list[PlannedStep], project: Project) -> list[str]:
    """What a step reads is gated too. A working copy of an output gives way to the output."""
    excluded = matcher(project.config.exclude).match
    is_output = matcher(output for planned in steps for output in planned.step.outputs).match
    read = (path for planned in steps for path in planned.reads if not excluded(path))
    return [path for path in (*paths, *read) if not is_output(path)]


def _take_code(inventory: Inventory, steps: list[PlannedStep], sources: list[str]) -> None:
    inventory.code = {path: inventory.item(path) for path in sources}
    for notebook in filter(None, (planned.step.notebook for planned in steps)):
        item = inventory.item(notebook)
        inventory.code[notebook] = replace(item, kinds=item.kinds | {"step-notebook"})


def _take_own_skills(inventory: Inventory, skills: list[PlannedSkill]) -> None:
    """A promotion has to show what its own gates were."""
    own = (planned.skill.folder for planned in skills if not planned.skill.installed)
    for path in find(inventory.root, [f.relative_to(inventory.root).as_posix() for f in own]):
        inventory.see(path)


def _scheduled(request: Request, skills: list[PlannedSkill], steps: list[PlannedStep]) -> set[str]:
    if request.command != "pipeline":
        return {skill.name for skill in skills}
    names = {skill.name for skill in skills if skill.stage == "scan"}
    if request.selected:
        names |= set(request.selected)
        for planned in reversed(steps):
            names |= set(planned.needs if planned.name in names else ())
        return names
    stages = {request.stage} if request.stage else {*MODES[request.mode], "meta"}
    stages -= {"processors", "meta"} if request.point else set()
    names |= {skill.name for skill in skills if skill.stage in stages}
    return names | {planned.name for planned in steps if "analysis" in stages}
