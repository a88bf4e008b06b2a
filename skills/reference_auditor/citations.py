"""Citation keys against the entries that define them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from chelate.readers.bibliography import Bibliography, Entry
from chelate.readers.documents import Document, Mention
from chelate.readers.includes import LATEX_SUFFIXES
from chelate.skill import Input, Result
from chelate.skill.brevity import some_of

from .conventions import YEAR
from .library import Library
from .spelling import corrections

_LINKS = ("crossref", "xref", "xdata", "entryset", "related")


@dataclass
class _Sources:
    """Where a manuscript's keys may be defined."""

    files: list[Bibliography] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    doubt: str = ""
    """Why a key that is in none of these may still be defined."""


def check_citations(
    source: Input, document: Document, library: Library, result: Result
) -> dict[str, Any]:
    """Report the keys that lead nowhere, and return the manuscript's `data`."""
    latex = source.suffix in LATEX_SUFFIXES
    sources = _named(source, document, library) or _unnamed(source, document, library)
    entries = _by_key(sources.files, result)
    known = sources.listed | entries.keys()
    folded = {key.lower(): key for key in sorted(known)}
    citations = document.citations
    if not latex:
        citations = _without_handles(document, folded, result)
    respelled = {
        c.name: folded[c.name.lower()]
        for c in citations
        if c.name not in known and c.name.lower() in folded
    }
    strays = [citation for citation in citations if citation.name.lower() not in folded]
    for citation in citations:
        if citation.name.lower() in folded:
            result.checked(citation.place.path)
        if right := respelled.get(citation.name):
            who = "BibTeX accepts that, but Biber does not" if latex else "pandoc will not find it"
            message = f"`{citation.name}` is spelled `{right}` in the bibliography: {who}"
            add = result.warning if latex else result.error
            add(
                "key-case", message, citation.place, hint=f"Write `{right}`.", subject=citation.name
            )
    missing = _report_strays(strays, sources, sorted(known), result)
    cited = {citation.name for citation in citations}
    meant = cited.union(respelled.values())
    used = _reached(entries if document.cites_all else meant, entries)
    for bibliography in sources.files:
        library.cite(bibliography, used.intersection(bibliography.entries))
    idle = [item for item in document.listed_keys if item.name not in meant]
    if idle and cited:
        message = f"listed, but never cited: {some_of([item.name for item in idle])}"
        result.warning("unused-entry", message, idle[0].place)
    unused = {entry.key for entry in entries.values() if entry not in used}
    return {
        "cited": sorted(cited),
        "missing": sorted(missing),
        "unused": sorted(unused.union(item.name for item in idle)),
        "case_mismatch": respelled,
    }


def _named(source: Input, document: Document, library: Library) -> _Sources | None:
    """The bibliographies that the manuscript names, and the list that it holds itself."""
    names = [named.name for named in document.bibliographies]
    sources = _Sources(listed={key.name for key in document.listed_keys + document.inline_keys})
    if not names and not sources.listed:
        return None
    for name in dict.fromkeys(names):
        file = source.beside(name) or source.files.locate(name)
        if file and file.suffix not in (".bib", ".bibtex"):
            sources.doubt = f"{name} is not BibTeX or biblatex"
        elif file and (bibliography := library.open(file)):
            sources.files.append(bibliography)
        else:
            sources.doubt = f"{name} {'could not be read' if file else 'is not in the project'}"
    return sources


def _unnamed(source: Input, document: Document, library: Library) -> _Sources:
    """A bibliography nearby is taken to be the manuscript's own if it holds a cited key."""
    unresolved = {citation.name for citation in document.citations}
    files = []
    for file in filter(None, map(library.open, library.near(source) if unresolved else [])):
        if held := unresolved.intersection(entry.key for entry in file.entries):
            files.append(file)
            unresolved -= held
    if not files:
        return _Sources(doubt="the document names no bibliography, and none nearby has its keys")
    absent = [part.name for part in document.missing_inputs]
    return _Sources(files, doubt=f"{some_of(absent)} is not in the project" if absent else "")


def _by_key(files: Sequence[Bibliography], result: Result) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for entry in (entry for file in files for entry in file.entries if entry.key):
        first = entries.setdefault(entry.key, entry)
        if first.place.path != entry.place.path:
            message = f"`{entry.key}` is also defined at {first.place}"
            result.warning("duplicate-key", message, entry.place, hint="Keep one.")
    aliases = {alias: entry for entry in entries.values() for alias in entry.keys_in("ids")}
    return aliases | entries


def _without_handles(document: Document, folded: dict[str, str], result: Result) -> list[Mention]:
    """Markdown's citations, less each bare `@name` that may be a person or a decorator."""
    bracketed = {citation.name for citation in document.citations if not citation.bare}
    # `[@name]` is a link if a definition points it at a profile.
    bracketed -= {link.name.rstrip("/").rpartition("/")[2] for link in document.links}
    bare = (c.name.lower() for c in document.citations if c.name not in bracketed)
    near = corrections((name for name in bare if name not in folded), list(folded))
    readme = PurePosixPath(document.path).stem.lower() == "readme"
    scholarly = document.bibliographies or (folded and not readme)
    citations = []
    for citation in document.citations:
        name = citation.name
        like_a_key = name.lower() in near or (YEAR.search(name) and not name[0].isdigit())
        if name.lower() in folded or name in bracketed or (like_a_key and scholarly):
            citations.append(citation)
        elif document.bibliographies:
            message = f"`@{name}` is not in the bibliography, and may or may not be a citation"
            hint = f"If it is not one, write \\@{name}."
            result.unchecked("unresolved-citation", message, citation.place, hint=hint)
    return citations


def _report_strays(
    strays: Sequence[Mention], sources: _Sources, known: Sequence[str], result: Result
) -> set[str]:
    """Returns the keys that are shown to be missing."""
    if strays and sources.doubt:
        keys = list(dict.fromkeys(stray.name for stray in strays))
        message = f"{some_of(keys)} could not be resolved: {sources.doubt}"
        result.unchecked("unresolved-citation", message, strays[0].place)
        return set()
    commented = {key: place for file in sources.files for key, place in file.commented.items()}
    where = some_of([file.path for file in sources.files]) or "the reference list"
    missing = set()
    hints = corrections((stray.name for stray in strays), known)
    for stray in strays:
        if place := commented.get(stray.name):
            message = f"`{stray.name}` is commented out at {place}: only BibTeX still reads it"
            result.unchecked("unresolved-citation", message, stray.place)
            continue
        hint = hints.get(stray.name, "Add its entry.")
        message = f"`{stray.name}` is cited, but is not in {where}"
        result.error("missing-citation", message, stray.place, hint=hint, subject=stray.name)
        result.checked(stray.place.path)
        missing.add(stray.name)
    return missing


def _reached(keys: Iterable[str], entries: dict[str, Entry]) -> set[Entry]:
    """The entries of these keys, and those that they bring with them."""
    pending = [entries[key] for key in keys if key in entries]
    reached = set()
    while pending:
        if (entry := pending.pop()) not in reached:
            reached.add(entry)
            pending += filter(None, [entry.parent, *map(entries.get, entry.keys_in(*_LINKS))])
    return reached
