"""The part of the grammar that reads functions, derivatives, integrals, sums and limits."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .cursor import CLOSERS, END, Unsupported, split
from .tokens import TRIGONOMETRIC, Token
from .tree import Node, Op, apply, call, number

if TYPE_CHECKING:
    from .parser import Parser

DEGREE = Node("unit", text="°")
SYMPY_CALLS: dict[str, tuple[Op, tuple[int, ...]]] = {
    **dict.fromkeys(["diff", "Derivative"], ("derivative", (1,))),
    **dict.fromkeys(["integrate", "Integral"], ("integral", (1, 3))),
    **dict.fromkeys(["summation", "Sum"], ("sum", (3,))),
    **dict.fromkeys(["limit", "Limit"], ("limit", (2,))),
}
"""Each one's operation, and how many arguments may follow its expression."""


def function(parser: Parser) -> Node:
    name = parser.next().text
    if name == "sqrt" and parser.peek().text != "(":
        degree = parser.inner(parser.bracketed()) if parser.peek().text == "[" else None
        under = parser.inner(
            [parser.next()] if parser.peek().kind == "number" else parser.argument()
        )
        return call("root", under, degree) if degree else call("sqrt", under)
    base = parser.inner(parser.argument()) if name == "log" and parser.accept("_") else None
    power = None
    if parser.accept("^"):
        power = parser.inner(parser.argument())
    if power == apply("negate", number(1)):
        if name not in TRIGONOMETRIC:
            raise Unsupported(f"the inverse of {name} is not known")
        name, power = f"a{name}", None
    node = _applied(parser, name, _arguments(parser), base)
    return apply("power", node, power) if power else node


def _arguments(parser: Parser) -> list[Node]:
    if parser.peek().text in CLOSERS:
        return [parser.inner(part) for part in split(parser.bracketed(), ",")]
    factors = [parser.deeper().factor()]
    while parser.peek().kind == "name" or parser.peek().text == r"\frac":
        if factors[-1].op != "number" and parser.reading.takes("argument"):
            break
        factors.append(parser.factor())
    parser.depth -= 1
    node = apply("multiply", *factors)
    if (
        parser.peek().text == "/"
        and parser.peek(1).kind != "function"
        and parser.reading.takes("over")
    ):
        parser.next()
        node = apply("divide", node, parser.factor())
    return [node]


def _applied(parser: Parser, name: str, args: list[Node], base: Node | None) -> Node:
    if len(args) != (2 if name == "binomial" else 1):
        raise Unsupported(f"{name} has {len(args)} arguments")
    if name == "log" and not base:
        name = next((n for n in ("log10", "log2") if parser.reading.takes(n)), "ln")
    if base or name in ("lg", "log10", "log2"):
        base = base or number(2 if name == "log2" else 10)
        return apply("divide", call("ln", *args), call("ln", base))
    numeric = not (args[0].symbols or args[0].has("constant", "unit"))
    if numeric and name in ("sin", "cos", "tan") and parser.reading.takes("degrees"):
        return call(name, apply("multiply", args[0], DEGREE))
    if numeric and name in ("asin", "acos", "atan") and parser.reading.takes("degrees"):
        return apply("divide", call(name, *args), DEGREE)
    return call(name, *args)


def fraction(parser: Parser) -> Node:
    over, under = parser.argument(), parser.argument()
    marks = ("d", r"\partial")
    if not (
        over
        and len(under) > 1
        and over[0].text == under[0].text
        and over[0].text in marks
        and under[1].kind == "name"
    ):
        return apply("divide", parser.inner(over), parser.inner(under))
    top, bottom = parser.within(over[1:]), parser.within(under[1:])
    order = str(parser.inner(top.argument())) if top.accept("^") else "1"
    variable = bottom.name()
    repeated = str(bottom.exponent()) if bottom.accept("^") else "1"
    if order != repeated or order not in list("1234") or bottom.peek() is not END:
        raise Unsupported("it has a mixed or a general derivative")
    node = top.whole() if top.peek() is not END else _operand(parser)
    for _ in range(int(order)):
        node = Node("derivative", (node,), variable)
    return node


