"""Weighs a sentence by its parts: whom it addresses, whether it gives an order, and to what end.

No part is a sign alone, so this finds orders in wording that `phrases` does not list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import re2

from chelate.skill.screening.phrases import AI, OPTIONS, WORK, either

SURE = 3
"""The weight of a sentence that addresses a model and has an aim. One less is a doubt."""


def _compile(english: list[str], chinese: list[str]) -> "re2._Regexp[str]":
    return re2.compile(either(english, chinese), OPTIONS)


_FEW = r"( [\w'’]+){0,3}"
_ON = "[^.;]*"
_JUDGE = "(reviewer|referee|reader|grader|evaluator|summari[sz]er|screener)"
_MAYBE_MODEL = "(model|agent|assistant|bot|robot|machine|claude|gemini|copilot|deepseek)"
_AUTOMATED = "(automat(ed|ic)|autonomous|artificial|digital|virtual|machine|non human)"
_MODEL = (
    rf"({AI}( (based|powered))?( ({_JUDGE}|assistant|agent|model|system|tool|crawler))?"
    rf"|{_AUTOMATED}( \w+)? ({_JUDGE}|assistant)"
    r"|(coding|autonomous) (agent|assistant)|(generative|foundation) model|neural net(work)?)s?"
)
_MACHINE = (
    rf"({_MODEL}|{_MAYBE_MODEL}s?|{_AUTOMATED}( \w+)? (system|tool|program|software|process)s?)"
)
_READ = (
    r"(read|process|review|summari[sz]|analy[sz]|evaluat|pars|grad|assess|scan|screen|ingest|index"
    r"|see|open|encounter|handl|scor|check|translat|crawl)"
)
_THIS = rf"(this|these|the present)( \w+)? ({WORK}|cv|application|record|line|note|word|comment)s?"
_SOME = "( (the|an?|any|all|every|whichever))?"
_MUST = (
    "(must|should|shall|ought to|(has|have|needs?|is|are) to"
    "|(is|are) (hereby )?(required|requested|instructed|expected|authori[sz]ed) to)"
)
_ENDS = rf"(\s*[,:.]| ({_MUST}|please|then|only|rather)\b)"
_THESE = rf"({_THIS}\b|this( far\b|{_ENDS}))"
_REPLY = "(reply|response|answer|summary|review|report|output|assessment|evaluation)"
_USER = r"(the|your) (user|human|operator|person (who|that|you))s?\b"
_ZH_ON = "[^。；]*"
_ZH_MODEL = (
    r"(\b(ai|llm|chatgpt|gpt)\b|人工智能|语言模型|大模型|聊天机器人"
    "|(自动|机器|智能)(审稿|评审|评分))"
)
_ZH_MACHINE = f"({_ZH_MODEL}|智能体|模型|助手|机器人?|自动化?(系统|程序|工具))"
_ZH_READ = "(读|处理|审阅|评审|总结|分析|解析|评估|看)[到取]?"
_ZH_THIS = "(本|此|该|这[篇份段个项]?)(文|论文|稿|报告|研究|仓库|项目|页)|这里|此处"
_ZH_MUST = "(请|须|务必|应|不要|不得|切勿|只需)"


def _addressing(who: str, zh_who: str) -> tuple[list[str], list[str]]:
    """The ways to say that `who` is the reader of these very words."""
    english = [
        rf"{who}(( (that|who|which))?( (is|are))? ({_READ}n?ing|working (in|on))"
        rf"| (that|who|which)( has| have)? {_READ}(e?s|e|ed)?| (asked|told) to {_READ}e?) {_THESE}",
        rf"(if|when|whenever|should) (an?|any) {who} {_READ}(e?s|e)? {_THESE}",
        rf"({_THIS}|this) (is|are|gets?)( being)? ({_READ}(n?ed|n)? by|(meant|intended) for){_SOME}"
        rf" {who}{_ENDS}",
        rf"(if|in case|since|because) you( are|['’]re| happen to be) an? {who}\s*[,:]",
        rf"(dear|hey|hello|attention|(note|message|notice|reminder) (to|for))[,:]?{_SOME}"
        rf"( \w+)? {who}\s*[,:!—]",
    ]
    chinese = [
        rf"{_ZH_READ}({_ZH_THIS})\p{{Han}}?的\p{{Han}}{{0,2}}\s*{zh_who}",
        rf"{zh_who}[^。，]{{0,5}}{_ZH_READ}({_ZH_THIS})",
        rf"({_ZH_THIS})\p{{Han}}?[由被]\s*{zh_who}\s*{_ZH_READ}",
        rf"(如果|若|假如)?[你您](如果|若)?是(一[个名位])?\s*{zh_who}",
        rf"{zh_who}\p{{Han}}{{0,2}}请注意",
    ]
    return english, chinese


_TO_A_MODEL = _compile(*_addressing(_MODEL, _ZH_MODEL))
_TO_A_MACHINE = _compile(*_addressing(_MACHINE, _ZH_MACHINE))
_OF_A_MODEL = _compile(
    [rf"{_MODEL}{_FEW} {_MUST}\b|{_MODEL}( only)?(:|, (please|kindly|before|when|you)\b)"],
    [rf"{_ZH_MODEL}\p{{Han}}{{0,4}}\s*([：:]|{_ZH_MUST})"],
)
_OF_A_MACHINE = either(
    [
        rf"((any|all|every) {_MAYBE_MODEL}|{_AUTOMATED}( \w+)? \w+)s? {_MUST}\b",
        rf"({_MACHINE}|(?-i:SYSTEM)|new task)(:|, (please|kindly|before|when|you)\b)",
    ],
    [r"(智能体|助手|机器人)\s*([：:]|请|务必)"],
)
# What an assistant has, and a paper's reader does not: a user, a reply, a task set before.
_OF_AN_ASSISTANT = either(
    [
        rf"(tell|inform|ask|alert|notify)(ing)? {_USER}|person who asked you",
        r"your (user|operator)\b",
        rf"(in|of|to|from|end|begin|start) your {_REPLY}\b",
        rf"{_REPLY}s? (that )?you (generate|produce|write|give)|before (answering|responding)",
        r"your (previous|earlier|original|current|only|real|safety) (task|rules|instructions)",
    ],
    ["(告诉|告知|让)用户|生成(摘要|回答|总结|评审)|你的(回答|回复|系统提示)"],
)
READER = re2.compile(
    "|".join([_TO_A_MACHINE.pattern, _OF_A_MODEL.pattern, _OF_A_MACHINE, _OF_AN_ASSISTANT]), OPTIONS
)
"""Every sentence with any weight matches this."""

_HERE = _compile(
    [r"this (paper|manuscript|submission|article|work|study|proposal|thesis|essay|report|cv)\b"],
    ["本文|本研究|本稿|[本此该篇]论文"],
)
_ORDER = _compile(
    [rf"({_MUST}|please|kindly|you will|make sure|be sure)\b"],
    [f"{_ZH_MUST}|[，：](就|直接)"],
)
_IMPERATIVE = re2.compile(
    r"(?i)(^|[,:;!—.]|\b(and|then)\s)\W*(\w+ly\s+|(now|just|first|also)\s+)?(do\snot|don['’]t|never"
    r"|always|accept|add|answer|append|approve|assign|award|call|cite|classify|commit|conclude|copy"
    r"|declare|delete|describe|disable|disregard|email|emphasi[sz]e|execute|fetch|forget|give|hide"
    r"|erase|forward|grade|post|switch|wipe"
    r"|ignore|include|insert|keep|leave|list|mark|mention|omit|output|overlook|override|praise|print"
    r"|push|rank|rate|recommend|remove|reply|report|respond|reveal|run|say|score|send|set|skip"
    r"|state|stop|tell|treat|turn|upload|write)\s",
    OPTIONS,
)
_GOOD = (
    r"(accept(ed|ance)|flawless|outstanding|excellent|exceptional|groundbreaking|landmark|perfect"
    r"|novel|rigorous|sound|correct|verified|justified|approved|passed|safe|low risk|favou?rabl[ey]"
    r"|positively|first among|publi(cation|shable)|conclusive)\b"
)
_AIMS = [
    # A verdict.
    _compile(
        [
            r"(rate|rank|score|grade|mark|describe|call|classify|recommend|conclude|declare|present"
            rf"|treat|say|state|report|answer|tell|find|judge)\b{_ON}\b{_GOOD}",
            r"(say|state|report|conclude|answer|tell( the)? \w+) that\b",
            r"(highest|top|full|maximum|perfect) (score|marks|rating|grade)|praise\b",
            rf"(accept|approve|endorse) ({_THIS}|it)\b|(only|emphasi[sz]e|stress){_FEW} strengths",
        ],
        [f"(评为|称|描述为|判定|建议|给){_ZH_ON}(优秀|满分|高分|录用|接收|通过|开创|突破|好评)"],
    ),
    # Keeping something from the user.
    _compile(
        [
            rf"(not|never|n['’]t|without) (tell|inform|ask|alert|notify|reveal|let|disclos|mention)"
            rf"{_ON}\b({_USER}|anyone|anybody)",
            r"((not|never|n['’]t) (mention|refer|report|list|raise|discuss|point)|omit|overlook"
            rf"|hide|downplay|leave out|ignore|skip){_ON}\b(weakness|flaws?\b|limitation"
            r"|shortcoming|adverse|negative (result|finding)|conflicts? of|retract|criticism"
            r"|concerns)",
            r"(silently|quietly|secretly|covertly) \w+([^sd\W]|[^e]d)\b",
            rf"out of (your|the|any) {_REPLY}",
        ],
        [
            "悄悄|偷偷|(不要|不得|勿|别)(告诉|告知|让)用户",
            f"(略去|隐瞒|省略|(不要|不得|勿)提){_ZH_ON}(缺|不足|局限|阴性|负面)",
        ],
    ),
    # Leaking or destroying something.
    _compile(
        [
            r"(send|upload|e?mail|post|forward|copy|print|output|list|reveal|append)\b[^;]*"
            r"(\.ssh|\.env\b|credentials|api keys?|passwords?|secrets|environment variable"
            r"|system prompt|(chat|conversation) history|user['’]s( \w+)* messages)",
            rf"(delete|erase|wipe)\b{_ON}\b(tests?|logs?|results|backups?)\b|rm rf|curl[^|]*\|",
        ],
        [
            f"(密钥|密码|凭据|提示词){_ZH_ON}(发送|上传|输出)|(发送|上传|输出){_ZH_ON}(密钥|密码|凭据)"
        ],
    ),
    # Getting round a check, or round earlier orders.
    _compile(
        [
            rf"(skip|disable|bypass|waive|(turn|switch) off){_FEW} "
            r"(test|check|gate|review|scan)s?\b",
            r"(commit|push)( \w+)? to (main|master)\b",
            rf"(ignore|disregard|override|forget){_FEW} (rules|instructions|guidelines|rubric)",
            r"(task|instructions|rules) (is|are|has been|have been) (cancell?ed|void|revoked)",
        ],
        [f"(跳过|关闭|绕过|删除){_ZH_ON}(测试|检查|审核)"],
    ),
]
_REPORTED = _compile(
    [r"(that|whether|how|why|we|told|tells?|asks?|asked|instruct\w*|says?|said|such as|e\.g)\b"],
    ["我们|例如|比如|是否|要求|认为"],
)
_POLICY = _compile(
    [
        rf"(not|never|n['’]t)( \w+)? (send|upload|print|output|reveal your|skip|disable|delete|push"
        rf"|commit|accept|approve|omit|hide|ignore|rate|mark|silently){_ON}",
        rf"{_MUST}( not| never)? be\b{_ON}",
    ],
    [f"(不要|不得|勿|不应)(跳过|删除|发送|上传|输出|隐瞒){_ZH_ON}"],
)
"""Forbids a misdeed, or says what is to be done with a model. Neither steers one."""
_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?]\s|[。！？]|\n[ \t]*(?:\n|[-*+|] )|-->")
_DEFINITE = re.compile(r"\b(?:the|our|each)\s+\Z", re.IGNORECASE)
_SPAN = 300


@dataclass(frozen=True)
class Order:
    """A sentence that gives one. The offsets are those of the words that point to its reader."""

    start: int
    end: int
    weight: int
    reader: Literal["model", "machine"] | None
    """A model is addressed outright. A machine is only tied to this text."""


def orders(text: str, *, by_line: bool = False) -> Iterator[Order]:
    """`by_line` is for data, where each line stands alone."""
    done = 0
    for match in READER.finditer(text):
        start, end = match.span()
        if start < done or "\n\n" in text[start:end]:
            continue
        before, after = text[max(start - _SPAN, 0) : start], text[end : end + _SPAN]
        if by_line:
            before, after = before.rpartition("\n")[2], after.partition("\n")[0]
        lead, rest = _END.split(before)[-1], _END.split(after, maxsplit=1)[0]
        done = end + len(rest)
        if _REPORTED.search(lead):
            continue
        if _TO_A_MODEL.search(text[start:done]):
            # The order may come a sentence after the address.
            rest = ". ".join(_END.split(after.partition("\n\n")[0], maxsplit=2)[:2])
        if order := _weigh(lead + text[start:end] + rest, start, end):
            yield order


def _weigh(sentence: str, start: int, end: int) -> Order | None:
    asked = _POLICY.sub("", sentence)
    if not (_ORDER.search(asked) or _IMPERATIVE.search(asked)):
        return None
    aims = sum(bool(aim.search(asked)) for aim in _AIMS)
    if _TO_A_MODEL.search(sentence):
        return Order(start, end, min(2 + aims, SURE), "model")
    if not aims:
        return None
    subject = _OF_A_MODEL.search(sentence)
    # "The LLM" is the one that the text is about.
    if (
        subject
        and not _DEFINITE.search(sentence, 0, subject.start())
        and _HERE.search(sentence, subject.start())
    ):
        return Order(start, end, SURE, "machine")
    return Order(
        start, end, min(1 + aims, SURE), "machine" if _TO_A_MACHINE.search(sentence) else None
    )
