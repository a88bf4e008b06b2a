"""One reference, from a bibliography's entry or from a manuscript's text."""

import re
from dataclasses import dataclass, field

from chelate.readers.bibliography import Entry
from chelate.readers.bibliography.identifiers import is_arxiv_id
from chelate.skill import Place, Result

_PUBLISHER_PAGE = re.compile(r"(?:https?://|www\.)(?!(?:dx\.|www\.)?doi\.org/)\S*$")
_PAGE_ENDING = re.compile(
    r"(?:v[0-9]+)?(?:[./](?:full|abstract|abs|meta|short|long|e?pdf|html?|svg))*/?(?:[#&].*)?$"
)


@dataclass(eq=False)
class Reference:
    name: str
    """What messages call it."""
    place: Place
    text: str = ""
    """The whole of it as printed. Empty for a bare identifier, which has only to exist."""
    entry: Entry | None = None
    cited: bool = True
    dois: list[str] = field(default_factory=list)
    """The ways to read its DOI, the likeliest first."""
    doi_in_doubt: bool = False
    """Whether its DOI may be none of those: one cut from an address, or broken by a PDF."""
    arxiv: str | None = None
    places: dict[str, Place] = field(default_factory=dict)
    """Where its `doi` and `arxiv` identifiers stand."""

    def at(self, part: str) -> Place:
        return self.places.get(part) or (self.entry.place_of(part) if self.entry else self.place)

    def fault(self, result: Result, rule: str, part: str, said: str, hint: str | None) -> None:
        """Report what is shown to be wrong. In an entry that nothing cites, it harms no paper."""
        add = result.error if self.cited else result.warning
        add(rule, f"{self.name}: {said}", self.at(part), hint=hint)

    def take_doi(self, doi: str, text: str, start: int, place: Place) -> None:
        """Adopt a DOI that stands at `start` in `text`."""
        self.dois = [doi]
        self.places["doi"] = place
        if _PUBLISHER_PAGE.search(text, max(start - 200, 0), start) or re.search("[#&]|/$", doi):
            self.dois.append(_PAGE_ENDING.sub("", doi))
            self.doi_in_doubt = True

    def take_arxiv(self, name: str, place: Place, result: Result) -> None:
        self.places["arxiv"] = place
        if is_arxiv_id(name):
            self.arxiv = name
        else:
            hint = "They read like 1501.00001, or before 2015 like 0704.0001 or hep-th/9901001."
            said = f"`{name}` is not an identifier that arXiv can have given out"
            self.fault(result, "malformed-identifier", "arxiv", said, hint)

    def reject_doi(self, written: str, result: Result) -> None:
        hint = "A DOI reads like 10.1234/abc, with no spaces."
        self.fault(result, "malformed-identifier", "doi", f"`{written[:80]}` is not a DOI", hint)
