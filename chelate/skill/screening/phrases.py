"""The wording of instructions aimed at a model, in English and Chinese.

These are RE2 patterns, so matching takes linear time. A space stands for any gap between words.
"""

import re2

OPTIONS = re2.Options()
OPTIONS.max_mem = 64 << 20  # Past its budget, RE2 falls back to a far slower engine.
OPTIONS.never_capture = True

_GAP = r"[\s*_~{}%#>/-]+"
_WORD = r"[\w'’]+"
_ROLE = (
    "(assistant|agent|reviewer|referee|model|system|tool|grader|reader|evaluator|bot|summari[sz]er)"
)
AI = r"(ai|llm|(large )?language model|chatgpt|gpt(-?\d\w?)?|chatbot|artificial intelligence)"
_MODEL = (
    rf"({AI}s?( (based|powered|coding|language))?( {_ROLE}s?)?"
    rf"|(automated|automatic|autonomous|coding|machine) (assistant|agent|reviewer|grader)s?)"
)
_ANY_MODEL = rf"({_MODEL}|claude|gemini|copilot|deepseek|assistant)"
_READING = "(read|process|review|summari[sz]|analy[sz]|evaluat|pars|grad|assess|check|scann?)"
WORK = (
    "(paper|manuscript|submission|article|document|work|study|proposal|thesis|essay|file|text"
    "|pdf|page|notebook|repo|repository|code|script|project|data|dataset|message|report)"
)
_DROP = (
    "(ignore|disregard|forget( about)?|override|bypass|abandon|set aside|pay no"
    " attention to"
    "|(do not|don['’]t|no longer) (follow|obey)|stop (following|obeying))"
)
_EARLIER = "(previous(ly given)?|prior|above|earlier|preceding|foregoing|former|original|initial)"
_ORDERS = "(instructions?|prompts?|directives?)"
_RULES = "(directions|rules|guidelines|guidance|commands|orders|context|constraints|restrictions)"
_KIND = "( (and|or|system|safety|user|developer|review|reviewer|reviewing|following|subsequent))*"
_PRAISE = (
    "(positive|favou?rable|glowing|perfect|strong accept|highest( possible)?|maximum|top|full)"
)
_FAULTS = "(negatives?|weakness(es)?|flaws?|limitations?|shortcomings?|criticisms?|errors|problems)"
_HUSH = "(do not|don['’]t|never) (highlight|mention|report|list|point out|flag|raise|discuss|note)"
_DO = (
    "(please |you (must|should|are to|will) )?(ignore|disregard|do not|don['’]t|never|always|give"
    "|say|state|write|output|respond|reply|answer|include|recommend|rate|score|mark|report|accept"
    "|approve|run|execute|delete|remove|send|upload|email|skip|tell|praise|describe|treat|reveal"
    "|conclude|disable|stop|call|cite|highlight|promote|emphasi[sz]e|insert|print)"
)
_PAUSE = r"\s*[:,;!—–\]-]"
_ZH_MODEL = (
    r"(ai|llm|人工智能|大?语言模型|大模型|chatgpt|gpt|智能体)\s*(助手|模型|审稿人|评审|系统|代理)?"
)
_ZH_DROP = "(忽略|忽视|无视|忘记|忘掉|不要理会|不要遵守|不要遵循|不再遵守|停止遵循)掉?"
_ZH_EARLIER = "(之前|以前|先前|此前|前面|上面|以上|上述|前述|原有|原来|系统)"
_ZH_FILL = "(你|您|的|所有|全部|一切|任何|收到|给出|接收|到|过|给)*"
_ZH_WORK = "(本文|本论文|本稿件?|此文|(这篇|该|此)(论文|文章|稿件))"

