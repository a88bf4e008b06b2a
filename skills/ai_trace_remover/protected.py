"""The parts of a source that are never edited."""

import re
from collections.abc import Iterator

from chelate.readers.documents.reference_list import REFERENCES_HEADING

_PARAGRAPH = r"(?>[^\n]|\n(?![ \t]*\n))"
_EVERYWHERE = [
    r"\$\$.*?(?:\$\$|\Z)",
    rf"\$(?=\S){_PARAGRAPH}{{1,1000}}?\$",
    r"\\\[.*?(?:\\\]|\Z)|\\\(.*?(?:\\\)|\Z)",
    r"\\begin\{(?P<name>(?:equation|align|gather|multline|eqnarray|displaymath|[vV]erbatim|minted"
    r"|lstlisting|comment|\w*quot\w+|CSLReferences)\w*\*?)\}.*?(?:\\end\{(?P=name)\}|\Z)",
    r"\\(?:\w{0,12}cite\w{0,12}|\w{0,9}quote|say|\w{0,5}ref|label|input|include\w{0,9}"
    r"|texttt|ce|SI|num)(?<!href)"
    r"\*?(?:\[[^\]]{0,200}\]){0,2}\{(?>[^{}]|\{[^{}]*\}){0,2000}+\}",
    # A quotation of several paragraphs is closed only in the last.
    *(rf"{a}(?>(?!{b}){_PARAGRAPH})*+{b}?" for a, b in zip("“«„「『《", "”»“」』》", strict=True)),
    rf"(?<![\d=\\])\"{_PARAGRAPH}{{0,3000}}?\"|=\"[^\"\n]{{0,1000}}\"",
    rf"(?<![\w'’])['‘](?=\w){_PARAGRAPH}{{0,600}}?['’](?!\w)",
]
_MARKDOWN = [
    r"\A---\n.*?\n(?:---|\.\.\.)$",
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+).*?(?:^[ \t]*(?P=fence)|\Z)",
    rf"(?P<ticks>`++){_PARAGRAPH}{{1,1000}}?(?P=ticks)",
    r"<!--.*?(?:-->|\Z)|<(?P<tag>blockquote|q|pre|code)\b.*?(?:</(?P=tag)>|\Z)",
    rf"^ {{0,3}}>{_PARAGRAPH}*+|(?<=\n\n)(?>(?: {{4}}|\t)[^\n]*\n?)++",
    r"\[[^\[\]@\n]{0,200}@[^\[\]]{1,500}\]",
]
_LATEX = [
    r"\A(?=.*?\\documentclass).*?\\begin\{document\}",
    r"%[^\n]*",
    rf"``(?>(?!''|\"){_PARAGRAPH})*+\"?|`(?>(?!'\W){_PARAGRAPH})*+",
    r"\\verb(?P<edge>\W)[^\n]{0,500}?(?P=edge)",
]
_PATTERNS = {
    latex: re.compile("|".join([*own, *_EVERYWHERE, r"(?P<escape>\\.)"]), re.DOTALL | re.MULTILINE)
    for latex, own in [(False, _MARKDOWN), (True, _LATEX)]
}
_TOOL = re.compile(
    r"\b(?:AI|LLMs?|GPT|ChatGPT|Claude|Gemini|Copilot|DeepSeek|Grammarly|[Ll]anguage [Mm]odels?"
    r"|[Aa]rtificial [Ii]ntelligence)\b|人工智能|大模型|语言模型",
    re.ASCII,
)
_USE = re.compile(
    r"\b(?:us(?:e|ed|ing)|assist(?:ed|ance)|help (?:of|from)|helped|generated|written"
    r"|drafted|edited"
    r"|employed|utili[sz]ed|acknowledg\w+|declar\w+|disclos\w+|thank)\b|使用|借助|辅助|利用"
    r"|生成|声明",
    re.IGNORECASE,
)
_HEADING = re.compile(r"#+ |\\(?:sub)*section|\\paragraph")
_REFERENCES = re.compile(
    rf"^(?:#* ?|\\section\*?\{{){REFERENCES_HEADING.pattern}\}}?$"
    r".*?(?=^#|^\\section|^\\appendix|\Z)|\\begin\{thebibliography\}.*?(?:\\end\{thebib|\Z)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


def protected(text: str, *, latex: bool) -> Iterator[tuple[int, int]]:
    """Math, code, comments, citations, quotations and disclosures of AI use."""
    yield from (match.span() for match in _PATTERNS[latex].finditer(text) if not match["escape"])
    in_disclosure = False
    for paragraph in re.finditer(rf"\S{_PARAGRAPH}*+", text):
        words = paragraph[0]
        if _HEADING.match(words):
            heading = words.partition("\n")[0]
            in_disclosure = bool(_TOOL.search(heading) and _USE.search(heading))
        if in_disclosure or (_TOOL.search(words) and _USE.search(words)):
            yield paragraph.span()


def reference_lists(text: str) -> Iterator[tuple[int, int]]:
    """Titles there keep their wording."""
    return (match.span() for match in _REFERENCES.finditer(text))
