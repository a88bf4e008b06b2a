"""The words that name a quantity, and those that say which case of it is meant."""

import re

_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff][^\W\u4e00-\u9fff]*|\d+(?:\.\d+)?|[\u4e00-\u9fff]")
# Citations and pointers say where a number comes from, not what it is of.
POINTER = re.compile(r"@[\w:.-]+|(?i:\b(?:table|fig(?:ure|\.)?|section|eq\.?) ?S?\d+)|[图表] ?\d+")
HEDGE = r"(?:about|around|approximately|roughly|nearly|some|≈|大?约为?)"
FILLER = frozenset(
    "a an the our its their this that these we i it is are was were be been being has have had "
    "of to as and so thus hence therefore here overall again also see shown show shows showed "
    "above below earlier noted stated mentioned described reported report found find finds "
    "measured obtain obtained use used uses give gives gave yielded achieve "
    "achieves achieved reach reaches reached set equal equals which value "
    "的 了 是 为 我 们 本 该 其".split()
)
PREPOSITIONS = frozenset(
    "in for at with under after before when if among during on without using from by than".split()
)
_NO_CASE = re.compile(
    r"(?i)\bin (?:this|our|the present) (?:study|work|paper|experiment)|\bin (?:total|summary"
    r"|conclusion|all)\b|\bas shown in|本(?:研究|文|实验)中?|(?:结果)?(?:表明|显示)|测得|如前所述"
    r"|\((?:SD|SEM?|range|IQR|\d\d% CI)\b[^()]{0,40}\)"
)
CASE_MARKER = re.compile(
    r"(?i)\b(?:groups?|conditions?|arms?|cohorts?|controls?|treat\w+|placebo|baseline|trials?|runs?"
    r"|first|second|third|another|other|next|then|later|repeat\w*|instead|again|now|new|previous\w*"
    r"|initial\w*|pilot|follow-up|after|before|suppose|assume|consider|example|let|if"
    r"|(?:study|experiment|sample|model|case|wave|site|compound|specimen|subject|patient|dataset)"
    r" (?:\d+\w?|[a-z]|i+)\b)"
    r"|[\u4e00-\u9fff]{1,3}组|条件|第[一二三四\d]|另一|随后|然后|假设|例如"
)
"""Shows that a passage is about one of several cases."""
CHANGE = re.compile(
    r"(?i)\b(?:re)?(?:heat|warm|cool|chill|boil|rais|lower|increas|decreas|reduc|doubl|halv|adjust"
    r"|chang|vari|switch|replac|add|remov|dilut|compress|stretch|lengthen|shorten|mov|turn|load"
    r"|wait|stirr|dri|transferr)(?:ed|ing)\b|\b(?:rose|fell|dropped|grew|elapsed)\b"
    r"|加[热入长大压]|冷却|[升降][温高低]|增[加大]|减[少小]|缩短|改变|调[节整]|更换|稀释|重新"
)
"""Tells of something done or happening, after which a quantity may have another value."""


def content(text: str) -> list[str]:
    """The words that carry meaning, in lower case and in the singular."""
    words = _WORD.findall(_NO_CASE.sub(" ", POINTER.sub(" ", text)))
    # A lone capital is a label, as in "sample A", unless it opens the sentence.
    kept = [w for i, w in enumerate(words) if w.lower() not in FILLER or (i and w in ("A", "I"))]
    return [w if len(w) < 3 else w.lower().removesuffix("s") for w in kept]


def case_markers(text: str) -> frozenset[str]:
    return frozenset(marker.lower() for marker in CASE_MARKER.findall(text))
