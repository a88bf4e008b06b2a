"""One key for several entries, and one work under several keys."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from chelate.readers.bibliography import Entry
from chelate.readers.bibliography.wording import plain, surname, words
from chelate.skill import Result
from chelate.skill.brevity import some_of


def report_repeated_keys(entries: Sequence[Entry], result: Result) -> list[str]:
    repeated = _groups(entries, lambda entry: entry.key)
    for group in repeated:
        key, lines = group[0].key, _lines(group)
        if _one_work(group):
            message, hint = f"`{key}` is entered more than once, on {lines}", "Keep one."
            add = result.warning
        else:
            message = f"`{key}` is the key of different works, on {lines}"
            hint = "Rename one, and see which of them each citation means."
            add = result.error
        for entry in group:
            add("duplicate-key", message, entry.place, hint=hint, subject=f"{key} {entry.title}")
    spellings = {entry.key: entry for entry in reversed(entries)}.values()
    for group in _groups(reversed(spellings), lambda entry: entry.key.lower()):
        message = f"{_keys(group)} differ only in case, so BibTeX takes them for one key"
        result.warning("key-case", message, group[-1].place, hint="Rename one.")
    return [group[0].key for group in repeated]


def report_repeated_works(entries: Sequence[Entry], result: Result) -> list[list[str]]:
    """The keys of each work that is entered under more than one."""
    reported: dict[frozenset[str], list[str]] = {}
    for rule, group, shared in [
        *(("duplicate-doi", g, f"the DOI {g[0].doi}") for g in _groups(entries, lambda e: e.doi)),
        *(("duplicate-title", g, "a title and first author") for g in _groups(entries, _identity)),
    ]:
        keys = list(dict.fromkeys(entry.key for entry in group))
        dois = [entry.doi for entry in group]
        registered_apart = all(dois) and len(set(dois)) == len(dois)
        if len(keys) > 1 and frozenset(keys) not in reported and not registered_apart:
            reported[frozenset(keys)] = keys
            message = f"{_keys(group)} share {shared}, on {_lines(group)}"
            hint = "If they are one work, cite one key and remove the rest."
            result.warning(rule, message, group[1].place, hint=hint, subject=" ".join(keys))
    return list(reported.values())


def _groups(entries: Iterable[Entry], trait: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    """The sets of two or more entries that have the same trait, if they have it at all."""
    groups = defaultdict(list)
    for entry in entries:
        if value := trait(entry):
            groups[value].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def _identity(entry: Entry) -> tuple[str, ...]:
    if not (title := "".join(words(entry.title))):
        return ()
    author = "".join(surname(plain(name)) for name in entry.authors[:1])
    # Editions and volumes of a book share its title.
    part = entry.get("volume") if "book" in entry.type else ""
    return title, author, entry.get("edition"), part


def _one_work(group: Sequence[Entry]) -> bool:
    """Whether it makes no difference which of them a citation reaches."""
    dois = {entry.doi for entry in group}
    if None not in dois:
        return len(dois) == 1
    titles = {"".join(words(entry.title)) for entry in group}
    return len(titles) == 1 and len({_identity(entry)[1:2] for entry in group} - {("",)}) <= 1


def _lines(group: Sequence[Entry]) -> str:
    return "lines " + some_of([str(entry.place.line) for entry in group])


def _keys(group: Sequence[Entry]) -> str:
    return some_of([f"`{entry.key}`" if entry.key else "an entry without a key" for entry in group])
