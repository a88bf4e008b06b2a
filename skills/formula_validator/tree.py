"""An expression as it was written. Nothing in it is simplified."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

Op = Literal[
    "number",  # text: a decimal literal, such as 3.0e8
    "symbol",  # text: its name. `f(x)` and `dot x` are symbols too
    "constant",  # text: pi, e, i, gamma or infinity
    "unit",  # text: the unit as written
    "add",
    "negate",
    "multiply",
    "divide",
    "power",
    "call",  # text: the function
    "matrix",  # args: its rows
    "row",
    # In these, text is the variable and args[0] is the body.
    "derivative",
    "integral",  # args: the body, then the bounds if it has any
    "sum",
    "product",
    "limit",  # args: the body, the point, and the side: 1, -1 or 0
]
CALCULUS = frozenset({"derivative", "integral", "sum", "product", "limit"})
_NOT_SCALAR = ("vec ", "hat ", "bold ")


class Node(NamedTuple):
    op: Op
    args: tuple[Node, ...] = ()
    text: str = ""

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.args))

    def has(self, *ops: str) -> bool:
        return any(node.op in ops for node in self.walk())

    @property
    def symbols(self) -> frozenset[str]:
        """The free ones: the variable of a sum, a limit or a definite integral is not."""
        if self.op == "symbol":
            return frozenset({self.text})
        inner = [arg.symbols for arg in self.args]
        if self.op in CALCULUS and len(inner) > 1:
            inner[0] -= {self.text}
        return frozenset().union(*inner)

    @property
    def is_closed(self) -> bool:
        """Whether it has one value, which an antiderivative has not."""
        return not self.symbols and all(n.args[1:] for n in self.walk() if n.op == "integral")

    @property
    def terms(self) -> tuple[Node, ...]:
        return self.args if self.op == "add" else (self,)

    @property
    def is_explicit(self) -> bool:
        """Whether numbers for its symbols give it a value, which they do not for `dy/dx`."""
        for node in self.walk():
            if node.op == "symbol" and node.text.startswith(_NOT_SCALAR):
                return False
            if node.op in CALCULUS:
                names = node.args[0].symbols
                hidden = any(node.text in re.split(r"[ (),]", name) for name in names - {node.text})
                indexed = any(node.text in name.partition("_")[2] for name in names)
                if hidden or indexed or (names and node.text not in names):
                    return False
        return True

    def substitute(self, values: Mapping[str, Node]) -> Node:
        if self.op == "symbol":
            return values.get(self.text, self)
        if self.op in CALCULUS:
            values = {name: value for name, value in values.items() if name != self.text}
        return self._replace(args=tuple(arg.substitute(values) for arg in self.args))

    def edits(self, change: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
        """Each tree in which one node has given way to one of those that `change` offers."""
        yield from change(self)
        for index, arg in enumerate(self.args):
            for edited in arg.edits(change):
                yield self._replace(args=(*self.args[:index], edited, *self.args[index + 1 :]))

    def __str__(self) -> str:
        args = [f"({arg})" if _needs_brackets(self, arg) else str(arg) for arg in self.args]
        if not args:
            return self.text
        if self.op == "negate":
            return f"-{args[0]}"
        if self.op in _SIGNS:
            return _SIGNS[self.op].join(args).replace("+ -", "- ")
        name = self.text if self.op == "call" else self.op
        return f"{name}({', '.join(args)})"


_SIGNS = {"add": " + ", "multiply": "*", "divide": "/", "power": "^"}
_BINDING = {"add": 1, "negate": 2, "multiply": 3, "divide": 3, "power": 4}


def _needs_brackets(parent: Node, child: Node) -> bool:
    if parent.op == "divide" and child is parent.args[0]:
        return child.op == "add"
    return _BINDING.get(child.op, 9) <= _BINDING.get(parent.op, 0)


IMAGINARY = Node("constant", text="i")


def number(value: object) -> Node:
    return Node("number", text=str(value))


def apply(op: Op, *args: Node) -> Node:
    """A sum or product of one thing is that thing."""
    return args[0] if len(args) == 1 and op in ("add", "multiply") else Node(op, args)


def call(function: str, *args: Node) -> Node:
    return Node("call", args, function)
