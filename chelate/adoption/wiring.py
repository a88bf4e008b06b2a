"""Joins drafts by the files that one writes and another reads, in an order that runs."""

import os
from pathlib import Path

from chelate.adoption.drafts import Draft
from chelate.adoption.survey import Survey, covering
from chelate.adoption.usage import is_absolute, is_outside
from chelate.workspace.patterns import find, is_glob, matcher


def wire(root: Path, drafts: list[Draft], found: Survey) -> list[Draft]:
    """The drafts that can run, in order. Each of the others is given its obstacle."""
    _choose_among_rivals(root, drafts)
    while True:
        steps = _ordered([draft for draft in drafts if not draft.usage.obstacle])
        for step in steps:
            step.outputs = _outputs(step, steps)
        for position, step in enumerate(steps):
            _connect(root, step, steps[:position], steps[position:], found)
        if not any(step.usage.obstacle for step in steps):
            return steps


def _overlap(one: str, other: str) -> bool:
    if not (is_glob(one) or is_glob(other)):
        return f"{other}/".startswith(f"{one}/")
    return bool(matcher([one]).match(other) or matcher([other]).match(one))


def _is_read(path: str, reader: Draft) -> bool:
    return any(_overlap(read, path) for read in reader.usage.reads)


def _choose_among_rivals(root: Path, drafts: list[Draft]) -> None:
    """Of two versions of one analysis, the one that was saved last is taken."""
    makers: dict[str, Draft] = {}
    for draft in sorted(drafts, key=lambda d: int((root / d.path).lstat().st_mtime))[::-1]:
        usage = draft.usage
        if changed := [path for path in usage.writes if usage.reads.get(path)]:
            usage.obstacle = usage.obstacle or f"it overwrites its own input {changed[0]}"
        if taken := [path for path in usage.writes if path in makers and not is_glob(path)]:
            usage.obstacle = usage.obstacle or f"{makers[taken[0]].path} writes {taken[0]} too"
        if not usage.obstacle:
            makers |= dict.fromkeys(usage.writes, draft)


def _ordered(drafts: list[Draft]) -> list[Draft]:
    """By name, except that a step waits for those whose files it reads, or may read."""
    needs = {
        draft.path: {
            maker.path
            for maker in drafts
            if maker is not draft and any(_is_read(path, draft) for path in maker.usage.writes)
        }
        for draft in drafts
    }
    order: dict[str, Draft] = {}
    while waiting := [draft for draft in drafts if draft.path not in order]:
        ready = [draft for draft in waiting if needs[draft.path] <= order.keys()] or waiting
        first = min(ready, key=lambda draft: draft.usage.reads_more)
        order[first.path] = first
    return list(order.values())


def _outputs(step: Draft, steps: list[Draft]) -> list[str]:
    """Where not all are sure none are declared, so that all are kept, unless a step needs some."""
    usage, others = step.usage, [other for other in steps if other is not step]
    needed = [path for path in usage.writes if any(_is_read(path, other) for other in others)]
    if not needed and (usage.writes_more or not all(usage.writes.values())):
        return []
    return [path for path, sure in usage.writes.items() if sure or path in needed]


def _connect(
    root: Path, step: Draft, earlier: list[Draft], rest: list[Draft], found: Survey
) -> None:
    usage = step.usage
    made = [output for other in earlier for output in other.outputs]
    unmade = [*usage.writes, *(output for other in rest for output in other.outputs)]
    is_unmade = matcher(unmade).match
    inputs: list[str] = []
    for path, sure in usage.reads.items():
        if is_outside(path):
            reachable = is_absolute(path) and os.path.exists(os.path.expanduser(path))
            usage.reads_outside |= reachable and sure
            if sure and not reachable:
                usage.obstacle = f"it reads {path}, which is not in the project"
            continue
        fed = [output for output in made if _overlap(path, output)]
        files = [file for file in find(root, [path]) if not is_unmade(file)]
        if sure and not (fed or files):
            usage.obstacle = f"it reads {path}, which nothing has made by then"
        elif path == "results" or any(_overlap(path, output) for output in unmade):
            inputs += [*covering(files, [*unmade, *found.everything]), *fed]
        elif fed or files:
            inputs.append(path)
    # The engine keeps `skills/` out of the source files that every step gets.
    inputs += sorted({"skills/**" for path in usage.imports if path.startswith("skills/")})
    if usage.reads_more:
        wide = covering((file for file in found.data if not is_unmade(file)), unmade)
        inputs = [*wide, *(path for path in (*inputs, *made) if not matcher(wide).match(path))]
    step.inputs = list(dict.fromkeys(inputs))
