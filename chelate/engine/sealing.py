"""Decides whether a run that has no FAIL may be promoted, and seals it if so."""

from collections.abc import Sequence
from hashlib import sha256

from pydantic_core import to_json

from chelate.engine.judge import Gate
from chelate.engine.leaks import find_leaks
from chelate.engine.ledger import Ledger
from chelate.gates.gate import GateResult
from chelate.gates.report import Report, now
from chelate.promotion import bundle, log
from chelate.promotion.checks import Checks
from chelate.reports.page import write_page
from chelate.runner.context import Context, Product
from chelate.runner.keys import installed_packages
from chelate.skill import Place, Result
from chelate.workspace.atomic import remove_tree
from chelate.workspace.hashes import digest, sha256_of
from chelate.workspace.layout import CONFIG, WAIVERS, Workspace
from chelate.workspace.toml_file import TomlFile
from chelate.workspace.waivers import Waivers

SEAL = Gate("seal", "seal", "files")


def seal_run(
    context: Context, ledger: Ledger, report: Report, uncovered: Sequence[str], waivers: TomlFile
) -> None:
    """Says in `report` what is to become of the run. Its bundle then waits for the rename."""
    workspace, config = Workspace(context.project.root), context.project.config
    if _refuses(ledger, report, _changed_inputs(context)):
        return
    promotions = log.read(workspace)
    last = promotions[-1] if promotions else None
    checks = Checks.of(config, waivers.as_model(Waivers), ledger.results)
    baseline = next((promotion for promotion in reversed(promotions) if promotion.full), last)
    if baseline and (earlier := bundle.read_manifest(workspace, baseline)):
        report.weaker = checks.weaker_than(earlier.checks, context.plan.full and baseline.full)
    if blockers := list(uncovered) or _unmet(config.require, ledger.results):
        report.blocked, report.blocked_by = "partial" if uncovered else "require", blockers
        return
    texts = {CONFIG: context.project.source.text} | (
        {WAIVERS: waivers.text} if waivers.text else {}
    )
    identity, hashes = _identity(context, ledger, texts), context.cache.hashes
    if last and last.identity == identity and bundle.is_intact(workspace, last, hashes):
        report.promoted = report.unchanged = True
        report.promoted_to = str(workspace.results / last.name)
        return
    files = _files(context)
    if _refuses(ledger, report, find_leaks(context, ledger, files, texts)):
        return
    report.finished = now()
    report.promoted, report.promoted_to = True, str(workspace.results / f"promoted_{report.run}")
    texts["report.html"] = write_page(report, context.secrets.hide)
    texts["report.json"] = report.model_dump_json(indent=2)
    packages = {
        name: e.product.packages for name, e in ledger.entries.items() if e.product.packages
    }
    manifest = bundle.Manifest(
        name=f"promoted_{report.run}",
        created=report.finished,
        status=report.status,
        full=context.plan.full,
        identity=identity,
        packages={"chelate": installed_packages(), **packages},
        inputs=report.inputs,
        checks=checks,
    )
    damaged = bundle.seal(workspace, manifest, files, texts, last, hashes)
    problems = _changed_inputs(context, [n for n in damaged if not n.startswith(bundle.INPUTS)])
    if _refuses(ledger, report, problems):
        remove_tree(workspace.sealed / manifest.name)
    elif reasons := _reasons_to_hold(context, report):
        report.promoted, report.promoted_to = False, None
        report.blocked, report.blocked_by = "approval", reasons
        report.bundle_sha256 = sha256_of(workspace.sealed / manifest.name / bundle.MANIFEST)


def _refuses(ledger: Ledger, report: Report, problems: Result) -> bool:
    if not problems.findings:
        return False
    entry = ledger.judge(SEAL, Product(problems, "", {}, why="every promotion is sealed"))
    if entry.result.status != "FAIL":
        return False
    ledger.enter(entry)
    report.status, report.terminated_by = "FAIL", SEAL.name
    report.promoted, report.promoted_to = False, None
    return True


def _changed_inputs(context: Context, products: Sequence[str] = ()) -> Result:
    result, inventory = Result(), context.inventory
    for path in [*inventory.changed(list(inventory.seen)), *(f"process/{n}" for n in products)]:
        message = "this file was written while the run was under way"
        result.error("input-changed", message, Place(path), hint="Run the pipeline again.")
    return result


def _unmet(required: Sequence[str], results: Sequence[GateResult]) -> list[str]:
    status = {result.skill: result.status for result in results}
    unmet = [name for name in required if name != "all" and status.get(name) != "PASS"]
    if "all" in required:
        unmet += [r.skill for r in results if r.coverage.unchecked and r.skill not in unmet]
    return unmet


def _identity(context: Context, ledger: Ledger, texts: dict[str, str]) -> str:
    """Equal for two runs that differ only in when, why and how much of them came from the cache."""
    inputs = {path: seen.sha256 for path, seen in context.inventory.seen.items()}
    identity = sha256(digest(context.plan.full, texts, inputs).encode())
    for name, entry in sorted(ledger.entries.items()):
        if entry.result.stage != "scan":
            identity.update(
                to_json([name, entry.product.key, entry.product.files, entry.product.result])
            )
    return identity.hexdigest()


def _files(context: Context) -> dict[str, tuple[str, str]]:
    """By name in the bundle: where each file is, and the hash that it must have."""
    most = context.project.config.copy_inputs_up_to_mb * 2**20
    return {name: (f"{context.process}/{name}", h) for name, h in context.made.items()} | {
        bundle.INPUTS + path: (f"{context.project.root}/{path}", seen.sha256)
        for path, seen in context.inventory.seen.items()
        if seen.size <= most
    }


def _reasons_to_hold(context: Context, report: Report) -> list[str]:
    marked = Workspace(context.project.root).agent_mark.exists()
    if report.weaker and (marked or context.caller_env.get("CHELATE_AGENT")):
        return ["the checks are weaker than before and an agent has been at work"]
    return ["the workspace asks for it"] if context.project.config.approval else []