def derivative_with_slash(parser: Parser) -> Node | None:
    texts = [parser.peek(n).text for n in range(4)]
    if texts[:2] != ["d", "/"] or not texts[2].startswith("d") or "d" in parser.reading.variables:
        return None
    parser.at += 3
    variable = texts[2][1:] or parser.name()
    return Node("derivative", (_operand(parser),), variable)


def sympy_call(parser: Parser, name: str) -> Node:
    """Such as `diff(f, x)`, `limit(f, x, 0)` and `Sum(f, (k, 1, n))`, as agents write them."""
    op, counts = SYMPY_CALLS[name]
    body, *rest = split(parser.bracketed(), ",")
    if len(rest) == 1 and len(rest[0]) > 2:
        rest = split(rest[0][1:-1], ",")
    if len(rest) not in counts or len(rest[0]) != 1:
        raise Unsupported(f"the arguments of {name} are not known")
    variable, ends = rest[0][0].text, [parser.inner(end) for end in rest[1:]]
    if op == "limit":  # SymPy takes it from above.
        ends.append(number(0 if Node("constant", text="infinity") in ends[0].walk() else 1))
    return Node(op, (_bind(parser.inner(body), variable), *ends), variable)


def _operand(parser: Parser) -> Node:
    """What `d/dx` acts on: the product that follows it."""
    if parser.peek().text in ("(", "[") and parser.reading.takes("operand"):
        return parser.factor()
    return parser.deeper().term()


def bounds(parser: Parser) -> tuple[list[Token], list[Token]]:
    found: dict[str, list[Token]] = {"_": [], "^": []}
    while (mark := parser.peek().text) in found and not found[mark]:
        parser.next()
        found[mark] = parser.argument()
    return found["_"], found["^"]


def operator(parser: Parser) -> Node:
    name = parser.next().text
    low, high = bounds(parser)
    if name == r"\int":
        if bool(low) != bool(high):
            raise Unsupported("an integral is over a region")
        body, variable = _integrand(parser)
        ends = [parser.inner(end) for end in (low, high) if end]
        return Node("integral", (_bind(body, variable), *ends), variable)
    parts = split(low, "→" if name == r"\lim" else "=")
    if len(parts) != 2 or len(parts[0]) != 1 or bool(high) == (name == r"\lim"):
        raise Unsupported(f"`{name}` has no explicit range")
    variable, start = parts[0][0].text, parts[1]
    whole = any(t.text in "+-" for t in parser.tokens[parser.at :]) and parser.reading.takes(
        "reach"
    )
    body = _bind(parser.sum() if whole else parser.term(), variable)
    if name != r"\lim":
        ends = [parser.inner(start), parser.inner(high)]
        return Node("sum" if name == r"\sum" else "product", (body, *ends), variable)
    side = re.search(r"\^\{?([-+])\}?$", "".join(token.text for token in start))
    point = parser.inner(start[: len(start) - len(side[0])] if side else start)
    return Node("limit", (body, point, number(f"{side[1]}1" if side else 0)), variable)


def _integrand(parser: Parser) -> tuple[Node, str]:
    """The tokens up to this integral's own `dx`, which may head a fraction."""
    rest, pending = parser.tokens[parser.at :], 1
    for index, token in enumerate(rest[:-1]):
        pending += token.text == r"\int"
        pending -= token[:2] == ("name", "d") and rest[index + 1].kind == "name"
        if not pending:
            heads_fraction = [t.text for t in rest[index - 2 : index]] == [r"\frac", "{"]
            one = Token("number", "1", token.start, token.end)
            parser.tokens[parser.at + index : parser.at + index + 2] = [one] * heads_fraction
            if heads_fraction:
                return parser.term(), rest[index + 1].text
            parser.at += index
            return parser.inner(rest[:index] or [one]), rest[index + 1].text
    raise Unsupported("an integral has no differential")


def _bind(node: Node, variable: str) -> Node:
    """Within a sum over `i`, it is not the imaginary unit."""
    if node.op == "constant" and node.text == variable:
        return Node("symbol", text=variable)
    return node._replace(args=tuple(_bind(arg, variable) for arg in node.args))
