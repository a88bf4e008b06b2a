"""The plan: a function of the inputs, the configuration, the request and the manifests."""

import os
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from pydantic import ValidationError

from chelate.errors import UsageError
from chelate.plan.catalog import Catalog, Skill
from chelate.plan.inventory import Inventory
from chelate.plan.request import Project, Request
from chelate.plan.skills import PlannedSkill
from chelate.plan.steps import PlannedStep, plan_steps
from chelate.workspace.config import SkillTable
from chelate.workspace.hashes import Hashes
from chelate.workspace.layout import CONFIG, WAIVERS
from chelate.workspace.patterns import find, matcher, walk
from chelate.workspace.toml_file import faults_of

STAGES = ("scan", "workspace", "ingest", "analysis", "gates", "processors", "meta")
# The files that ingest and the steps make are screened before anything uses them.
PASSES = ("scan", "workspace", "ingest", "scan", "analysis", "scan", "gates", "processors", "meta")
MODES = {
    "a": {"ingest", "analysis", "gates", "processors"},
    "b": {"ingest"},
    "c": {"gates"},
}
SOURCE_SUFFIXES = (".py", ".pyx", ".r", ".jl", ".sh", ".bash", ".m", ".do", ".stan", ".sql", ".awk")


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
    config = project.config
    checking = request.command == "check"
    catalog = Catalog(None if checking else request.workspace)
    inventory = Inventory(project.root, hashes)
    declared = config.step if project.is_workspace else []
    paths, omissions = _input_paths(request, project)
    steps: list[PlannedStep] = []
    sources: list[str] = []
    folders: list[str] = []
    # One skill sees steps' current outputs only if it may want them.
    beyond = not request.inputs or bool(config.claim)
    wants_outputs = (
        request.command == "run" and beyond and catalog[request.selected[0]].manifest.confined
    )
    if declared and (request.command == "pipeline" or wants_outputs):
        is_output = matcher(output for step in declared for output in step.outputs).match
        everything = [
            p for p in find(project.root, config.inputs, config.exclude) if not is_output(p)
        ]
        steps = plan_steps(
            project, everything, {"gates", "report.html", *(s.name for s in catalog)}
        )
        if request.point and request.point.only is not None:
            steps = [step for step in steps if step.name in request.point.only]
        if request.command == "pipeline":
            steps = _within(steps, set(paths)) if request.inputs else steps
            excluded = matcher(config.exclude).match
            paths += [path for step in steps for path in step.reads if not excluded(path)]
        for path, is_file in walk(project.root, exclude=[*config.exclude, "skills"]):
            if not is_file:
                folders.append(path)
            elif path.lower().endswith(SOURCE_SUFFIXES) and not is_output(path):
                sources += [path] if os.path.exists(project.root / path) else []
    inventory.named = frozenset(request.inputs)
    inventory.inputs = {path: inventory.item(path) for path in sorted(set(paths))}
    if request.command == "pipeline":
        _take_code(inventory, steps, sources)
    skills = _plan_skills(request, project, catalog)
    if request.command == "run":
        skills = _with_feeders(skills, request.selected[0], inventory)
    if request.command == "pipeline":  # A promotion has to show what its own gates were.
        for folder in (planned.skill.folder for planned in skills if not planned.skill.installed):
            for path in find(project.root, [folder.relative_to(project.root).as_posix()]):
                inventory.see(path)
    scheduled = _scheduled(request, skills, steps)
    full = request.mode == "a" and not (
        request.inputs or request.selected or request.stage or request.point
    )
    return Plan(inventory, skills, steps, scheduled, sorted(sources), folders, omissions, full)


def _input_paths(request: Request, project: Project) -> tuple[list[str], dict[str, str]]:
    root, config = project.root, project.config
    exclude = config.exclude if project.is_workspace else []
    if not request.inputs:
        paths = find(root, config.inputs, exclude) if project.is_workspace else []
        return [path for path in paths if path not in (CONFIG, WAIVERS)], {}
    paths, omissions = [], {}
    own = request.command != "check"
    for name in request.inputs:
        if (root / name).is_file():
            paths.append(name)
        elif not (root / name).is_dir():
            raise UsageError(f"{name} is neither a file nor a folder.")
        else:
            for path, is_file in walk(root, name, exclude, links=own):
                file = root / path
                if is_file and not own and file.is_symlink():
                    if not (file.exists() and file.resolve().is_relative_to(root)):
                        omissions[path] = "a link that leads outside, so it was not read"
                    is_file = file.is_file() and file.resolve().is_relative_to(root)
                paths += [path] if is_file else []
    return paths, omissions


def _within(steps: list[PlannedStep], paths: set[str]) -> list[PlannedStep]:
    """Under `--inputs`, a step stays if its notebook or all that it reads is among them."""
    kept: dict[str, PlannedStep] = {}
    for planned in steps:
        fed = bool(planned.reads or planned.needs) and paths.issuperset(planned.reads)
        if (fed or planned.step.notebook in paths) and all(n in kept for n in planned.needs):
            kept[planned.name] = planned
    return list(kept.values())


