"""References to figures, tables, equations and sections, against their labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from chelate.readers.documents import Document, Mention, read_document
from chelate.readers.includes import LATEX_SUFFIXES
from chelate.readers.text import read_text
from chelate.skill import Input, Result
from chelate.skill.brevity import some_of

from .spelling import corrections

# Packages and classes define these themselves.
_BUILT_IN = frozenset(
    {"FirstPage", "LastPage", "VeryLastPage", "LastPages", "TotPages", "LastBibItem"}
)
# For each label, subfig and subcaption make one more, and so does cleveref.
_DERIVED = re.compile(r"^sub@|@cref$")
_OF_A_PACKAGE = re.compile(r"@|^acro:|^pagesLTS\.")
_BOOK_FILES = ("_quarto.yml", "_bookdown.yml", "index.Rmd")
_REFERRING = re.compile(r"\\[A-Za-z]*ref[a-z]*\*?[{\[(][^{}\[\]()]*+|(?<!\\)%.*|@[\w:.-]++")
_ARGUMENT = re.compile(r"""[{\[="'#] ?([\w:.-]++)(?=[}\],"'])""")
_WHOLE_DOCUMENT = re.compile(r"\\document(?:class|style)\s*(?:\[[^\[\]]*+\])?\s*\{(?!subfiles)")
_PREFIXED = re.compile(r"\\externaldocument\s*\[([^\[\]]*+)\](?:\[nocite\])?\s*\{([^{}]*+)\}")


def check_cross_references(manuscripts: Sequence[tuple[Input, Document]], result: Result) -> None:
    everywhere = {name for manuscript in manuscripts for name in _targets(*manuscript)}
    for source, document in manuscripts:
        if document.cross_references:
            with result.reading(source.path):
                _check(source, document, everywhere, result)


def _targets(source: Input, document: Document) -> set[str]:
    """Its labels and, in Markdown, the ones that pandoc makes of its headings."""
    headings = [] if source.suffix in LATEX_SUFFIXES else document.of("heading")
    made = (re.sub(r"^[\W\d_]+|[^\w\s.-]", "", heading.text.lower()) for heading in headings)
    return {label.name for label in document.labels}.union("-".join(text.split()) for text in made)


def _check(source: Input, document: Document, everywhere: set[str], result: Result) -> None:
    latex = source.suffix in LATEX_SUFFIXES
    in_book = not latex and any(map(source.beside, _BOOK_FILES))
    labels = Counter(label.name for label in document.labels)
    known = _BUILT_IN.union(everywhere if in_book else _targets(source, document))
    strays = []
    for reference in document.cross_references:
        if reference.name in known or _DERIVED.sub("", reference.name) in known:
            result.checked(reference.place.path)
        else:
            strays.append(reference)
    referred = {reference.name for reference in document.cross_references}
    for name, label in {label.name: label for label in document.labels}.items():
        if latex and labels[name] > 1 and name in referred:
            message = f"the label `{name}` is defined {labels[name]} times, and the last one wins"
            result.warning("duplicate-label", message, label.place, hint="Rename one.")
    if strays:
        _report(strays, source, document, in_book, result)


def _report(
    strays: Sequence[Mention], source: Input, document: Document, in_book: bool, result: Result
) -> None:
    parts = filter(None, [source, *map(source.files.locate, document.included)])
    text = "\n".join(read_text(part.file, part.path) for part in parts)
    borrowed, absent = _outside(source, document, text)
    partial = in_book or (source.suffix in LATEX_SUFFIXES and not _WHOLE_DOCUMENT.search(text))
    # A class, a package or a chunk of code can make a label of a name that it is given.
    given = set(_ARGUMENT.findall(_REFERRING.sub(" ", text)))
    hints = corrections((stray.name for stray in strays), [item.name for item in document.labels])
    doubts: dict[tuple[str, str | None], list[Mention]] = defaultdict(list)
    for stray in strays:
        name, hint = stray.name, hints.get(stray.name)
        if name in borrowed:
            result.checked(stray.place.path)
            continue
        if file := next((file for prefix, file in absent.items() if name.startswith(prefix)), None):
            doubt = f"`{file}` may define it, but is not in the project"
        elif partial:
            doubt = "another part of the work may define it"
        elif (own := _DERIVED.sub("", name)) in given or _OF_A_PACKAGE.search(own):
            doubt = "a macro or a chunk of code may make it"
        else:
            message = f"nothing has the label `{name}`"
            result.error("broken-cross-reference", message, stray.place, hint=hint, subject=name)
            result.checked(stray.place.path)
            continue
        doubts[doubt, hint].append(stray)
    # One that is close to a label is likely a slip, so its hint gives it a finding of its own.
    for (doubt, hint), group in doubts.items():
        names = some_of([f"`{name}`" for name in dict.fromkeys(stray.name for stray in group)])
        message = f"no label was found for {names}: {doubt}"
        result.unchecked("unresolved-cross-reference", message, group[0].place, hint=hint)


def _outside(source: Input, document: Document, text: str) -> tuple[set[str], dict[str, str]]:
    """The labels that it borrows, and the absent files by the prefix that their labels get."""
    prefixes = {name: prefix for prefix, name in _PREFIXED.findall(text)}
    borrowed: set[str] = set()
    absent = {}
    for name in dict.fromkeys(other.name for other in document.external_documents):
        prefix = prefixes.get(name, "")
        if other := source.beside(f"{name}.tex"):
            lender = read_document(other)
            borrowed.update(prefix + label.name for label in lender.labels)
            if lender.missing_inputs:
                absent[prefix] = lender.missing_inputs[0].name
        else:
            absent[prefix] = name
    if document.missing_inputs:
        absent[""] = document.missing_inputs[0].name
    return borrowed, absent
