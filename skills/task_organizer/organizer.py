"""Shows, applies, undoes or redoes a plan, and writes the index."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal

from filelock import FileLock

from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.markdown import markdown_table

from .journal import FOLDER, Journal
from .plan import ZONES, make_plan
from .survey import duplicates, files_in

MOST_ALIKE = 50
INDEX = "_broadcast/FILES.md"


class Options(SkillOptions):
    action: Literal["plan", "apply", "undo", "redo"] = "plan"
    """`apply` carries out the plan that was shown last, if it still holds."""
    folder: str = "."
    """The folder to sort, inside the workspace."""


def run(job: Job[Options]) -> Result:
    root, action = job.files.root, job.options.action
    folder = _folder(root, job.options.folder)
    result = Result()
    (root / FOLDER).mkdir(parents=True, exist_ok=True)
    with FileLock(root / FOLDER / "lock"):
        journal = Journal(root, job.progress)
        unfinished = journal.state.unfinished
        if action in ("undo", "redo"):
            if not journal.step(action):
                result.unchecked("no-history", f"there is nothing to {action}", Place())
        elif unfinished == "redo" and action == "apply":
            journal.step("redo")
        elif unfinished:
            hint = "Set `action` to redo or undo, to move the files one way or the other."
            result.unchecked("interrupted", "an earlier sorting did not finish", Place(), hint=hint)
        else:
            _plan(job, folder, journal, result)
    for path, reason in islice(journal.stuck.items(), MOST_ALIKE):
        result.unchecked("not-moved", f"this was not moved: {reason}", Place(path))
    if journal.moved:
        result.data = {old: {"moved_to": new} for old, new in journal.moved.items()}
        result.summary = _table("Moved", "To", journal.moved, MOST_ALIKE)
    _index(job, result, publish=bool(journal.moved))
    return result


def _folder(root: Path, name: str) -> str:
    folder = (root / name).resolve()
    if not folder.is_dir() or not folder.is_relative_to(root.resolve()):
        raise Unverifiable(f"{name} is not a folder in the workspace", hint="Check `folder`.")
    path = PurePosixPath(folder.relative_to(root.resolve()))
    if path.parts and path.parts[0] in ZONES:
        hint = "Set `folder` to the one with the loose files."
        raise Unverifiable(f"{name} is already in one of the workspace's zones", hint=hint)
    return str(path)


def _plan(job: Job[Options], folder: str, journal: Journal, result: Result) -> None:
    plan = make_plan(job.files.root, folder)
    listing = _table("Move", "To", plan.moves) + _table("Stays", "Because", plan.kept)
    (job.output / "plan.md").write_text(listing or "There is nothing to move.\n", encoding="utf-8")
    if job.options.action == "apply" and plan.moves:
        if plan.moves == journal.state.shown:
            journal.apply(plan.moves)
            return
        message = "nothing was moved, because this plan is new or has changed since it was shown"
        result.unchecked("new-plan", message, Place(), hint="Read it, then apply it again.")
    journal.show(plan.moves)
    result.data = {old: {"move_to": new} for old, new in plan.moves.items()}
    result.data |= {path: {"stays": reason} for path, reason in plan.kept.items()}
    result.summary = _table("Move", "To", plan.moves, MOST_ALIKE) or "There is nothing to move.\n"
    if plan.moves:
        result.summary += "Nothing has moved yet. Set `action` to apply to carry this out.\n"


def _index(job: Job[Options], result: Result, *, publish: bool) -> None:
    root = job.files.root
    paths = files_in(root, ".", set(ZONES) - {"material"})
    notes = {path: f"{(root / path).stat().st_size:,} bytes" for path in paths}
    copies: dict[str, str] = {}
    for group in duplicates(root, paths, job.progress):
        original = min(group, key=lambda path: (len(PurePosixPath(path).name), path))
        copies |= {path: original for path in group if path != original}
    for path, original in copies.items():
        notes[path] += f", the same as {original}"
    for path, original in islice(copies.items(), MOST_ALIKE):
        hint = "Delete one of them if you need only one."
        result.warning("duplicate", f"this is a copy of {original}", Place(path), hint=hint)
    result.checked(None, len(paths))
    index = f"# Files\n\n{_table('File', 'Size', notes)}"
    for file in [job.output / "FILES.md", *([root / INDEX] if publish else [])]:
        file.parent.mkdir(exist_ok=True)
        file.write_text(index, encoding="utf-8")


def _table(left: str, right: str, rows: Mapping[str, str], most: int | None = None) -> str:
    shown = list(islice(rows.items(), most))
    if len(shown) < len(rows):
        shown.append((f"and {len(rows) - len(shown):,} more", ""))
    return f"{markdown_table([left, right], shown)}\n\n" if rows else ""
