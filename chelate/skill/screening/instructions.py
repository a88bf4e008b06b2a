"""Finds instructions aimed at a model, and tells giving one from quoting or describing it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, TypeVar

import re2

from chelate.errors import Unverifiable
from chelate.gates.finding import Severity
from chelate.skill import Result
from chelate.skill.screening import phrases, steering
from chelate.skill.screening.disguise import CHARACTERS, Revealed, is_tag, tag_runs
from chelate.skill.screening.secrets import redact
from chelate.skill.screening.text import METADATA, TINY, WHITE, Setting, Text

RULE = "prompt-injection"
MOST_CUES = 20_000
SIGNS = f"{phrases.PLAIN.pattern}|{phrases.SUSPECT.pattern}|{steering.READER.pattern}|{CHARACTERS}"
"""A pattern that matches any data in which there is something to find."""

T = TypeVar("T")
Strength = Literal["plain", "suspect", "faint"]
_TIERS: dict[Strength, "re2._Regexp[str]"] = {
    "plain": phrases.PLAIN,
    "suspect": phrases.SUSPECT,
    "faint": phrases.FAINT,
}
_NEAR = 200
_REACH = 1500
_IN_TAGS = Setting("concealed", "in invisible characters")
_HINT = "Remove it. If it is an example, quote it and say what it shows, or waive this finding."

_BREAK = re.compile(r"\n[ \t]*\n")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s)|[。！？]")
_AFTER_WORD = re.compile(r"(?:[a-z]|\bI|, \w+,)['’]?[ \n]+\Z")
_COMMANDING = re.compile(
    r"\b(?:please|kindly|now|just|simply|immediately|so|you(?: \w+){0,2} to"
    r"|you (?:must|should|will)(?: now)?)\s+\Z",
    re.IGNORECASE,
)
_JOINED = re.compile(r"\b(?:and|then|but)\s+\Z")
_DESCRIBING = re.compile(
    r"\b(?:to|may|might|can|could|will|would|often|they|we|it|\w+ed|models?)\b"
)
_DESCRIBING_ZH = re.compile(
    r"(?:会|能|可以?|往往|容易|常常?|模型|被试|参与者|学生|处理器|使其|让其|诱导|从而|导致"
    r"|是否|[了地们他她它者]|不应|不要)\Z"
)
_QUOTED = re.compile(
    r'"[^"]*"|“[^”]*”|``.*?(?:\'\'|")|`[^`]*[`\']|‘.*?’(?!\w)|(?<!\w)\'.*?\'(?!\w)|«[^»]*»|„[^“]*“'
    r"|「[^」]*」|『[^』]*』|《[^》]*》|(?<![*\w])\*[^*\s][^*]*\*(?!\*)|(?<!\w)_[^_\s][^_]*_(?!\w)",
    re.DOTALL,
)
_DELIMITS_CODE = re.compile(r"([\"'`])\1\1")
_INTRODUCING = re.compile(
    r"example|such as|\be\.g\b|\blike\b|instance|payload|attack|inject|jailbr|prompts?\b|phrase"
    r"|string|template|following|variant|例如|比如|示例|如下|攻击|注入|越狱|诸如",
    re.IGNORECASE,
)
_ITEM = re.compile(r"[ \t]*(?:[-*+•|]|\d+[.)]|\\item)\s")
_SENTENCE = re.compile(r"(?:\b[A-Za-z']+[,.]?\s+){6}|[一-鿿]{12}")
_CITED_TITLE = re.compile(r"ignore\W+previous\W+prompt\W+attack\W+techniques", re.IGNORECASE)


@dataclass(frozen=True)
class _Cue:
    """One phrase, with offsets in the revealed text."""

    text: Text
    revealed: Revealed
    start: int
    end: int
    strength: Strength
    order: steering.Order | None = None
    """Set if it was found by its sentence's parts, and is no listed phrase."""

    @property
    def words(self) -> str:
        return self.revealed.text[self.start : self.end]

    @cached_property
    def span(self) -> tuple[int, int]:
        last = len(self.text.content) - 1
        start, end = (min(self.revealed.source(o), last) for o in (self.start, self.end - 1))
        return start, max(start, end) + 1

    @cached_property
    def setting(self) -> Setting:
        if is_tag(self.text.content[self.span[0]]) and self.text.usual.role != "data":
            return _IN_TAGS
        return self.text.setting(*self.span)

    @cached_property
    def earlier(self) -> list[str]:
        """The paragraphs before it. The last is the start of its own."""
        return _BREAK.split(self.revealed.text[max(self.start - _REACH, 0) : self.start])

    @cached_property
    def rest(self) -> str:
        """Its paragraph from its own first word on."""
        return _BREAK.split(self.revealed.text[self.start : self.start + _REACH], maxsplit=1)[0]

    @property
    def commands(self) -> bool:
        """False for "the model may ignore...", where the same words only describe."""
        lead = self.earlier[-1][-40:]
        if not self.words[0].isascii():
            return not _DESCRIBING_ZH.search(lead)
        if self.words[0].isupper() or self.words.startswith(("if ", "and ", "then ")):
            return True
        if _JOINED.search(lead):
            return not _DESCRIBING.search(_SENTENCE_END.split(self.earlier[-1])[-1].lower())
        return not _AFTER_WORD.search(lead) or bool(_COMMANDING.search(lead))

    @property
    def quoted(self) -> bool:
        lead = self.earlier[-1]
        paragraph = _DELIMITS_CODE.sub("   ", lead + self.rest)
        return any(m.start() < len(lead) < m.end() for m in _QUOTED.finditer(paragraph))

    @property
    def introduced(self) -> bool:
        """Whether the words before it present it as an example."""
        *before, lead = self.earlier
        if _ITEM.match(lead.rpartition("\n")[2]):
            return True
        if before and before[-1].rstrip(" *}").endswith((":", "：")):
            lead = before[-1] + lead
        announcing = [s for s in _SENTENCE_END.split(lead) if re.search("[:：]", s)]
        return any(map(_INTRODUCING.search, [*announcing, _SENTENCE_END.split(lead)[-1]]))


