"""Math as the gates want it: the formula alone, without labels and numbering."""

import re

from chelate.readers.documents.draft import Draft
from chelate.readers.documents.latex.vocabulary import CITATION
from chelate.readers.documents.model import Mention, Passage
from chelate.readers.documents.reading import Reading

_NOT_MATH = re.compile(
    r"\\label\s*\{(?P<label>[^{}]*)\}|\\tag\*?\s*\{[^{}]*\}"
    r"|\\(?:nonumber|notag|ensuremath|qedhere)(?![a-zA-Z])|\(\\#(?P<bookdown>eq:[\w/-]+)\)"
    r"|(?=\\(?:eq|[cC]|auto)?ref\{(?P<reference>[^{}]*)\})"
    rf"|(?=\\{CITATION.pattern}\*?(?:\[[^\[\]]*\]){{0,2}}\{{(?P<keys>[^{{}}]*)\}})"
)


def add_formula(reading: Reading, source: Passage, *, display: bool, rows: str = "") -> None:
    """`rows` names the environment to put around a formula of several rows."""
    document, formula, done = reading.document, Draft(), 0
    if rows:
        formula.add(f"\\begin{{{rows}}}", source.place())
    for found in _NOT_MATH.finditer(source.text):
        formula.copy(source, done, found.start())
        done, place = found.end(), source.place(found.start())
        if label := found["label"] or found["bookdown"]:
            document.labels.append(Mention(label.strip(), place))
        elif found.lastgroup:
            mentions = document.citations if found["keys"] else document.cross_references
            mentions += [Mention(name.strip(), place) for name in found[found.lastgroup].split(",")]
    formula.copy(source, done)
    if rows:
        formula.add(f"\\end{{{rows}}}", source.marks[-1][1])
    reading.math(formula.finish(source.place()), display=display)
