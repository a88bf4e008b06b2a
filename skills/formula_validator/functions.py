"""Values and derivatives of a function that the text defines, as in `f(x) = x^2 + 1`."""

import re
from collections.abc import Sequence

from .parsed import Parsed
from .sampling import INEQUALITIES
from .tree import Node, apply, number

_APPLIED = re.compile(r"(?P<name>\w+)(?P<primes>'{0,3})\((?P<minus>- )?(?P<argument>[\w.]+)\)")


def applied(node: Node, nearby: Sequence[Parsed]) -> Node | None:
    """What `f(3)` or `f'(x)` stands for, if f has one definition nearby, for every argument."""
    use = _APPLIED.fullmatch(node.text) if node.op == "symbol" else None
    definitions = _definitions(use["name"], nearby) if use else set()
    if not use or len(definitions) != 1 or _has_a_range(nearby):
        return None
    variable, body = definitions.pop()
    if body.symbols != {variable}:
        return None
    if re.fullmatch(r"\d*\.?\d+", use["argument"]) and not use["primes"]:
        size = number(use["argument"])
        return body.substitute({variable: apply("negate", size) if use["minus"] else size})
    if use["argument"] != variable or use["minus"] or not use["primes"]:
        return None
    for _ in use["primes"]:
        body = Node("derivative", (body,), variable)
    return body


def _definitions(function: str, nearby: Sequence[Parsed]) -> set[tuple[str, Node]]:
    head = re.compile(rf"{re.escape(function)}\(([A-Za-z]+)\)")
    return {
        (found[1], body)
        for parsed in nearby
        for name, body in parsed.definitions
        if (found := head.fullmatch(name))
    }


def _has_a_range(nearby: Sequence[Parsed]) -> bool:
    return any(sign in (*INEQUALITIES, "≠") for p in nearby for _, sign, _ in p.relations)
