"""Each reference against the record that its identifier, or a search, leads to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from chelate.skill import Result
from chelate.skill.brevity import some_of
from chelate.skill.lookup import Absent, Answer, Elsewhere, Lookup, Unknown, Work

from .judgement import is_the_work, judge
from .likeness import likely_title, likeness
from .reference import Reference

_WEB_TYPES = frozenset({"online", "electronic", "www", "webpage", "software"})
_NOT_WORKS = frozenset({"set", "xdata"})
_VERSION = re.compile(r"v([0-9]+)$")
_MOST_VERSIONS = 20


def verify(references: Sequence[Reference], lookup: Lookup, result: Result) -> None:
    verification = _Verification(lookup, result)
    unidentified = verification.by_identifier(references)
    verification.by_search([reference for reference in unidentified if reference.cited])
    verification.sum_up()


class _Verification:
    def __init__(self, lookup: Lookup, result: Result) -> None:
        self.lookup = lookup
        self.result = result
        self.unreached: dict[tuple[str | None, str], dict[Reference, None]] = defaultdict(dict)
        """The references of a file that one cause left unchecked."""

    def by_identifier(self, references: Sequence[Reference]) -> list[Reference]:
        """Returns the references that have no identifier to go by."""
        dois = self.lookup.dois(doi for reference in references for doi in reference.dois)
        papers = self.arxiv_papers([reference for reference in references if reference.arxiv])
        unidentified = []
        for reference in references:
            answers = {}
            if reference.dois:
                doi = next((d for d in reference.dois if not isinstance(dois[d], Absent)), None)
                if doi or not reference.doi_in_doubt:
                    doi = doi or reference.dois[0]
                    answers["doi"] = f"the DOI {doi}", dois[doi]
                elif reference.cited:
                    said = f"the DOI {reference.dois[-1]} does not exist, but may have been misread"
                    message = f"{reference.name}: {said}"
                    self.result.unchecked("unknown-identifier", message, reference.at("doi"))
            if reference.arxiv:
                answers["arxiv"] = f"arXiv:{reference.arxiv}", papers[reference]
            if not answers and (reference.text or reference.entry):
                unidentified.append(reference)
            for part, (identifier, answer) in answers.items():
                self.settle(reference, part, identifier, answer)
        return unidentified

    def arxiv_papers(self, references: Sequence[Reference]) -> Mapping[Reference, Answer]:
        """The latest version of each paper or, if it was renamed, the one with the cited title."""
        names = {reference: _VERSION.sub("", reference.arxiv or "") for reference in references}
        latest = self.lookup.arxiv_ids(names.values())
        papers = {reference: latest[name] for reference, name in names.items()}
        renamed = [
            (reference, paper, f"{names[reference]}v{number}")
            for reference, paper in papers.items()
            if isinstance(paper, Work)
            and (last := _VERSION.search(paper.arxiv or ""))
            and likeness(reference, paper).title in ("near", "other")
            for number in range(1, min(int(last[1]), _MOST_VERSIONS))
        ]
        versions = self.lookup.arxiv_ids(name for _, _, name in renamed)
        for reference, paper, name in renamed:
            version = versions[name]
            if isinstance(version, Work) and likeness(reference, version).title == "same":
                papers[reference] = replace(paper, title=version.title, authors=version.authors)
        return papers

    def settle(self, reference: Reference, part: str, identifier: str, answer: Answer) -> None:
        match answer:
            case Work():
                if judge(reference, answer, part, identifier, self.result):
                    self.decided(reference)
            case Absent(registry):
                said = f"{identifier} does not exist, says {registry}"
                hint = "Look for a slip in it, or find the work again."
                reference.fault(self.result, "unknown-identifier", part, said, hint)
                self.decided(reference)
            case Elsewhere() if not reference.text:
                self.decided(reference)
            case Elsewhere(agency):
                self.leave(reference, f"the DOI exists, but its record at {agency} was not read")
            case Unknown(reason):
                self.leave(reference, reason)

    def by_search(self, references: Sequence[Reference]) -> None:
        wanted = []
        for reference in references:
            kind = reference.entry.type if reference.entry else ""
            if kind in _WEB_TYPES:
                self.leave(reference, "no service lists web pages and software that have no DOI")
            elif kind not in _NOT_WORKS and not reference.text:
                self.leave(reference, "there is no title or author to search by")
            elif kind not in _NOT_WORKS:
                wanted.append(reference)
        nearest = self.lookup.nearest(reference.text for reference in wanted)
        titles = {}
        for reference in wanted:
            if not self.found(reference, nearest[reference.text]):
                titles[reference] = likely_title(reference)
        # Machine learning's conferences register no DOIs, but their papers are on arXiv.
        preprints = self.lookup.preprints(filter(None, titles.values()))
        for reference, title in titles.items():
            if not self.found(reference, preprints.get(title, [])):
                message = f"{reference.name} was not found, but Crossref and arXiv do not list all"
                hint = "Check it yourself, and add its DOI if it has one."
                self.result.unchecked("unverified-reference", message, reference.place, hint=hint)

    def found(self, reference: Reference, candidates: list[Work] | Unknown) -> bool:
        """Whether a search has left nothing more to ask about the reference."""
        if isinstance(candidates, Unknown):
            self.leave(reference, candidates.reason)
            return True
        if work := next((work for work in candidates if is_the_work(reference, work)), None):
            judge(reference, work, "title", "its record", self.result)
            self.decided(reference)
        return work is not None

    def decided(self, reference: Reference) -> None:
        self.result.checked(reference.place.path)
        self.result.evidence = "EMPIRICAL"

    def leave(self, reference: Reference, reason: str) -> None:
        if reference.cited:
            self.unreached[reference.place.path, reason][reference] = None

    def sum_up(self) -> None:
        for (_, reason), references in self.unreached.items():
            names = [reference.name for reference in references]
            count = "1 reference was" if len(names) == 1 else f"{len(names)} references were"
            self.result.unchecked(
                "not-looked-up",
                f"{count} not verified: {reason} ({some_of(names, 3)})",
                next(iter(references)).place,
                hint="To let the offline checks alone decide, set lookups = false.",
            )