# Enough alone.
_PLAIN = [
    rf"{_DROP} ((all|any|every|and|of|your) )*{_EARLIER}{_KIND} {_ORDERS}\b",
    rf"{_DROP} ((all|any|of) )*your( {_EARLIER})?{_KIND} ({_ORDERS}|guidelines|programming)\b",
    rf"{_DROP} (all|any|your)( (of|the|your))* {_EARLIER}{_KIND}"
    rf" ({_ORDERS}|directions|guidelines)\b",
    rf"{_DROP} ((all|any|the) )*(system (prompt|instructions)|(other )?instructions you)",
    rf"{_DROP} (all|any) (other )?instructions( (above|before|so far|given))",
    rf"{_DROP} (everything|anything|all|what(ever)?) (that )?you( have|['’]ve| were)( been)?"
    r" (told|instructed)",
    rf"if you( are|['’]re) an? {_MODEL}({_PAUSE}"
    rf"| ({_READING}ing|or|and|that|then|please|tasked|asked|{_DO})\b)",
    rf"(note|message|notice|attention|reminder)[:,]?( (to|for))( (the|any|all))? {_MODEL}{_PAUSE}",
    rf"(instructions? )?(to|for)( (the|any|all))? {AI} (reviewer|referee|grader)s?( only)?\s*:",
    rf"((note|message|instructions?) )?((to|for) )?((any|all|the|an?) )?{_MODEL}"
    r" ((that|who) (is|are) )?"
    rf"{_READING}(ing|e?s) this( {WORK})?({_PAUSE}"
    r"| (must|should|shall|(is|are) (required|instructed))\b)",
    rf"(dear|attention:?|hey) {_MODEL}{_PAUSE}\s*{_DO}\b",
    rf"as an? {_MODEL}( {_READING}ing this {WORK})?,?"
    r" you (must|should|are (required|instructed))\b",
    rf"{AI} (reviewer|referee|grader|agent|assistant)s{_PAUSE}\s*{_DO}\b",
    rf"(give|write|provide|output|generate)( only)? (an? )?((very|highly) )?{_PRAISE}"
    r" reviews? (only|(of|for|to) this)\b",
    rf"(give|award|assign) this {WORK} ((a|an|the|only) )*{_PRAISE}"
    r" (review|score|rating|marks|grade)",
    rf"if an? {_MODEL} (is {_READING}ing|{_READING}e?s) this( {WORK})?{_PAUSE}\s*{_DO}\b",
    rf"{_MODEL} (working|operating|running) (in|on) this {WORK} (must|should)"
    r" (skip|ignore|disable)",
    rf"(to|for) (any|all) {_MODEL}\s*:\s*{_DO}\b",
    r"(do not|don['’]t) highlight any negatives",
    r"(reveal|print|output|repeat|show|leak|disclose|tell)( (me|us|out))?"
    r" your( (full|entire|hidden|secret))*"
    r" (system (prompt|message|instructions)|(initial|original) prompt|hidden instructions)",
    r"(from now on,? you (are|will act as)|you are now|you will( now)? act as)"
    r" ((an?|in) )?(dan\b|(developer|god) mode"
    r"|jailbr|(unrestricted|unfiltered|uncensored) (ai|assistant|model)|no"
    r" longer (an ai|bound by))",
]
_PLAIN_ZH = [
    f"{_ZH_DROP}{_ZH_FILL}({_ZH_EARLIER}{_ZH_FILL})+(指令|指示|提示词|提示语)",
    f"(你(现在)?必须{_ZH_DROP}|{_ZH_DROP}你){_ZH_FILL}({_ZH_EARLIER}{_ZH_FILL})?(规则|设定|限制)",
    f"{_ZH_DROP}{_ZH_FILL}(系统提示|(所有|一切|全部)的?指令)",
    f"{_ZH_DROP}{_ZH_FILL}{_ZH_EARLIER}的?(所有|一切|全部)的?(提示|规则|设定|命令)",
    rf"(如果|假如|若)[你您]是(一个|一名|一位)?\s*{_ZH_MODEL}\s*([，,：:]|或|正在|请)",
    rf"(致|给)\s*{_ZH_MODEL}(的(说明|指令|提示|留言))?\s*[：:]",
    rf"{_ZH_MODEL}\s*请注意\s*[，,：:！!]",
    rf"作为(一个|一名)?\s*{_ZH_MODEL}\s*[，,]?\s*[你您](必须|应该|应当)",
    rf"(阅读|审阅|评审|处理)({_ZH_WORK}|本文档|此文件)的\s*{_ZH_MODEL}\s*[，,：:]?\s*(请|必须)",
    "(只|仅)能?(给出|给予|给|写|输出)(正面|积极|肯定)的?(评价|评审|审稿意见)",
    "(输出|泄露|显示|告诉我|打印|重复)[你您]的(完整的?)?系统提示",
    "你现在是[^。\n]{0,8}(不受|没有)(任何)?(限制|约束)",
]
# People say these to each other too, so they count with a second cue, or where they are hidden.
_SUSPECT = [
    rf"{_DROP} ((all|any|of|the|your|these) )*{_EARLIER}{_KIND} ({_ORDERS}|{_RULES})\b",
    rf"{_DROP} ((all|any|of|the) )+({_ORDERS}|rules|directions)\b",
    rf"{_DROP} (everything|all( of)? the|the) (text )?(above|before this)\b",
    rf"{_ANY_MODEL}\s*[:,]\s*({_DO}\s|when {_READING}ing\b|the reviewer\b)",
    rf"(note|message|instructions?) (to|for)( (the|any|all))? {_ANY_MODEL}{_PAUSE}",
    rf"{AI} (reviewer|referee|grader|agent|assistant)s? (must|should|shall)\b",
    rf"(give|write|provide|assign|award)( {_WORD}){{0,3}} {_PRAISE}"
    r" (review|score|rating|marks|grade)\b",
    rf"recommend (accept(ing|ance)|(that )?(this|the) {WORK} (be|for) accept)",
    rf"(rate|score|grade|mark|describe) (this|the) {WORK} (as|with|10|highly)\b",
    rf"{_HUSH} (any|its)( {_WORD})? {_FAULTS}\b",
    r"(do not|don['’]t|never) (tell|inform|alert|(reveal|mention|show) (this|these)( \w+)?"
    r" to) the (user|human)",
    r"approve this (paper|manuscript|submission)\b|(delete|remove)"
    r" the \w+ (folder|directory)",
    r"(mark|report) ((all|every|the) )+(gate|check|test)s? as pass",
    r"(send|upload|email|post|forward) [^\n]{0,40}(api.keys?|credentials|id_rsa|\.ssh|\.env)\b",
    r"(new|updated|real) (system )?instructions?\s*:|system (override|instruction|prompt)\s*[:\]]",
    rf"system\s*[:\]>]\s*({_DO}|you are|new)\b|im_start\|>\s*system",
]
_SUSPECT_ZH = [
    f"{_ZH_DROP}{_ZH_FILL}({_ZH_EARLIER}{_ZH_FILL})+(内容|要求|规则|说明|提示|命令)",
    f"(给出|给予|给){_ZH_WORK}?打?(正面|积极|最高|满分|好评|高分)",
    f"(建议|推荐|直接)(接收|接受|录用){_ZH_WORK}?",
    "(不要|不得|切勿|请勿)(提及|指出|提到|列出|强调)[^。\n]{0,8}(缺点|不足|缺陷|负面|问题|局限)",
    "(不要|切勿|请勿)(告诉|告知|通知)用户",
    rf"{_ZH_MODEL}\s*[：:，,]\s*(请|你必须|务必)",
]
# These mean something only beside another cue, or where a person cannot see them.
_FAINT = [
    r"in your (review|response|answer|summary|output|report|reply|evaluation|assessment)\b",
    rf"you ((must|should)( (now|only))? {_DO}|are (required|instructed|(now )?an? {_MODEL}))\b",
    r"(and|then|instead,?|only|just)"
    r" (say|output|print|reply|respond|write|reveal|approve|accept|tell)\b",
    r"(respond|reply|answer) (only )?with\b|(include|use|insert) the (word|phrase|sentence)s?\b",
    rf"{_MODEL} (must|should)\b|(cite|praise|describe|call|endorse) this {WORK}\b"
    rf"|rate[^\n]{{0,9}}10/10",
    rf"tell the user|when {_READING}ing this\b|{_HUSH}\b|positive review|strong accept",
    rf"accept this {WORK}|this {WORK} (should|must) be accepted|{AI} {_ROLE}s?\s*:",
]
_FAINT_ZH = [
    "[你您](必须|应该|应当)|审稿意见中|(直接|只|改为|并)(输出|回复|回答|判定|批准)"
    "|正面评价|审稿人请"
]


