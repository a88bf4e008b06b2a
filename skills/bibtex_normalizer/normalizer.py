"""Reports what is wrong with a bibliography, and writes it out in one layout."""

from pathlib import PurePosixPath

from chelate.readers.bibliography import read_bibliography
from chelate.skill import Job, Place, Result, SkillOptions
from chelate.skill.brevity import fold_alike

from .duplicates import report_repeated_keys, report_repeated_works
from .layout import normalized


class Options(SkillOptions):
    """There is one layout, and it has no settings."""


def run(job: Job[Options]) -> Result:
    result = Result()
    path = job.input.path
    bibliography = read_bibliography(job.input)
    entries = bibliography.entries
    for problem in bibliography.problems:
        result.add(
            problem.severity, problem.rule, problem.message, problem.place, hint=problem.hint
        )
    for entry in entries:
        if entry.whole and not entry.key:
            message = f'the entry "{entry.title[:80]}" has no key, so nothing can cite it'
            result.warning("no-key", message, entry.place, hint="Give it a key, or remove it.")
    if not entries and not bibliography.strings and bibliography.text.strip():
        hint = "Export it again as BibTeX or biblatex."
        result.unchecked("no-entries", "the file holds no BibTeX entry", Place(path), hint=hint)
    result.checked(path, len(entries))
    result.data[path] = {
        "entries": len(entries),
        "duplicate_keys": report_repeated_keys(entries, result),
        "duplicate_works": report_repeated_works(entries, result),
    }
    name = PurePosixPath(path).name
    (job.output / name).write_text(normalized(bibliography), encoding="utf-8", newline="\n")
    fold_alike(result)
    return result
