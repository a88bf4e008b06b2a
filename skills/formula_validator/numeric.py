"""Gives a tree its value, to many digits and within bounds on size."""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import mpmath

from chelate.readers.units import REGISTRY, Unit, read_unit

from .symbolic import closed_value
from .tree import CALCULUS, Node

Value = Any
"""An mpmath number or matrix."""

MOST_DIGITS = 5000
_DIGITS = 40
_MOST_TERMS = 20_000
_MOST_BITS = MOST_DIGITS * 10 // 3
MP = mpmath.mp.clone()
MP.dps = _DIGITS


class Undefined(Exception):
    """It has no value at this point, or none that can be trusted."""


class TooLarge(Undefined):
    pass


@lru_cache(maxsize=1024)
def unit_of(text: str) -> Unit:
    unit = read_unit(text)
    assert unit is not None, "the parser makes unit nodes only of what it could read"
    return unit


@lru_cache(maxsize=1024)
def _in_base_units(text: str) -> str:
    """The unit's size. That of a degree Celsius is a kelvin."""
    one, zero = (REGISTRY.Quantity(x, unit_of(text)).to_base_units().magnitude for x in (1.0, 0.0))
    return f"{one - zero:.13g}"


class Evaluation:
    """Values of trees at one point. It notes what bounds their accuracy."""

    def __init__(self, point: Mapping[str, Value], context: Any = MP) -> None:
        self.point, self.context = dict(point), context
        self.span = 0
        """The most bits by which any value met was above or below 1."""
        self.approximate = False
        """Whether a numerical method, good to some eight digits, was used."""

    def __call__(self, node: Node) -> Value:
        try:
            value = self._value(node)
        except OverflowError:
            raise TooLarge from None
        except (ArithmeticError, ValueError, TypeError, AttributeError, NotImplementedError):
            raise Undefined from None  # Among them, matrices where numbers belong.
        if self.context is MP and not is_matrix(value) and value and MP.isfinite(value):
            self.span = max(self.span, abs(MP.mag(value)))
            if self.span > _MOST_BITS:
                raise TooLarge
        return value

    def _value(self, node: Node) -> Value:
        context = self.context
        if node.op == "symbol":
            return context.convert(self.point[node.text])
        if node.op == "number":
            return context.mpf(node.text)
        if node.op == "constant":
            return +getattr(
                context, {"i": "j", "gamma": "euler", "infinity": "inf"}.get(node.text, node.text)
            )
        if node.op == "unit":
            in_degrees = unit_of(node.text) == REGISTRY.degree
            return context.pi / 180 if in_degrees else context.mpf(_in_base_units(node.text))
        if node.op in CALCULUS:
            return self._calculus(node)
        if node.op == "matrix":
            return context.matrix([[self(cell) for cell in row.args] for row in node.args])
        return self._operation(node, [self(arg) for arg in node.args])

    def _operation(self, node: Node, args: list[Value]) -> Value:
        if node.op == "add":
            if len({is_matrix(arg) for arg in args}) > 1:
                raise Undefined
            return reduce(add, args)
        if node.op == "multiply":
            return reduce(mul, args)
        if node.op == "negate":
            return -args[0]
        if node.op == "divide":
            return args[0] / args[1]
        if node.op == "power":
            return self._power(*args)
        return self._function(node.text, *args)

    def _power(self, base: Value, exponent: Value) -> Value:
        if is_matrix(base):
            if exponent != int(exponent) or abs(exponent) > 1000:
                raise Undefined
            return base ** int(exponent)
        large = self.context is MP and 100 < abs(exponent) < MP.inf and base
        if large and abs(exponent * MP.ln(abs(base))) > _MOST_BITS:
            raise TooLarge
        return base**exponent

    def _function(self, name: str, first: Value, *others: Value) -> Value:
        context = self.context
        if name == "transpose":
            return first.T
        if is_matrix(first):
            if name not in ("det", "trace", "abs") or first.rows != first.cols:
                raise Undefined
            diagonal = (first[n, n] for n in range(first.rows))
            return (
                context.fsum(diagonal) if name == "trace" else context.mpf(0) + context.det(first)
            )
        if name in ("det", "trace"):
            raise Undefined
        if name == "abs":
            return abs(first)
        if name == "root":
            odd = others[0] % 2 == 1 and first.imag == 0 and first < 0
            return self._power(-first if odd else first, 1 / others[0]) * (-1 if odd else 1)
        if (
            name in ("exp", "sinh", "cosh", "factorial", "binomial")
            and context is MP
            and abs(first) > 1e6
        ):
            raise TooLarge
        if name in ("floor", "ceil") and context.almosteq(first, context.nint(first), 1e-30):
            return context.nint(first)
        return getattr(context, name)(first, *others)

    def _calculus(self, node: Node) -> Value:
        ends = [self(end) for end in node.args[1:]]
        if node.op == "derivative":
            at = self.context.convert(self.point.get(node.text, 1))
            return self.context.diff(self._body(node, self.context), at)
        if node.op in ("sum", "product") and not any(map(MP.isinf, ends)):
            return self._finite(node, *ends)
        if not ends:
            raise Undefined
        self.approximate = True
        method = {"integral": self._integral, "limit": self._limit, "sum": self._series}.get(
            node.op
        )
        try:
            value = method(node, *ends) if method else None
        except Undefined:
            value = None
        if value is None and self.context is MP:
            value = closed_value(node, {name: self.point[name] for name in node.symbols})
        if value is None:
            raise Undefined
        return self.context.convert(value)

    def _body(self, node: Node, context: Any) -> Callable[[Value], Value]:
        def body(value: Value) -> Value:
            inner = Evaluation({**self.point, node.text: value}, context)
            result = inner(node.args[0])
            self.approximate |= inner.approximate
            return result

        return body

    def _finite(self, node: Node, low: Value, high: Value) -> Value:
        if low != int(low) or high != int(high) or high < low:
            raise Undefined
        if high - low > _MOST_TERMS:
            raise TooLarge
        terms = map(self._body(node, self.context), range(int(low), int(high) + 1))
        return reduce(add if node.op == "sum" else mul, terms)

    def _integral(self, node: Node, low: Value, high: Value) -> Value | None:
        """In hardware floats, by two divisions of the range that must agree."""
        body = self._body(node, mpmath.fp)
        a, b = float(low), float(high)
        cut = next(c for c in (0.618 * a + 0.382 * b, a + 1.3, b - 1.3, 0.3) if mpmath.isfinite(c))

        def integrand(x: float) -> Value:
            try:
                return body(x)
            except Undefined:
                if abs(x) > 100 or x in (a, b):  # Far out, or on an end that rounding reached.
                    return 0.0
                raise

        whole, error = mpmath.fp.quad(integrand, [a, b], error=True)
        pieces = mpmath.fp.quad(integrand, [a, cut, b])
        settled = max(error, abs(whole - pieces)) < 1e-9 * max(abs(whole), 1e-3)
        return whole if settled else None

    def _series(self, node: Node, low: Value, high: Value) -> Value | None:
        if low != int(low) or high != MP.inf:
            return None
        body = self._body(node, self.context)
        terms: list[Value] = []
        for index in range(int(low), int(low) + 400):
            terms.append(body(index))
            if len(terms) > 20 and max(map(abs, terms[-6:])) < 1e-14 * abs(terms[0] or terms[1]):
                return self.context.fsum(terms)
        if abs(terms[-1]) > abs(terms[-101]) > 0:
            return self.context.nan  # It diverges here.
        return None

    def _limit(self, node: Node, point: Value, side: Value) -> Value | None:
        body = self._body(node, MP)
        with MP.workdps(200):
            point = self(node.args[1])
            steps = [MP.mpf("1.3e-20"), MP.mpf("1.7e-30")]
            if MP.isinf(point):
                near = [MP.sign(point) * MP.nint(1 / step) + n for step in steps for n in (0, 1)]
            else:
                near = [
                    point + way * step for step in steps for way in ([side] if side else [1, -1])
                ]
            values = [body(x) for x in near]
            settled = all(abs(v - values[-1]) < 1e-12 * max(1, abs(values[-1])) for v in values)
            return MP.chop(values[-1], 1e-12) if settled else None


