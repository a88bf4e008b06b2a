"""Builds the tree of one side of a formula. Nothing is ever evaluated as Python."""

import re

from . import operators
from .cursor import CLOSERS, END, Cursor, Unsupported, split
from .tokens import Token, symbol_name
from .tree import IMAGINARY, Node, apply, call, number

_DEEPEST = 40
_ION = re.compile(r"[A-Z].*\^\{?\d?[-+*]\}?")
_ROUNDING = {r"\lfloor": (r"\rfloor", "floor"), r"\lceil": (r"\rceil", "ceil"), "|": ("|", "abs")}
_ACCENTS = {
    **{f"\\{name}": name for name in ["dot", "ddot", "bar", "tilde", "hat", "vec"]},
    **dict.fromkeys([r"\mathbf", r"\boldsymbol", r"\bm"], "bold"),
    r"\overline": "bar",
    r"\mathcal": "script",
}
_OPERATORS = {r"\int", r"\sum", r"\prod", r"\lim"}
_STARTERS = {*CLOSERS, *_ROUNDING, *_ACCENTS, *_OPERATORS, r"\frac", r"\binom", r"\infty"}


class Parser(Cursor):
    in_bars = False

    def whole(self) -> Node:
        node = self.sum()
        if node.op != "add" and self.accept("|"):
            node = self.between_bounds(node)
        if self.peek() is not END:
            raise self.fault()
        return node

    def inner(self, tokens: list[Token]) -> Node:
        return self.within(tokens).whole()

    def within(self, tokens: list[Token]) -> "Parser":
        return Parser(tokens, self.reading, self.depth).deeper()

    def sum(self) -> Node:
        self.accept("+")
        depth = self.depth
        terms = [self.term()]
        while self.accept("+") or self.peek().text == "-":
            self.depth = depth
            terms.append(self.term())
        return apply("add", *terms)

    def term(self) -> Node:
        if self.accept("-"):
            return apply("negate", self.deeper().term())
        factors = self.adjacent()
        while (sign := self.peek().text) in ("*", "/"):
            self.next()
            negative = self.accept("-")
            following = self.adjacent()
            if negative:
                following[0] = apply("negate", following[0])
            if sign == "/":
                under = 1 if len(following) == 1 or self.reading.takes("slash") else len(following)
                over = apply("multiply", *factors)
                factors = [apply("divide", over, apply("multiply", *following[:under]))]
                following = following[under:]
                self.deeper()
            factors += following
        return apply("multiply", *factors)

    def deeper(self) -> "Parser":
        self.depth += 1
        if self.depth > _DEEPEST:
            raise Unsupported(f"it is nested more than {_DEEPEST} deep")
        return self

    def adjacent(self) -> list[Node]:
        factors = [self.factor()]
        while self.starts_factor():
            glued = self.peek().start == self.peek(-1).end and self.peek(1).text != "^"
            if self.peek().kind == "number" and (
                factors[-1].op == "number"
                or self.peek(-1).kind == "upright"
                or (glued and self.peek(-1).kind == "name")
            ):
                raise self.fault()
            factors.append(self.factor())
        if len(factors) == 2 and factors[1].op == "divide":
            parts = [factors[0], *factors[1].args]
            if all(p.op == "number" and p.text.isdigit() for p in parts) and self.reading.takes(
                "mixed"
            ):
                return [apply("add", *factors)]
        return factors

    def starts_factor(self) -> bool:
        token = self.peek()
        if token.kind != "mark":
            return token.kind != "end"
        closes = token.text == "|" and (self.in_bars or self.peek(1).text == "_")
        return token.text in _STARTERS and not closes

    def factor(self) -> Node:
        node = self.atom()
        while True:
            if not node.symbols and (unit := self.unit()):
                return apply("multiply", node, unit)
            if self.accept("!"):
                if self.peek().text == "!":
                    raise self.fault()
                node = call("factorial", node)
                self.deeper()
            elif self.accept("^"):
                node = self.raised(node)
            elif node.op != "symbol" and len(node.symbols) == 1 and self.accept("'"):
                (variable,) = node.symbols
                if not re.fullmatch(r"[tuxz]|theta", variable):
                    raise Unsupported("a prime may mark a transpose, or another variable")
                node = Node("derivative", (node,), variable)
                self.deeper()
            else:
                return node

    def raised(self, base: Node) -> Node:
        marks = "".join(token.text for token in self.tokens[self.at : self.at + 3])
        if re.match(r"\{?(?:T|\\top|\\intercal)(?:\}|(?<!\{T))", marks) and base.text != "e":
            self.argument()
            return call("transpose", base)
        if self.peek().text == "{" and self.peek(1).text == "(" and self.peek(3).text == ")":
            raise Unsupported("a superscript in brackets is not a power")
        exponent = self.exponent()
        if base.op == "symbol" and exponent == number(0):
            raise Unsupported("a superscript 0 marks a standard or a first value")
        return apply("power", base, exponent)

    def exponent(self) -> Node:
        if self.accept("-"):
            return apply("negate", self.deeper().exponent())
        token = self.peek()
        if token.kind == "number":
            # TeX raises only the first digit of x^23, but 10^23 is surely meant whole.
            split = len(token.text) > 1 and token.text.isdigit() and self.reading.takes("digit")
            node = self.inner(self.argument() if split else [self.next()])
        else:
            node = self.inner(self.bracketed() if token.text in CLOSERS else self.argument())
        return apply("power", node, self.deeper().exponent()) if self.accept("^") else node

    def atom(self) -> Node:
        token = self.peek()
        if token.kind == "number":
            return self.literal()
        if token.kind in ("name", "upright") or token.text in _ACCENTS:
            return operators.derivative_with_slash(self) or self.symbol()
        if token.kind == "function":
            return operators.function(self)
        if token.kind == "begin":
            return self.matrix()
        if token.text in CLOSERS:
            return self.group()
        if token.text in _ROUNDING:
            closer, name = _ROUNDING[self.next().text]
            outer, self.in_bars = self.in_bars, closer == "|"
            node = self.deeper().sum()
            self.in_bars = outer
            if not self.accept(closer):
                raise Unsupported(f"`{token.text}` is never closed")
            return call(name, node)
        if self.accept(r"\infty"):
            return Node("constant", text="infinity")
        if self.accept(r"\frac"):
            return operators.fraction(self)
        if self.accept(r"\binom"):
            return call("binomial", self.inner(self.argument()), self.inner(self.argument()))
        if token.text in _OPERATORS:
            return operators.operator(self.deeper())
        raise self.fault()

    def literal(self) -> Node:
        """`3.0 \\times 10^8` is one number, with the precision of its first part."""
        text = self.next().text
        if len(text) > 400 or not re.fullmatch(r"\d*\.?\d+(?:e[-+]?\d{1,4})?", text):
            raise Unsupported("a number is too long to read")
        ahead = "".join(self.peek(n).text for n in range(3))
        if (
            "." in text
            and re.fullmatch(r"\(\d{1,2}\)", ahead)
            and self.reading.takes("uncertainty")
        ):
            self.at += 3
        if [self.peek(n).text for n in range(3)] == ["*", "10", "^"] and "e" not in text:
            start = self.at
            self.at += 3
            power = str(self.exponent())
            if re.fullmatch(r"-?\d{1,4}", power):
                return number(f"{text}e{power}")
            self.at = start
        return number(text)

    def symbol(self) -> Node:
        name = self.name()
        variables = self.reading.variables
        if name in ("Delta", "delta") and name not in variables and self.peek().kind == "name":
            name = f"Delta {self.name()}"
        if name in ("pi", "e", "i") and name not in variables:
            return Node("constant", text=name)
        if name == "gamma" and name not in variables and self.reading.takes("euler"):
            return Node("constant", text=name)
        if name in ("I", "j") and name not in variables and self.reading.takes("imaginary"):
            return IMAGINARY
        if name in operators.SYMPY_CALLS and self.peek().text == "(":
            return operators.sympy_call(self, name)
        if (opener := self.peek().text) in ("(", "["):
            start = self.at
            tokens = self.bracketed()
            inside = [token.text for token in tokens]
            # m(a + b) is a product, but x(t), f(a, b) and u(x - ct) are values of functions.
            in_time = "t" in inside and all(t.kind == "name" or t.text in "+-" for t in tokens)
            times_an_ion = (
                opener == "[" and name not in ("E", "P") and _ION.fullmatch("".join(inside))
            )
            if not times_an_ion and (
                name not in self.reading.factors
                or len(inside) == 1
                or "," in inside
                or (in_time and name != "t")
            ):
                return Node("symbol", text=f"{name}({' '.join(inside)})")
            self.at = start
        return Node("symbol", text=name)

    def name(self) -> str:
        token = self.next()
        if token.text in _ACCENTS:
            inside = self.within(self.argument())
            name = f"{_ACCENTS[token.text]} {inside.name()}"
            if inside.peek() is not END:
                raise Unsupported("an accent covers more than one symbol")
        elif token.kind in ("name", "upright"):
            name = symbol_name(token.text)
        else:
            raise Unsupported("an accent covers more than one symbol")
        if self.accept("_"):
            below = [self.next()] if self.peek().kind == "number" else self.argument()
            name += (
                "_" * ("_" not in name and bool(below))
                + symbol_name("x_" + "".join(t.text for t in below))[2:]
            )
        while self.accept("'"):
            name += "'"
        return name

    def group(self) -> Node:
        opener = self.peek().text
        inside = self.bracketed()
        text = "".join(token.text for token in inside)
        if opener == "[" and (_ION.fullmatch(text) or re.fullmatch("[A-Z]+", text)):
            return Node("symbol", text=f"[{text}]")  # A concentration.
        node = self.inner(inside)
        return self.between_bounds(node) if opener == "[" and self.peek().text == "_" else node

    def between_bounds(self, node: Node) -> Node:
        """An antiderivative's change, as in `[x^3]_0^2` and `x^3|_0^2`."""
        low, high = operators.bounds(self)
        if not (low and high and len(node.symbols) == 1):
            raise Unsupported("a bracket does not have two bounds for one variable")
        (name,) = node.symbols
        ends = [node.substitute({name: self.inner(end)}) for end in (high, low)]
        return apply("add", ends[0], apply("negate", ends[1]))

    def matrix(self) -> Node:
        kind = self.next().text
        end = next((i for i in range(self.at, len(self.tokens)) if self.tokens[i].kind == "end"), 0)
        if kind not in ("matrix", "pmatrix", "bmatrix", "smallmatrix", "vmatrix") or not end:
            raise Unsupported(f"it holds the environment {kind}")
        lines = [line for line in split(self.tokens[self.at : end], "\\\\") if line]
        self.at = end + 1
        rows = [apply("row", *map(self.inner, split(line, "&"))) for line in lines]
        if len({len(row.args) for row in rows}) != 1:
            raise Unsupported("a matrix has rows of different lengths")
        node = apply("matrix", *rows)
        return call("det", node) if kind == "vmatrix" else node
