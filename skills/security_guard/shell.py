"""What a shell command would do that is dangerous."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal


@dataclass(frozen=True)
class Danger:
    severity: Literal["error", "warning"]
    message: str
    hint: str


WIPES = Danger(
    "error",
    "this deletes the home folder, or the system's",
    "Delete only folders inside the project.",
)
LEAKS = Danger(
    "error",
    "this sends credentials or the whole environment over the network",
    "Remove it, and revoke the credentials if it has run.",
)
BACKDOOR = Danger("error", "this hands a shell to another machine", "Remove it.")
_ERASES = Danger("error", "this overwrites a disk", "Prepare disks by hand, outside the project.")
_FORK_BOMB = Danger("error", "this starts processes without end", "Remove it.")
UNSEEN_CODE = Danger(
    "warning",
    "this runs code that is downloaded or encoded, so nobody has reviewed it",
    "Keep the code in the project as plain text.",
)

PRECIOUS = re.compile(
    r"(?:/|~|\$HOME|\$\{HOME\}|/(?:home|Users|root|etc|usr|var|bin|boot|lib)|[A-Za-z]:[\\/]*)/*\*?"
)
CREDENTIALS = (
    r"\.ssh/?(?![\w/])|\bid_(?:rsa|ed25519|ecdsa)\b(?!\.pub)|\.aws/credentials|\.netrc\b"
    r"|/etc/(?:shadow|passwd)|\.git-credentials|(?<![\w)\]])\.env\b(?!\.)"
)
_SENDER = r"(?:curl|wget|nc|ncat|netcat)\b"
_DISK = r"/dev/(?:[shv]d[a-z]|xvd|nvme|r?disk\d|mmcblk)"
_PATTERNS = {
    _ERASES: rf"^(?:dd .*of=|mkfs\b.* |shred .*|wipefs .*){_DISK}|> ?{_DISK}",
    BACKDOOR: r"^(?:ba|z)?sh -i\b.*/dev/tcp/|^(?:nc|ncat|netcat) .*-[ec] \S*sh\b",
    LEAKS: rf"^(?:(?:env|printenv) |(?:cat|tar|base64|zip) [^|]*(?:{CREDENTIALS})[^"
    rf"|]*)\|(?:.*\|)? {_SENDER}"
    rf"|^{_SENDER}.*(?:(?:@|-T |--upload-file |--post-file[= ]|< |\$\(cat )\S*(?:{CREDENTIALS})"
    r"|\$\((?:env|printenv)(?: ?\)| ?\|))",
    UNSEEN_CODE: r"^(?:curl|wget|.*base64 (?:-d|--decode)).*\| (?:sudo )?(?:(?:ba|z)?sh\b"
    r"|python3?(?: -)?$)",
}
_LONGEST = 2000
# Keywords and programs that run the next word, their options, variables, and a program's folder.
_PREFIX = re.compile(
    r"^(?:(?:if|then|elif|else|while|until|do|!|\{|\(|\w+=\S*) |(?:\S*/)?"
    r"(?:sudo|doas|env(?! \|)|exec|nohup|time|timeout|nice|command|builtin) "
    r"(?:-u \S+ |[-\d]\S* )*)*"
    r"\(?(?:\S*/(?=\w))?"
)


def dangers_of(line: str) -> Iterator[Danger]:
    if re.match(r"\s*([\w:]+) ?\(\) *\{ *\1 *\| *\1 *& *\}", line):
        yield _FORK_BOMB
    for words in _commands(line[:_LONGEST]):
        command = _PREFIX.sub("", " ".join(words))
        name, *arguments = command.split(" ")
        if re.fullmatch("(?:ba|z)?sh", name):
            for option, script in pairwise(words):
                yield from dangers_of(script) if re.fullmatch("-[a-z]*c", option) else ()
        recursive = any(re.fullmatch(r"-[a-zA-Z]*[rR][a-zA-Z]*|--recursive", a) for a in arguments)
        if name == "rm" and recursive and any(PRECIOUS.fullmatch(w.rstrip(")")) for w in words):
            yield WIPES
        if name == "find" and arguments[1:] == ["-delete"] and PRECIOUS.fullmatch(arguments[0]):
            yield WIPES
        if name != "echo" or "|" in words:
            yield from (danger for danger, p in _PATTERNS.items() if re.search(p, command))


def _commands(line: str) -> Iterator[list[str]]:
    """The words of each pipeline."""
    line = re.sub(r"(?<=[^\s;&|])#", "_", line)  # shlex would take `$#` for a comment.
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if word in (";", "&&", "||") or (word == "&" and not "".join(words).endswith(">")):
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:  # A quotation runs on to the next line.
        pass
    yield words
