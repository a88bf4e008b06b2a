"""LaTeX, in two passes as TeX itself reads it: expansion, then the text that results.

Both passes jump from command to command with a pattern. pylatexenc's parser steps through every
character, which is too slow for a reader that each gate runs, so only its symbols are used.
"""

from chelate.readers.documents.draft import numbered
from chelate.readers.documents.latex.body import Body
from chelate.readers.documents.latex.expansion import Expansion
from chelate.readers.documents.model import Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.source import Input


def read_latex(reading: Reading, source: Input) -> None:
    read_fragment(reading, numbered(reading.text_of(source), source.path))


def read_fragment(reading: Reading, fragment: Passage) -> None:
    """Read LaTeX on into the current paragraph."""
    Body(reading, *Expansion(reading).of(fragment)).read()