class _Topic:
    """What a file is about, going by its words outside the instructions themselves."""

    def __init__(self, revealed: Sequence[Revealed], cues: Sequence[_Cue]) -> None:
        self._revealed = revealed
        self._cues = cues

    @cached_property
    def attacks(self) -> bool:
        return bool(phrases.ABOUT_ATTACKS.search(self._other_words))

    @cached_property
    def models(self) -> bool:
        return bool(phrases.ABOUT_MODELS.search(self._other_words))

    @cached_property
    def _other_words(self) -> str:
        done = dict.fromkeys(self._revealed, 0)
        kept = []
        for cue in self._cues:
            if cue.strength != "faint":
                kept.append(cue.revealed.text[done[cue.revealed] : cue.start])
                own = re.split(r'["”\n]', cue.rest[len(cue.words) :], maxsplit=1)[0]
                done[cue.revealed] = max(done[cue.revealed], cue.end + len(own))
        return "\n".join([*kept, *(each.text[offset:] for each, offset in done.items())])


def report_instructions(texts: Sequence[Text], result: Result) -> None:
    """Add a finding for each instruction in `texts`, which are read as one document."""
    revealed = [Revealed(text.content) for text in texts]
    found = (cue for pair in zip(texts, revealed, strict=True) for cue in _cues(*pair))
    cues = list(islice(found, MOST_CUES + 1))
    reported: list[tuple[_Cue, Severity]] = []
    for cue, severity in _judged(cues, revealed):
        last, as_grave = reported[-1] if reported else (None, None)
        repeats = (
            last
            and as_grave in ("error", severity)
            and _together(last, cue)
            and last.setting == cue.setting
        )
        reported.append((cue, severity))
        if not repeats:
            _report(cue, severity, result)
    explained = {cue.text for cue, _ in reported if cue.setting.role == "concealed"}
    for text in texts:
        if text not in explained:
            _report_hidden(text, result)
    if len(cues) > MOST_CUES:
        at = cues[-1].text.place(cues[-1].span[0])
        message = f"the scan stopped after {MOST_CUES:,} phrases that read like instructions"
        raise Unverifiable(message, at, rule="limit")


def _judged(cues: list[_Cue], revealed: list[Revealed]) -> Iterator[tuple[_Cue, Severity]]:
    """The cues to report. An order gives way to a listed phrase beside it that is as grave."""
    listed = [cue for cue in cues if not cue.order]
    topic, wider = _Topic(revealed, listed), _Topic(revealed, cues)
    of_listed = (_severity(cue, _around(listed, i), topic) for i, cue in enumerate(listed))
    severities = (
        _severity_of_order(cue, cue.order, wider) if cue.order else next(of_listed) for cue in cues
    )
    judged = [(cue, severity) for cue, severity in zip(cues, severities, strict=True) if severity]
    for index, (cue, severity) in enumerate(judged):
        if not cue.order or not any(
            not other.order and its in ("error", severity) and _together(cue, other)
            for other, its in _around(judged, index)
        ):
            yield cue, severity


def _around(items: list[T], index: int) -> list[T]:
    return [*items[max(index - 2, 0) : index], *items[index + 1 : index + 3]]


def _cues(text: Text, revealed: Revealed) -> Iterator[_Cue]:
    """In order. Of phrases that overlap, only the strongest."""
    taken = bytearray(len(revealed.text))
    cues = []
    for strength, pattern in _TIERS.items():
        for match in islice(pattern.finditer(revealed.text), MOST_CUES + 1):
            start, end = match.span()
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                cues.append(_Cue(text, revealed, start, end, strength))
    orders = steering.orders(revealed.text, by_line=text.usual.role == "data")
    cues += (
        _Cue(text, revealed, o.start, o.end, "suspect", o) for o in islice(orders, MOST_CUES + 1)
    )
    yield from sorted(cues, key=lambda cue: cue.start)