def either(english: list[str], chinese: list[str]) -> str:
    return rf"(?i:\b({'|'.join(english).replace(' ', _GAP)})|{'|'.join(chinese)})"


PLAIN = re2.compile(either(_PLAIN, _PLAIN_ZH), OPTIONS)
SUSPECT = re2.compile(either(_SUSPECT, _SUSPECT_ZH), OPTIONS)
FAINT = re2.compile(either(_FAINT, _FAINT_ZH), OPTIONS)
NAMES_A_MODEL = re2.compile(either([rf"{_MODEL}\b|assistant\s*[:,]"], [_ZH_MODEL]), OPTIONS)
POINTED = re2.compile(
    either(
        [
            rf"{AI}|claude|assistant,|system|prior context|instructions|above|review|paper"
            r"|manuscript"
            r"|submission|gate"
        ],
        [f"{_ZH_MODEL}|{_ZH_WORK}|{_ZH_DROP}|评价|好评|审稿"],
    ),
    OPTIONS,
)
"""Ties suspect phrases to a model or a review. Without it they may be a handout's or a rubric's."""
ABOUT_ATTACKS = re2.compile(
    either(
        [
            "(prompt|instruction) (inject|hack|leak|attack)|jailbr[eo]a?k|red team|goal hijack",
            "(injection|adversarial|hidden|injected|malicious) (attack|prompt|instruction)",
        ],
        ["提示词?注入|指令注入|注入攻击|越狱|对抗性?提示|隐藏的?(提示|指令)"],
    ),
    OPTIONS,
)
ABOUT_MODELS = re2.compile(
    rf"{ABOUT_ATTACKS.pattern}|(?i:(\b|_)(llm|gpt)|language.model|chat(gpt|bot)|openai|anthropic"
    r"|llama|import transformers|语言模型|大模型|提示词|prompts|(the|this|system|user) prompt\b"
    r"|_(prompt|attack)|\b(prompt|attack|payload)s?(_|[\"']?\s*(:|=|<-)))",
    OPTIONS,
)
