"""The commands that look at a project or the machine, and need no service."""

from __future__ import annotations

from chelate.cli.terminal import Progress, paint, print_json, print_table, safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from contextlib import ExitStack

    from chelate.cli.commands import Commands
    from chelate.workspace.layout import Workspace


def register(commands: Commands) -> None:
    parser = commands.add("init", init, root=False)
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help="default: here")
    parser.add_argument(
        "--example", metavar="NAME", help="start from kinetics, pendulum, sleep or classifier"
    )
    commands.add("list", skills)
    commands.add("status", status)
    commands.add("doctor", doctor)


def workspace_of(arguments: Namespace) -> Workspace:
    from pathlib import Path

    from chelate.workspace.layout import Workspace

    return Workspace.find(arguments.root, Path.cwd())


def locked(workspace: Workspace) -> ExitStack:
    from contextlib import ExitStack

    from chelate.workspace.lock import lock

    progress, held = Progress(), ExitStack()
    waiting = {"event": "waiting", "text": "a run holds this workspace"}
    held.callback(lock(workspace, lambda: progress(waiting)).release)
    return held


def workspace_if_any(arguments: Namespace) -> Workspace | None:
    from pathlib import Path

    from chelate.workspace.layout import Workspace

    return workspace_of(arguments) if arguments.root else Workspace.around(Path.cwd())


def init(arguments: Namespace) -> None:
    """Make a workspace, or adopt the project that is there. It never overwrites a file."""
    import os

    from chelate.adoption.project import Adoption, python_of
    from chelate.promotion.clashes import refuse_clashes
    from chelate.workspace.layout import CONFIG, Workspace, typed_path
    from chelate.workspace.template import create, lay_down, lay_down_example

    root = typed_path(arguments.folder)
    created, notes = [], ["Nothing was changed."]
    if arguments.example or not (root / CONFIG).exists():
        refuse_clashes(Workspace(root))
        if arguments.example:
            created = lay_down_example(root, arguments.example)
            notes = ["Run `chelate pipeline` there. README.md says how to plant an error."]
        elif adoption := root.is_dir() and Adoption.of(root, os.environ):
            created = create(root, {CONFIG: adoption.config().encode(errors="replace")})
            notes = [*adoption.summary(), f"Look over {CONFIG}, then run `chelate pipeline`."]
        else:
            created = lay_down(root, python_of(root, os.environ))
            notes = ["Put your files in material/initial/, and run `chelate pipeline`."]
    if arguments.json:
        print_json({"root": str(root), "created": created, "notes": notes})
    else:
        print(f"{root} is a workspace{'. Created:' if created else ' already.'}")
        print(*map(safe, [*(f"  {name}" for name in created), *notes]), sep="\n")


def skills(arguments: Namespace) -> None:
    """List the skills, the workspace's own too."""
    from chelate.plan.discovery import listing

    workspace = workspace_if_any(arguments)
    found = listing(workspace.root if workspace else None)
    if arguments.json:
        print_json({"skills": found})
    else:
        print_table([(s["name"], s["stage"], s["description"].partition(". ")[0]) for s in found])


def status(arguments: Namespace) -> None:
    """Show the last run, and what has changed since."""
    from chelate.cli.report import print_list
    from chelate.workspace.staleness import survey

    state = survey(workspace_of(arguments))
    last = state["last_run"]
    if arguments.json:
        print_json(state)
        return
    if last is None:
        print("This workspace has not run yet. `chelate pipeline` runs it.")
    else:
        print(f"{paint(last['status'])} at {last['finished']}. {safe(last['outcome'])}")
    if state["unfinished"]:
        print("A run is under way, or it died and the next `chelate pipeline` will record that.")
    print_list("Changed since:", [f"{path} ({how})" for path, how in state["changed"].items()])
    print_list("Stale:", state["stale"])
    if last and not state["changed"]:
        print("No file has changed since.")


def doctor(arguments: Namespace) -> None:
    """Show what is installed, and how to get the rest."""
    from chelate.runner.doctor import examine

    checks = examine(workspace_if_any(arguments))
    if arguments.json:
        print_json({"checks": [check.model_dump() for check in checks]})
    else:
        print_table([("ok" if c.ok else "missing", c.name, c.detail) for c in checks])
