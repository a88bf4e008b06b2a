"""How one document includes another. The planner calls this, so it imports nothing heavy."""

import posixpath
import re
from pathlib import Path

from chelate.errors import InputError
from chelate.readers.text import read_text

LATEX_SUFFIXES = (".tex", ".ltx")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".qmd", ".rmd")
VERBATIM = r"(?:[BL]?Verbatim|verbatim|lstlisting|minted|alltt|comment|filecontents|Sinput)\*?"

LATEX_INCLUDE = re.compile(
    r"""\\(?:
        (?:sub)?(?:import|inputfrom|includefrom)\*?\s*\{(?P<folder>[^{}\n]*)\}\s*
        | (?:input|include|subfile|subfileinclude|InputIfFileExists)\s*
    )\{(?P<name>[^{}\n]+)\}
    | \\input[ \t]+(?P<bare>[^\s{}\\%]+)""",
    re.VERBOSE,
)
MARKDOWN_INCLUDE = re.compile(
    r"""\{\{<[ ]*include[ ]+(?P<name>[^<>\n]+)>\}\}
    | (?:^[ ]*```+[ ]*\{r\b[^\n]{0,200}?\bchild[ ]*= | ^\#\|[ ]*child:)(?P<children>[^\n]+)""",
    re.VERBOSE | re.MULTILINE,
)
_CHILD = re.compile(r"""["']([^"'\n]+\.[rq]?md)["']|^ *([^\s"']+\.[rq]?md) *$""", re.IGNORECASE)
_LATEX_UNREAD = re.compile(
    rf"\\[\\%]|%.*|\\verb\*?([^a-zA-Z\s]).{{0,200}}?\1|\\iffalse\b(?s:.*?)(?:\\(?:fi|else)\b|\Z)"
    rf"|\\begin\{{({VERBATIM})\}}(?s:.*?)(?:\\end\{{\2\}}|\Z)|\\end\{{document\}}(?s:.*)"
)
_MARKDOWN_UNREAD = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def latex_target(include: re.Match[str]) -> str:
    """The file that a match of `LATEX_INCLUDE` names, as it is written."""
    name = (include["name"] or include["bare"]).strip().strip('"')
    return posixpath.join(include["folder"] or "", name)


def latex_candidates(name: str) -> list[str]:
    """The files that TeX tries for a name, in its order."""
    if name.lower().endswith(LATEX_SUFFIXES):
        return [name]
    return [f"{name}.tex", name] if posixpath.splitext(name)[1] else [f"{name}.tex"]


def markdown_targets(text: str) -> list[str]:
    """The files of Quarto's `include` shortcodes and knitr's `child` options in `text`."""
    names = []
    for include in MARKDOWN_INCLUDE.finditer(text):
        if include["name"]:
            names.append(include["name"].strip().strip("\"'"))
        else:
            names += [quoted or bare for quoted, bare in _CHILD.findall(include["children"])]
    return names


def included_names(file: Path) -> list[str]:
    """The paths that a file may include, relative to the main document's folder.

    A file that cannot be read includes nothing: its reader will say what is wrong with it.
    """
    suffix = file.suffix.lower()
    if suffix not in LATEX_SUFFIXES + MARKDOWN_SUFFIXES:
        return []
    try:
        text = read_text(file, file.name)
    except (InputError, OSError):
        return []
    if suffix in MARKDOWN_SUFFIXES:
        names = markdown_targets(_MARKDOWN_UNREAD.sub("", text))
    else:
        includes = LATEX_INCLUDE.finditer(_LATEX_UNREAD.sub(" ", text))
        names = [name for include in includes for name in latex_candidates(latex_target(include))]
    return list(dict.fromkeys(map(posixpath.normpath, names)))
