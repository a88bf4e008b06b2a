"""Audits every manuscript and bibliography of a project together, so that look-ups batch."""

from collections.abc import Iterator

from pydantic import Field

from chelate.readers.documents import Document
from chelate.skill import Input, Job, Result, SkillOptions
from chelate.skill.brevity import fold_alike, some_of
from chelate.skill.lookup import Lookup
from chelate.skill.manuscript import read_manuscript

from .citations import check_citations
from .cross_references import check_cross_references
from .entries import reference_from
from .library import Library
from .reference import Reference
from .typed import typed_references
from .typed_citations import check_typed_citations
from .verification import verify


class Options(SkillOptions):
    lookups: bool = True
    """False makes no request, and lets the offline checks alone decide the gate."""
    max_searches: int = Field(default=200, ge=0)
    """The most references without an identifier to search for in one run, at a second each."""


def run(job: Job[Options]) -> Result:
    result = Result()
    library = Library([source for source in job.inputs if _is_bibliography(source)], result)
    manuscripts: list[tuple[Input, Document]] = []
    for source in job.inputs:
        job.progress(f"reading {source.path}")
        if not _is_bibliography(source):
            with result.reading(source.path):
                manuscripts.append((source, read_manuscript(source, result)))
    references: list[Reference] = []
    for source, document in manuscripts:
        with result.reading(source.path):
            result.data[source.path] = check_citations(source, document, library, result)
        typed = typed_references(source, document, result)
        if not document.citations:
            check_typed_citations(document, typed, result)
        references += typed
    check_cross_references(manuscripts, result)
    references += _entries(library, result)
    if job.options.lookups:
        with Lookup(job, max_searches=job.options.max_searches) as lookup:
            verify(references, lookup, result)
            result.transient = lookup.transient
    else:
        for reference in references:
            # An entry's syntax, identifiers and use are checked offline. Typed text has only ids.
            examined = reference.entry or reference.dois or reference.arxiv
            result.checked(reference.place.path, bool(examined))
        result.summary = "Look-ups are off: no reference was compared with its record."
    fold_alike(result)
    return result


def _is_bibliography(source: Input) -> bool:
    return "bibliography" in source.kinds


def _entries(library: Library, result: Result) -> Iterator[Reference]:
    for bibliography in library.read():
        used = library.used(bibliography)
        unused = [entry for entry in bibliography.entries if entry.key and entry not in used]
        result.data[bibliography.path] = {"entries": len(bibliography.entries)}
        if unused:
            keys = [entry.key for entry in unused]
            message = f"entries never cited ({len(keys)}): {some_of(keys)}"
            result.warning("unused-entry", message, unused[0].place, subject=" ".join(keys))
        for problem in bibliography.problems:
            if problem.severity == "error":
                message = f"part of an entry could not be read: {problem.message}"
                result.unchecked("broken-entry", message, problem.place, hint=problem.hint)
        for entry in bibliography.entries:
            yield reference_from(entry, result, cited=entry in used)
