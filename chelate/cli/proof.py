"""The commands that prove, compare and use promotions."""

from __future__ import annotations

import sys

from chelate.cli.project import locked, workspace_if_any, workspace_of
from chelate.cli.report import near
from chelate.cli.runs import ask
from chelate.cli.terminal import paint, print_json, print_table, safe
from chelate.errors import ExitStatus, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Sequence
    from pathlib import Path

    from chelate.cli.commands import Commands
    from chelate.promotion.audit import Audit
    from chelate.promotion.diff import Diff
    from chelate.workspace.layout import Workspace

_NAMES = "a folder, `latest`, or a part of a promotion's name"


def register(commands: Commands) -> None:
    parser = commands.add("audit", audit)
    parser.add_argument("path", metavar="PATH", nargs="?", help="a workspace, or one bundle")
    parser.add_argument(
        "--rerun", action="store_true", help="also run the bundle's code again, and compare"
    )
    parser = commands.add("diff", diff)
    parser.add_argument("before", metavar="BEFORE", nargs="?", help=_NAMES)
    parser.add_argument("after", metavar="AFTER", nargs="?", help="default: the newest")
    parser = commands.add("checkout", checkout)
    parser.add_argument("promotion", metavar="PROMOTION", nargs="?", default="latest", help=_NAMES)


def audit(arguments: Namespace) -> int:
    """Prove results/ intact, or one bundle. It needs neither the network nor the service."""
    from chelate.promotion.audit import audit_bundle, audit_workspace
    from chelate.workspace.layout import Workspace

    target = _audited(arguments)
    found = audit_workspace(target) if isinstance(target, Workspace) else audit_bundle(target)
    again = None
    lender: Workspace | None
    if not arguments.json:
        _print_audit(found)
    if arguments.rerun and found.intact:
        from chelate.promotion.rerun import rerun
        from chelate.promotion.stored import Stored

        if isinstance(target, Workspace):
            stored, lender = Stored.named("latest", target), target
        else:  # A bundle has a chelate.toml of its own, so the search starts above it.
            stored, lender = Stored.at(target), Workspace.around(target.parent)
        again = rerun(
            stored, lender or workspace_if_any(arguments), lambda request: ask("pipeline", request)
        )
    if arguments.json:
        print_json(found.model_dump() | {"rerun": again and again.model_dump(mode="json")})
    elif again:
        _print_diff(again.differences)
        how = "was reproduced" if again.reproduced else f"differs from its rerun in {again.folder}"
        print(f"\n{paint('PASS' if again.reproduced else 'FAIL')}  {safe(again.promotion)} {how}.")
    sound = found.intact and (again is None or again.reproduced)
    return ExitStatus.OK if sound else ExitStatus.FAILED


def diff(arguments: Namespace) -> None:
    """Show which inputs, numbers and verdicts changed: by default, in the newest promotion."""
    from chelate.promotion import log
    from chelate.promotion.diff import diff
    from chelate.promotion.stored import Stored

    workspace = workspace_if_any(arguments) if arguments.after else workspace_of(arguments)
    names = [name for name in (arguments.before, arguments.after) if name]
    if workspace and len(names) < 2:
        names += [promotion.name for promotion in log.read(workspace)[len(names) - 2 :]]
    if len(names) < 2:
        raise UsageError("There are not yet two promotions to compare.")
    found = diff(*(Stored.named(name, workspace) for name in names))
    if arguments.json:
        print_json(found.model_dump(mode="json"))
        return
    print(safe(f"From promoted_{found.before} to promoted_{found.after}"))
    _print_diff(found)
    if found.same:
        print("\nNo input, output, number or verdict changed.")


def checkout(arguments: Namespace) -> None:
    """Copy the promoted step outputs to their places in the project, keeping what they replace."""
    from chelate.promotion.checkout import checkout
    from chelate.promotion.stored import Stored

    workspace = workspace_of(arguments)
    with locked(workspace):
        done = checkout(workspace, Stored.named(arguments.promotion, workspace))
    if arguments.json:
        print_json(done.model_dump())
        return
    print_table([(how, path) for how in ("created", "replaced") for path in getattr(done, how)])
    copied = len(done.created) + len(done.replaced)
    print(safe(f"Outputs of {done.promotion}: {copied} copied, {len(done.unchanged)} in place."))
    if done.kept_in:
        print(f"What they replaced is in {near(done.kept_in)}.")


def _audited(arguments: Namespace) -> Workspace | Path:
    """The workspace, or the bundle's folder."""
    from pathlib import Path

    from chelate.promotion.audit import is_bundle
    from chelate.workspace.layout import Workspace, typed_path

    name = arguments.path or arguments.root
    folder = typed_path(name or "")
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name a workspace or an unpacked bundle.")
    if is_bundle(folder):
        return folder
    if folder.name == "results":
        return Workspace(folder.parent)
    # From inside a bundle, the nearest chelate.toml is the bundle's own.
    workspace = Workspace.find(name, Path.cwd())
    return workspace.root if is_bundle(workspace.root) else workspace


def _print_audit(found: Audit) -> None:
    for problem in found.problems:
        print(f"{safe(problem.path)}: {paint('error')}: {safe(problem.message)}")
    tally = f"Promotions: {len(found.promotions)}. Files compared: {found.files}."
    if not found.intact:
        print(f"\n{paint('FAIL')}  {tally} Problems: {len(found.problems)}.")
    elif found.sha256:
        print(f"{paint('PASS')}  {tally} All are intact, under the SHA-256\n{found.sha256}")
    else:
        print("Nothing has been promoted yet, so there is nothing to audit.")
    sys.stdout.flush()


def _print_diff(found: Diff) -> None:
    verdicts = [
        (v.before or "-", "->", v.after or "-", v.skill, f"+{v.new_findings} -{v.gone_findings}")
        for v in found.verdicts
    ]
    sections: dict[str, Sequence[Sequence[str]]] = {
        "Inputs": [(change.how, change.path) for change in found.inputs],
        "Outputs": [(change.how, change.path) for change in found.outputs],
        "Verdicts, with the findings that came and went": verdicts,
        "Numbers (the first of them)" if found.more_numbers else "Numbers": [
            (n.source, n.key, _change(n.before, n.after)) for n in found.numbers
        ],
        "Steps whose log or executed notebook differs": [(step,) for step in found.printed],
        "Packages": [(p.package, _change(p.before, p.after)) for p in found.packages],
    }
    for title, rows in sections.items():
        if rows:
            print(f"\n{title}:")
            print_table(rows, "  ")


def _change(before: object, after: object) -> str:
    return " -> ".join("none" if value is None else str(value) for value in (before, after))