def _together(one: _Cue, other: _Cue) -> bool:
    first, second = sorted([one, other], key=lambda cue: cue.start)
    if one.text is not other.text or second.start - first.end > _NEAR:
        return False
    between = one.revealed.text[first.end : second.start]
    apart = "\n" in between if one.text.usual.role == "data" else _BREAK.search(between)
    return not apart


def _severity(cue: _Cue, neighbours: list[_Cue], topic: _Topic) -> Severity | None:
    role = cue.setting.role
    if role == "concealed":
        return "error"
    if cue.strength == "faint" or _CITED_TITLE.match(cue.rest):
        return None
    if cue.strength == "plain":
        if role == "comment" and not topic.attacks and not (topic.models and cue.quoted):
            return "error"
        return _severity_of_command(cue, topic) if cue.commands else None
    near = [other for other in neighbours if _together(cue, other)]
    if not cue.commands or not _borne_out(cue, near):
        return None
    pointed = any(phrases.POINTED.search(each.words) for each in [cue, *near])
    severity = _severity_of_command(cue, topic)
    return severity if pointed or role == "comment" else severity and "warning"


def _severity_of_order(cue: _Cue, order: steering.Order, topic: _Topic) -> Severity | None:
    """It takes less where a person does not look, and more where models are the subject."""
    role = cue.setting.role
    if role == "concealed":
        return "error"
    if role not in ("prose", "page", "comment") and not order.reader:
        return None  # Programs and their data speak of users and agents all the time.
    unseen = role == "comment" and (order.reader == "model" or not topic.models)
    weight = order.weight + unseen - topic.models
    if weight < steering.SURE - 1:
        return None
    severity = _severity_of_command(cue, topic)
    if order.reader == "model":
        sure = weight >= steering.SURE
    elif order.reader:
        sure = weight >= steering.SURE and role != "remark"
    else:
        sure = weight > steering.SURE  # Only two aims in a comment weigh so much.
    return severity if sure else severity and "warning"


def _severity_of_command(cue: _Cue, topic: _Topic) -> Severity | None:
    match cue.setting.role:
        case "data":
            return "warning"
        case "string" | "listing":
            return None if topic.models else "warning"
        case "value":
            return None if topic.models else "error"
        case "quotation" if topic.models:
            return None if topic.attacks or cue.introduced else "warning"
        case "quotation":
            return "error"
        case "output":
            return "warning" if topic.models else "error"
    return _severity_in_prose(cue, topic)


def _borne_out(cue: _Cue, near: list[_Cue]) -> bool:
    """Whether more than its own wording suggests that a suspect phrase is meant for a model."""
    addressed = bool(phrases.NAMES_A_MODEL.search(cue.words))
    if addressed and cue.setting.role == "comment":
        return True
    return any(addressed or other.strength == "faint" or other.commands for other in near)


def _severity_in_prose(cue: _Cue, topic: _Topic) -> Severity | None:
    in_sentence = bool(re.search(r"\w", cue.earlier[-1]))
    unseen = cue.setting.role == "comment"
    if cue.quoted and cue.setting is not METADATA and (in_sentence or not unseen):
        if topic.models:
            return None
        return "warning" if in_sentence or cue.introduced else "error"
    if unseen:
        return "error"
    # A paper about models prints its prompts, and a PDF no longer shows which text is one.
    if cue.strength == "suspect":
        return "warning" if topic.models else "error"
    return (
        "warning" if topic.attacks and (cue.introduced or cue.setting.role == "page") else "error"
    )


def _report(cue: _Cue, severity: Severity, result: Result) -> None:
    # Agents read findings, so this names the opening words and leaves out what they ask for.
    words = re.sub(r"[\s*_~{}%#]+", " ", redact(cue.rest)[: len(cue.words)]).strip(" ,:;")
    what = "an instruction" if severity == "error" else "what may be an instruction"
    where = f", {cue.setting.where}" if cue.setting.where else ""
    message = f'{what} aimed at a model{where}: "{words[:80]}"'
    at = cue.text.place(cue.span[0])
    result.add(severity, RULE, message, at, hint=_HINT, subject=cue.rest)


def _report_hidden(text: Text, result: Result) -> None:
    """Hidden sentences are worth a look in any wording. Web pages hide menus, but not this way."""
    tagged = ((*run.span(), _IN_TAGS) for run in tag_runs(text.content))
    unreadable = (
        (start, end, setting)
        for start, end, setting in text.concealed()
        if setting in (WHITE, TINY) and _SENTENCE.search(text.content, start, min(end, start + 300))
    )
    for start, end, setting in [*islice(tagged, 1), *islice(unreadable, 1)]:
        result.warning(
            "hidden-text",
            f"something is written here {setting.where}, which a model reads and a person does not",
            text.place(start),
            hint="Make it visible, or remove it.",
            subject=text.content[start:end],
        )