def _take_code(inventory: Inventory, steps: list[PlannedStep], sources: list[str]) -> None:
    for planned in steps:
        # A working copy of an output is older than the output, or it is the same.
        is_output = matcher(planned.step.outputs).match
        inventory.inputs = {p: item for p, item in inventory.inputs.items() if not is_output(p)}
        if notebook := planned.step.notebook:
            item = inventory.item(notebook)
            inventory.code[notebook] = replace(item, kinds=item.kinds | {"step-notebook"})
    inventory.code |= {path: inventory.item(path) for path in sources if steps}


def _plan_skills(request: Request, project: Project, catalog: Catalog) -> list[PlannedSkill]:
    config = project.config
    labels = {"all", *(step.label for step in config.step)}
    if request.command != "check":  # It does not look at the workspace's own skills.
        named = {("skill", name): name for name in config.skill}
        named |= {("require", str(n)): name for n, name in enumerate(config.require)}
        for key, name in named.items():
            try:
                _ = name in labels or catalog[name]
            except UsageError as problem:
                raise project.source.error((key, str(problem))) from None
    for name in request.selected:
        _ = (name in labels - {"all"} and request.command == "pipeline") or catalog[name]
    planned = {}
    for skill in catalog:
        table = config.skill.get(skill.name, SkillTable())
        if not project.is_workspace:
            table = table.model_copy(update={"inputs": None})
        if request.command == "run" and skill.name in request.selected:
            table = _with_settings(table, request)
        asked = skill.name in (*config.skill, *config.require, *request.selected)
        if _is_offered(skill, table, asked, request):
            options = table.options | _engine_options(skill, request, project)
            planned[skill.name] = PlannedSkill(skill, table, options, asked)
    return _in_plan_order(planned)


def _with_feeders(
    skills: list[PlannedSkill], name: str, inventory: Inventory
) -> list[PlannedSkill]:
    """For one skill: itself, and ingest for the files that it can read only once converted."""
    target = next(skill for skill in skills if skill.name == name)
    types = set(target.skill.manifest.input_types)
    types |= {"document"} if "manuscript" in types else set()
    for path in inventory.named & inventory.inputs.keys():
        # Whoever names such a file for a skill knows its kind better than a guess does.
        item = inventory.inputs[path]
        unsure = not item.kinds or item.suffix == ".txt"
        if unsure and types.isdisjoint(item.kinds) and not any(s.takes(item) for s in skills):
            inventory.inputs[path] = replace(item, kinds=frozenset(types & {"document", "table"}))
    if inventory.named and target.skill.manifest.scope == "file":
        target = replace(
            target, table=target.table.model_copy(update={"inputs": [*inventory.named]})
        )
    unread = [item.path for item in inventory.items() if not target.takes(item)]
    return [
        target
        if skill.name == name
        else replace(skill, table=skill.table.model_copy(update={"inputs": unread}))
        for skill in skills
        if skill.name == name or (unread and skill.skill.manifest.output_type in types)
    ]


def _with_settings(table: SkillTable, request: Request) -> SkillTable:
    settings = table.model_dump(exclude={"inputs"} if request.inputs else None)
    try:
        return SkillTable.model_validate(settings | request.options)
    except ValidationError as problem:
        raise UsageError("\n".join(text for _, text in faults_of(problem, SkillTable))) from None


def _is_offered(skill: Skill, table: SkillTable, asked: bool, request: Request) -> bool:
    manifest = skill.manifest
    if skill.name in request.selected:
        return True
    if request.command == "run":
        return manifest.stage == "ingest" and table.enabled and manifest.confined
    if request.command == "check":
        return table.enabled and manifest.confined and manifest.stage in ("ingest", "gates")
    return table.enabled and manifest.stage != "workspace" and (asked or manifest.stage != "meta")


def _engine_options(skill: Skill, request: Request, project: Project) -> dict[str, object]:
    """A skill that names `intent` or `claims` as a standalone option is given the run's."""
    claims = project.config.claim if project.is_workspace else []
    known = {"intent": request.intent, "claims": [c.model_dump(by_alias=True) for c in claims]}
    return {name: known[name] for name in skill.manifest.standalone if known.get(name)}


def _in_plan_order(planned: dict[str, PlannedSkill]) -> list[PlannedSkill]:
    after = {n: [a for a in p.skill.manifest.after if a in planned] for n, p in planned.items()}
    depth: dict[str, int] = {}
    try:
        for name in TopologicalSorter(after).static_order():
            depth[name] = max((depth[earlier] + 1 for earlier in after[name]), default=0)
    except CycleError as problem:
        chain = " -> ".join(problem.args[1])
        raise UsageError(f"The `after` lists of these skills form a cycle: {chain}") from None
    return sorted(planned.values(), key=lambda p: (STAGES.index(p.stage), depth[p.name], p.name))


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
