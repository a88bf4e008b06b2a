"""Which skills a run has, with what options, and in what order."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from pydantic import ValidationError

from chelate.errors import UsageError
from chelate.plan.catalog import Catalog, Skill
from chelate.plan.inventory import Inventory
from chelate.plan.request import Project, Request
from chelate.plan.skills import PlannedSkill
from chelate.workspace.config import SkillTable
from chelate.workspace.toml_file import faults_of

STAGES = ("scan", "workspace", "ingest", "analysis", "gates", "processors", "meta")


def plan_skills(
    request: Request, project: Project, catalog: Catalog, inventory: Inventory
) -> list[PlannedSkill]:
    _check_names(request, project, catalog)
    config = project.config
    given = {"intent": request.intent, "claims": _claims(request, project, inventory)}
    shared = {
        name: value
        for skill in catalog
        for name, value in config.skill.get(skill.name, SkillTable()).options.items()
        if name in skill.manifest.shared
    }
    planned = {}
    for skill in catalog:
        table = config.skill.get(skill.name, SkillTable())
        if not project.is_workspace:
            table = table.model_copy(update={"inputs": None})
        if request.command == "run" and skill.name in request.selected:
            table = _with_settings(table, request)
        asked = skill.name in (*config.skill, *config.require, *request.selected)
        if _is_offered(skill, table, asked, request):
            # A skill that names `intent` or `claims` as a standalone option is given the run's.
            ours = {name: given[name] for name in skill.manifest.standalone if given.get(name)}
            lent = {name: shared[name] for name in skill.manifest.shared if name in shared}
            planned[skill.name] = PlannedSkill(skill, table, lent | table.options | ours, asked)
    skills = _in_plan_order(planned)
    return _with_feeders(skills, request, inventory) if request.command == "run" else skills


def _check_names(request: Request, project: Project, catalog: Catalog) -> None:
    config = project.config
    steps = {step.label for step in config.step}
    for name in request.selected:
        if name not in catalog and not (name in steps and request.command == "pipeline"):
            raise UsageError(catalog.unknown(name))
    if request.command == "check":  # It does not look at the workspace's own skills.
        return
    named = [(("skill", name), name) for name in config.skill]
    named += [(("require", ""), name) for name in config.require if name not in {"all", *steps}]
    if faults := [(key, catalog.unknown(name)) for key, name in named if name not in catalog]:
        raise project.source.error(*faults)


def _claims(request: Request, project: Project, inventory: Inventory) -> list[dict[str, str]]:
    """A command that names its files leaves out the claims in other manuscripts."""
    return [
        claim.model_dump(by_alias=True)
        for claim in project.config.claim
        if project.is_workspace and (claim.in_ in inventory.inputs or not request.inputs)
    ]


def _with_feeders(
    skills: list[PlannedSkill], request: Request, inventory: Inventory
) -> list[PlannedSkill]:
    """For one skill: itself, and ingest for the files that it can read only once converted."""
    target = next(skill for skill in skills if skill.name in request.selected)
    types = set(target.skill.manifest.input_types)
    types |= {"document"} if "manuscript" in types else set()
    for path in inventory.named & inventory.inputs.keys():
        # Whoever names such a file for a skill knows its kind better than a guess does.
        item = inventory.inputs[path]
        unsure = not item.kinds or item.suffix == ".txt"
        if unsure and types.isdisjoint(item.kinds) and not any(s.takes(item) for s in skills):
            inventory.inputs[path] = replace(item, kinds=frozenset(types & {"document", "table"}))
    unread = [item.path for item in inventory.items() if not target.takes(item)]
    feeders = [
        skill.narrowed_to(unread)
        for skill in skills
        if unread and skill is not target and skill.skill.manifest.output_type in types
    ]
    if request.inputs and target.skill.manifest.scope == "file":
        target = target.narrowed_to(request.inputs)
    return [*feeders, target]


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
