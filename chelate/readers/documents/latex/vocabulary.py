"""What the commands and environments of LaTeX and its usual packages mean for the text."""

import re
import unicodedata

from chelate.readers.documents.model import Kind
from chelate.readers.tex import MACROS


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _counts(*by_count: str) -> dict[str, int]:
    return {name: count for count, listed in enumerate(by_count) for name in listed.split()}


BLOCKS: dict[str, Kind] = {
    **dict.fromkeys(
        _names("title subtitle part chapter section subsection subsubsection paragraph"), "heading"
    ),
    **dict.fromkeys(_names("subparagraph frametitle bmhead"), "heading"),
    **dict.fromkeys(_names("caption subcaption tablecaption figcaption tbl"), "caption"),
    "abstract": "prose",
}
# Their last option is a caption.
SUBFIGURES = _names("subfloat subfigure subtable subbottom subtop")
NOTES: dict[str, Kind] = {
    **dict.fromkeys(_names("footnote footnotetext thanks marginpar endnote"), "prose"),
    **dict.fromkeys(_names("todo phantom hphantom vphantom deleted sout st pdfcomment"), "comment"),
}
CITATION = re.compile(
    r"(?!At[A-Z]|Declare|(?:re)?new|[a-zA-Z]*(?:style|text\b|font|format|name\b|color))"
    r"(?:[a-zA-Z]*[cC]ite[a-zA-Z]*|(?:text|block)cquote)"
)
CROSS_REFERENCES = _counts(
    "",
    "ref eqref pageref autoref Autoref cref Cref cpageref Cpageref vref Vref nameref subref "
    "labelcref namecref",
    "crefrange Crefrange",
)
FILE_LISTS = {
    **dict.fromkeys(_names("bibliography addbibresource addglobalbib"), "bibliographies"),
    **dict.fromkeys(_names("includegraphics includesvg"), "figures"),
    **dict.fromkeys(_names("label linelabel"), "labels"),
    "externaldocument": "external_documents",
}
READ_IN_PREAMBLE = _names("title subtitle abstract begin end") | FILE_LISTS.keys()

# Commands that print nothing, by how many of the groups after them are not text either.
SILENT = _counts(
    """noindent indent centering raggedright raggedleft maketitle tableofcontents listoffigures
    listoftables newpage clearpage cleardoublepage pagebreak nopagebreak appendix frontmatter
    mainmatter backmatter hline toprule midrule bottomrule addlinespace endhead endfirsthead
    endfoot endlastfoot tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge
    bf it em rm sf tt sc sl bfseries itshape rmfamily sffamily ttfamily scshape upshape normalfont
    selectfont smallskip medskip bigskip vfill hfill protect cprotect relax xspace fi else iftrue
    flushbottom raggedbottom phantomsection printbibliography linenumbers nolinenumbers sloppy
    onecolumn twocolumn singlespacing onehalfspacing doublespacing footnotemark makeatletter
    makeatother FloatBarrier newblock tightlist arraybackslash strut leavevmode ignorespaces
    unskip allowbreak nobreak begingroup endgroup boldmath pause titlepage expandafter csname""",
    """vspace hspace usepackage RequirePackage bibliographystyle pagestyle thispagestyle color
    pagenumbering cline cmidrule rowcolor cellcolor textcolor colorbox index hypersetup noalign
    graphicspath captionsetup lstset sisetup geometry scalebox rotatebox raisebox parbox linespread
    hypertarget hyperlink lstinputlisting verbatiminput includepdf stepcounter refstepcounter
    selectlanguage foreignlanguage bibinfo bibfield setstretch includeonly orcidlink date
    theoremstyle adjustbox captionof""",
    """setlength addtolength setcounter addtocounter resizebox multirow rule fontsize fcolorbox
    newtheorem numberwithin markboth inputminted""",
    "addcontentsline definecolor specialrule",
)
# Environments, by how many of the groups after their beginning are not text.
TABLES = _counts(
    "",
    "tabular longtable supertabular xtabular tblr longtblr deluxetable NiceTabular",
    "tabularx tabulary xltabular",
)
LAYOUTS = _counts(
    "",
    "minipage subfigure subtable multicols spacing thebibliography adjustbox column otherlanguage",
    "wrapfigure wraptable CJK list adjustwidth",
)
# Displayed math, by the environment that holds the same rows inside a formula.
MATH = {
    **dict.fromkeys(_names("equation displaymath math dmath multline"), ""),
    **dict.fromkeys(_names("align flalign alignat eqnarray IEEEeqnarray"), "aligned"),
    "gather": "gathered",
}
STRUCTURAL = frozenset(
    [
        *BLOCKS,
        *CROSS_REFERENCES,
        *FILE_LISTS,
        *MATH,
        *TABLES,
        *_names("cite citep citet footnote item bibitem thebibliography input include begin end"),
        *_names("ce url href SI si num document"),
    ]
)

LIGATURES = {"~": " ", "--": "–", "---": "—", "``": "“", "''": "”"}
SYMBOLS: dict[str, str] = {
    **{
        spec.macroname: spec.simplify_repl
        for spec in MACROS.iter_macro_specs()
        if isinstance(spec.simplify_repl, str) and len(spec.simplify_repl) == 1
    },
    **{
        f"text{name}": unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('mbd', 'md')}")
        for name in _names("alpha beta gamma delta epsilon eta theta kappa lambda mu pi rho sigma")
    },
    **dict.fromkeys([" ", "\n", ",", ";", ":", "quad", "qquad", "enspace", "thinspace"], " "),
    **dict.fromkeys("-/@!", ""),
    **{sign: sign for sign in "%&#_${}"},
    **{name: name for name in ("TeX", "LaTeX", "BibTeX")},
    "and": ", ",
    "textchi": "χ",
    "textless": "<",
    "textgreater": ">",
    "textminus": "−",
    "textbar": "|",
    "textbackslash": "\\",
    "textunderscore": "_",
    "degree": "°",
    "celsius": "°C",
}
