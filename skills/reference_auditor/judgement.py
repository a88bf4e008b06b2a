"""What a difference between a reference and a record shows, and what it only suggests."""

from chelate.readers.bibliography.wording import words
from chelate.skill import Result
from chelate.skill.brevity import some_of
from chelate.skill.lookup import Work

from .conventions import IDENTIFIER
from .likeness import Likeness, likeness
from .reference import Reference


def is_the_work(reference: Reference, work: Work) -> bool:
    """Whether a search found the reference itself. It always finds something."""
    alike = likeness(reference, work)
    # A preprint comes out years before the paper, and a book's editions years apart.
    in_time = alike.year_gap is None or alike.year_gap <= (3 if work.source == "arXiv" else 1)
    return alike.title == "same" and bool(alike.shares_authors) and in_time


def judge(reference: Reference, work: Work, part: str, identifier: str, result: Result) -> bool:
    """Report how the work that `part` leads to differs. Returns whether that was decided."""
    if not reference.text:
        _judge_standing(reference, work, part, result)
        return True
    alike = likeness(reference, work)
    record = _described(work)
    if _is_another_work(alike, work):
        said = f"{identifier} belongs to another work: {record}"
        hint = "Correct the identifier, or the title and authors."
        reference.fault(result, "wrong-identifier", part, said, hint)
        return True
    _judge_standing(reference, work, part, result)
    identified = alike.title == "same" or _agrees_otherwise(reference, work, alike)
    if identified:
        _judge_details(reference, work, alike, result)
    elif reference.cited:
        message = f"{reference.name}: {identifier} may be another work, or another name for it"
        hint = f"Compare it with the record: {record}."
        result.unchecked("uncertain-match", message, reference.at(part), hint=hint)
    return identified


def _agrees_otherwise(reference: Reference, work: Work, alike: Likeness) -> bool:
    """Whether the rest makes up for the title. Authors write several papers a year."""
    if alike.title == "other" or not alike.shares_authors:
        return False
    if alike.title == "near":
        volume = reference.entry.text("volume") if reference.entry else ""
        return not (volume and work.volume) or words(volume) == words(work.volume)
    if work.volume and not alike.year_gap:
        return set(words(work.volume)) <= set(words(IDENTIFIER.sub(" ", reference.text)))
    return alike.title == "untold" and not alike.year_gap


def _is_another_work(alike: Likeness, work: Work) -> bool:
    # Software and data are renamed between releases, and a preprint when it is published.
    fixed = work.source == "Crossref" and work.type != "posted-content"
    if alike.title == "other":
        return fixed or alike.shares_authors is False
    return alike.title == "near" and alike.shares_authors is False and work.source != "DataCite"


def _judge_details(reference: Reference, work: Work, alike: Likeness, result: Result) -> None:
    def warn(rule: str, part: str, said: str) -> None:
        result.warning(rule, f"{reference.name}: {said}", reference.at(part))

    if alike.title == "near":
        warn("title-mismatch", "title", f'{work.source} gives the title as "{work.title}"')
    authors = f"{work.source} gives the authors as {_authors(work)}"
    if alike.shares_authors is False and work.source != "DataCite":
        reference.fault(result, "author-mismatch", "author", authors, "Take them from the record.")
    elif alike.shares_authors is False:  # Repositories hold account names as often as real ones.
        warn("author-mismatch", "author", authors)
    elif alike.strangers and len(work.authors) > 1:
        warn("author-mismatch", "author", f"{authors}, without {some_of(alike.strangers)}")
    entry = reference.entry
    published = not entry or entry.get("journal", "journaltitle", "booktitle")
    journal_date = work.source == "arXiv" and published and not _is_preprint(reference)
    if alike.year_gap and not journal_date:
        said = f"{work.source} gives the year as {work.years[0]}"
        part = "year" if entry and "year" in entry.named else "date"
        # A paper is often online in one year and in print the next.
        if alike.year_gap > 1 and work.type == "journal-article":
            reference.fault(result, "year-mismatch", part, said, "Take it from the record.")
        else:
            warn("year-mismatch", part, said)


def _is_preprint(reference: Reference) -> bool:
    return "arxiv preprint" in reference.text.lower()


def _judge_standing(reference: Reference, work: Work, part: str, result: Result) -> None:
    if work.retracted:
        hint = "Cite another work or, if you cite it as retracted, waive this finding."
        reference.fault(result, "retracted", part, f"{_described(work)} has been retracted", hint)
    for update, said in [
        ("expression_of_concern", "its journal has published an expression of concern"),
        ("partial_retraction", "a part of it has been retracted"),
        ("withdrawn", "its comment on arXiv says that it was withdrawn"),
    ]:
        if update in work.updates:
            result.warning("questioned", f"{reference.name}: {said}", reference.at(part))


def _authors(work: Work) -> str:
    return some_of([author.family for author in work.authors], 3)


def _described(work: Work) -> str:
    credit = ", ".join(filter(None, [_authors(work), *map(str, work.years[:1])]))
    return f'"{work.title}" ({credit})' if credit else f'"{work.title}"'
