"""Finds credentials in text. A `Secret` says where one is, and never holds its value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

# Each starts with a literal, which `re` finds many times faster than an alternation.
_ISSUED = [
    ("an AWS access key", r"A[KS]IA[A-Z2-7]{16}\b"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,255}"),
    ("a GitHub token", r"github_pat_\w{50,255}"),
    ("a GitLab token", r"glpat-[\w-]{20,255}"),
    ("a Hugging Face token", r"hf_[A-Za-z0-9]{34,40}\b"),
    ("a model provider's API key", r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{30,255}"),
    ("a model provider's API key", r"sk-[A-Za-z0-9]{32,255}"),
    ("a Groq API key", r"gsk_[A-Za-z0-9]{48,60}"),
    ("a Google API key", r"AIza[\w-]{35}"),
    ("a Google client secret", r"GOCSPX-[\w-]{28}"),
    ("a Slack token", r"xox[abeprs]-[0-9][\w-]{20,255}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20,40}"),
    ("a Stripe key", r"sk_live_[A-Za-z0-9]{20,255}"),
    ("a PyPI token", r"pypi-AgE[\w-]{50,255}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36}\b"),
    ("a SendGrid key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("a Prefect API key", r"pn[ub]_[A-Za-z0-9]{36}\b"),
    ("an Alibaba Cloud key", r"LTAI[0-9A-Za-z]{12,20}\b"),
    ("an Azure storage key", r"AccountKey=[A-Za-z0-9+/]{86}=="),
]
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,12}PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s\"',>#])*"
    r"(?:[A-Za-z-]{4,12}: [^\n\\]{1,80}(?:\\[rn]|\s)+){0,3}([A-Za-z0-9+/]{40,})"
)
_IN_URL = r"://[^\s:/@\"']{0,64}:([^\s/@\"']{3,128})@([\w.-]+)"
_NAMES = ("password", "passwd", "secret", "token", "api_key", "apikey", "api-key", "access_key")
_GIVEN = r"(?:_key)?\\?[\"']?\]?[ \t]{0,8}(?:=|:|<-)[ \t]{0,8}(\\?[\"'])?([^\s\"'\\,;]{8,200})"

SIGNS = "|".join(
    [
        *(pattern for _, pattern in _ISSUED),
        "PRIVATE KEY",
        _IN_URL,
        f"(?i:{'|'.join(_NAMES)}){_GIVEN}",
    ]
)
"""A pattern, valid for RE2 too, that matches wherever `find_secrets` might."""

_ISSUED_PATTERNS = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _ISSUED]
_PRIVATE_KEY_PATTERN = re.compile(_PRIVATE_KEY)
_IN_URL_PATTERN = re.compile(_IN_URL)
_NAMED_PATTERNS = [re.compile(name + _GIVEN) for name in _NAMES]
_PLACEHOLDER = re.compile(
    r"example|your|x{5}|\*{3}|\.{3}|…|change.?(?:me|this)|placeholder|dummy|redacted|replace|insert"
    r"|0123456789|abcdefgh|^[$%]"
    r"|[<{]|^(?:my|the)?_?(?:pass(?:word|wd)?|pwd|secret|token|api.?key)$",
    re.IGNORECASE,
)
_EXPRESSION = re.compile(r"[(\[]|^[A-Za-z_]\w*(?:[.$][A-Za-z_]\w*)+\)*$|^[~./]|://")
_LOCAL_HOST = re.compile(r"[^.]*|127\..*|0\.0\.0\.0|(?:.*\.)?(?:example|company|domain)\.\w+")


@dataclass(frozen=True, slots=True)
class Secret:
    kind: str
    """Such as "a GitHub token"."""
    start: int
    end: int
    certain: bool
    """True for a credential's own format; False for a value that only looks like one."""


def find_secrets(text: str) -> list[Secret]:
    """The credentials in `text`, in order, without placeholders such as `sk-xxxx`."""
    found = [*_issued(text), *_in_urls(text), *_named(text)]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, not secret.certain)):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
        elif secret.certain and not secrets[-1].certain:
            secrets[-1] = secret
    return secrets


def redact(text: str) -> str:
    """`text` with each secret replaced by a mark."""
    edges = [0, *(e for secret in find_secrets(text) for e in (secret.start, secret.end)), None]
    return "[secret]".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))


def _issued(text: str) -> Iterator[Secret]:
    for match in _PRIVATE_KEY_PATTERN.finditer(text):
        if _varied(match[1]):
            yield Secret("a private key", *match.span(), certain=True)
    for kind, pattern in _ISSUED_PATTERNS:
        for match in pattern.finditer(text):
            before = text[max(match.start() - 2, 0) : match.start()]
            inside_word = before[-1:].isalnum() and not before.startswith("\\")
            if inside_word or _PLACEHOLDER.search(match[0]) or not _varied(match[0]):
                continue
            # Capitals alone also spell a peptide, and base64 holds any four letters by chance.
            by_chance = match[0].isalnum() and before.endswith(("+", "/"))
            if not by_chance:
                peptide = re.fullmatch("[AC-IK-NP-TVWY]+", match[0])
                yield Secret(kind, *match.span(), certain=not peptide)


def _in_urls(text: str) -> Iterator[Secret]:
    for match in _IN_URL_PATTERN.finditer(text):
        if not _PLACEHOLDER.search(match[1]):
            remote = not _LOCAL_HOST.fullmatch(match[2])
            yield Secret("a password in a URL", *match.span(1), remote and _mixed(match[1]))


def _named(text: str) -> Iterator[Secret]:
    # Not `str.lower`, which can change the length.
    lowered = text.encode("ascii", "replace").lower().decode()
    for pattern in _NAMED_PATTERNS:
        for match in pattern.finditer(lowered):
            start, end = match.span(2)
            value = text[start:end]
            if _PLACEHOLDER.search(value) or _EXPRESSION.search(value) or not _mixed(value):
                continue
            if match[0].startswith("access_key") and re.fullmatch("[A-Za-z0-9+/]{40}", value):
                yield Secret("an AWS secret key", start, end, certain=True)
            elif value.isascii() and (match[1] or not re.fullmatch(r"[a-z_]+\d?\)*", value)):
                yield Secret("a password or key", start, end, certain=False)


def _varied(value: str) -> bool:
    return sum(a != b for a, b in pairwise(value)) > len(value) / 2


def _mixed(value: str) -> bool:
    """Whether it is more than a word, a number or a variable's name."""
    return bool(re.search("[A-Za-z]", value) and re.search(r"[\d!@#%^&*+]", value))