def is_matrix(value: Value) -> bool:
    return hasattr(value, "rows")


def entries(value: Value) -> list[Value]:
    return list(value) if is_matrix(value) else [value]


def compare(left: Node, right: Node, point: Mapping[str, Value]) -> tuple[Value, Value, bool]:
    """Both values, and whether they are equal. Large and small numbers get more digits."""
    MP.dps = _DIGITS  # A time-out may have struck while it was raised.
    run = Evaluation(point)
    a, b = run(left), run(right)
    span = run.span * 3 // 10
    tolerance = MP.mpf("1e-24")
    if run.approximate:
        sizes = [abs(x) for x in entries(a) + entries(b) if MP.isfinite(x)]
        tolerance = 1e-7 * (min(sizes, default=0) or 1e-3)
    elif span > 8:
        with MP.workdps(50 + 3 * span):
            a, b = run(left), run(right)
        tolerance = MP.mpf(10) ** -(20 + span)
    if any(map(MP.isnan, entries(a) + entries(b))):
        raise Undefined
    shapes = {(v.rows, v.cols) if is_matrix(v) else (1, 1) for v in (a, b)}
    if len(shapes) > 1 and not (is_matrix(a) and is_matrix(b)):
        raise Undefined  # A bare 0 or 1 may stand for a matrix.
    pairs = zip(entries(a), entries(b), strict=False)
    return a, b, len(shapes) == 1 and all(x == y or abs(x - y) <= tolerance for x, y in pairs)


def shown(value: Value, digits: int = 6) -> str:
    if is_matrix(value):
        rows = (", ".join(shown(x, digits) for x in row) for row in value.tolist())
        return f"[{'; '.join(rows)}]"
    value = MP.convert(value)
    if value.imag:
        value = MP.chop(value, 1e-25)
    whole = MP.isint(value) and abs(value) < 1e30
    return str(int(value.real)) if whole else str(MP.nstr(value, digits)).removesuffix(".0")
