"""The leftovers and the filler, and what takes the place of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Rule = Literal[
    "chat-leftover", "citation-placeholder", "tracking-parameter", "invisible-character", "filler"
]


@dataclass(frozen=True)
class Trace:
    rule: Rule
    start: int
    end: int
    replacement: str | None
    """None where only the author can say what belongs there."""


_SENTENCE = r"(?:(?<![^\n])|(?<=[.!?] )|(?<=[.!?]  )|(?<=[。！？]))"
_REST = r"(?:[^.!?:\n]|\n(?!\n)){0,240}"
_EAGER = r"(?:Certainly|Sure(?: thing)?|Of course|Absolutely|Great question|Okay)"
_HERE = r"(?:[Hh]ere(?:['’]s| is| are)|[Bb]elow is)"
_DRAFTED = r"(?:revised|rewritten|polished|improved|edited|refined|possible|more concise|proofread)"
_WRITING = r"(?:version|draft|text|paragraph|abstract|introduction|section|summary|conclusion)"
_CHAT = re.compile(
    rf"{_SENTENCE}(?:{_EAGER}!(?: {_HERE}{_REST}[:.!]| I['’]d be (?:happy|glad) to{_REST}[.!])?"
    rf"|{_EAGER}[,.] {_HERE}{_REST}[:.!]"
    rf"|{_HERE} (?:an?|the|your) {_DRAFTED}[\w ,]{{0,30}} {_WRITING}{_REST}:"
    rf"|I hope (?:this|that) helps{_REST}[.!]"
    r"|(?:Please )?(?:[Ll]et me know if you(?:['’]d| would)? (?:like|need|want|have)"
    rf"|[Ff]eel free to (?:ask|let me know)){_REST}[.!]"
    rf"|(?:Would you like|Do you want) me to{_REST}\?"
    rf"|(?:I['’]m sorry, but a|A)s an AI(?: language model| assistant)?, I{_REST}[.!]"
    r"|Regenerate response$|(?:ChatGPT|You) said:$"
    r"|(?:当然|好的|没问题)(?:可以)?[！!，。]\s?(?:以下|下面)是[^。：:\n]{0,60}[：:。]"
    r"|(?:以下|下面)是(?:为[你您])?(?:润色|修改|改写|优化)后的[^。：:\n]{0,30}[：:]"
    r"|希望[^。！\n]{0,12}对[你您]有(?:所)?帮助[。！!]?"
    r"|如(?:果[你您])?还?(?:需|有)[^。！\n]{0,30}请(?:随时)?告诉我[。！!]?"
    r"|作为(?:一个)?(?:AI|人工智能)(?:语言模型|助手)?，我[^。\n]{0,80}。) *",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(
    r" ?(?::?contentReference\[oaicite:\d+\](?:\{index=\d+\})?|\[oaicite:\d+\]"
    r"|【[\d:]{1,12}†[^】\n]{0,80}】|\ue200[^\ue201\n]{0,300}\ue201"
    r"|(?:file)?cite(?:turn\d+[a-z]+\d+)+"
    r"|\[cite_start\]|\[cite: ?\d[\d, -]{0,40}\]"
    r"|\[(?i:citation needed|(?:insert|add) (?:citation|reference|source)s?(?: here)?)\](?![(\[])"
    r"|\[(?:需要引用|此处(?:插入|添加)(?:引用|参考文献))\])"
)
_FOR_THE_AUTHOR = re.compile(
    r"\[(?:Insert|Your) [A-Za-z ]{3,40}\](?![(\[])|As of my (?:last|latest) (?:knowledge|training)"
)
_LINK = re.compile(
    r"https?://[^\s<>\"{}()\[\]?]{0,500}+\?([^\s<>\"{}()\[\]#]*[^\s<>\"{}()\[\]#.,;:。，])"
)
_TRACKING = re.compile(r"(?:utm\\?_\w+|fbclid|gclid|msclkid|mc\\?_[ce]id)=")
# Joiners shape Persian, Indic scripts and emoji, so they go only from between Latin letters.
_INVISIBLE = re.compile(
    "(?<![\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff])[\u200b\u2060\ufeff]+"
    "|(?<=[A-Za-z ])[\u200c\u200d]+(?=[A-Za-z ])"
    "|(?<![🏴\U000e0020-\U000e007f])[\U000e0020-\U000e007f]+"
)
_OPENER = re.compile(
    rf"{_SENTENCE}(?:(?:It(?: is|['’]s)(?: also)?"
    r" (?:(?:important|crucial|essential) to (?:note|mention)"
    r"|worth (?:noting|mentioning))|It goes without saying)\s+that,?\s+|Needless to say,\s+"
    r"|In today['’]s (?:fast-paced|digital|rapidly \w+|ever-\w+) (?:world|age|landscape),\s+"
    r"|(?:值得注意的是|值得一提的是|需要指出的是|毋庸置疑|不言而喻|在当今[^，。\n]{0,10}的时代)，)"
    r"(?P<word>[a-z]{2,}(?=[ ,\n])|a(?= [a-z]{3}))?"
)
# Capitals would change the meaning of these.
_SYMBOL = re.compile("ln|log|exp|sin|cos|tan|df|sd|se|dx|dt|mol|[km]g|ml|[cknm]m|ms")
_PLAINER = {
    "delve into": "examine",
    "delves into": "examines",
    "delved into": "examined",
    "delving into": "examining",
    "due to the fact that": "because",
    "a testament to": "evidence of",
    "a plethora of": "many",
    "a myriad of": "many",
}
_WORDY = re.compile(rf"\b(?:{'|'.join(_PLAINER)})\b", re.IGNORECASE)
_CLICHE = re.compile(
    r"\b(?:rich tapestry|ever-evolving landscape|navigat\w+ the complexities of)\b"
)


def traces_in(text: str, *, filler: bool) -> Iterator[Trace]:
    """They may overlap, and may lie where nothing must change."""
    for match in _CHAT.finditer(text):
        # A sentence with a number in it may hold a result.
        yield Trace("chat-leftover", *match.span(), None if re.search(r"\d", match[0]) else "")
    yield from (Trace("chat-leftover", *m.span(), None) for m in _FOR_THE_AUTHOR.finditer(text))
    for match in _PLACEHOLDER.finditer(text):
        joins_words = match[0][0] == " " and text[match.end() : match.end() + 1].isalnum()
        yield Trace("citation-placeholder", match.start() + joins_words, match.end(), "")
    yield from _tracking(text)
    for match in _INVISIBLE.finditer(text):
        around = text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1]
        yield Trace("invisible-character", *match.span(), None if around.isdigit() else "")
    if filler:
        yield from _filler(text)


def _tracking(text: str) -> Iterator[Trace]:
    for link in _LINK.finditer(text):
        separator = next((s for s in ("&amp;", "\\&") if s in link[1]), "&")
        parameters = link[1].split(separator)
        kept = [parameter for parameter in parameters if not _TRACKING.match(parameter)]
        if kept != parameters:
            query = f"?{separator.join(kept)}" if kept else ""
            yield Trace("tracking-parameter", link.start(1) - 1, link.end(1), query)


def _filler(text: str) -> Iterator[Trace]:
    for match in _OPENER.finditer(text):
        word = match["word"] or ""
        yield Trace("filler", *match.span(), word if _SYMBOL.fullmatch(word) else word.capitalize())
    for match in _WORDY.finditer(text):
        plain = _PLAINER.get(match[0].lower())
        if plain and match[0][1:].islower():  # Other capitals mark a title.
            yield Trace(
                "filler", *match.span(), plain if match[0].islower() else plain.capitalize()
            )
    yield from (Trace("filler", *match.span(), None) for match in _CLICHE.finditer(text))
