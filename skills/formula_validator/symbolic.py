"""The last layer: SymPy, given trees that are built node by node, under a limit on CPU time."""

import gc
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import neg, truediv
from typing import Any

import sympy

from .tree import CALCULUS, Node

_CONSTANTS = {
    "pi": sympy.pi,
    "e": sympy.E,
    "i": sympy.I,
    "gamma": sympy.EulerGamma,
    "infinity": sympy.oo,
}
_RENAMED = {"abs": "Abs", "ceil": "ceiling", "root": "real_root"}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": sympy.Add,
    "multiply": sympy.Mul,
    "negate": neg,
    "divide": truediv,
}
_LARGEST_POWER = 1000
# SymPy says in many ways that it cannot do something.
_GIVES_UP = (
    ArithmeticError,
    ValueError,
    TypeError,
    NotImplementedError,
    RecursionError,
    sympy.PoleError,
    sympy.polys.polyerrors.BasePolynomialError,
)


class OutOfTime(BaseException):
    """Not an `Exception`, because SymPy catches those."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """CPU time, so that a busy machine gives the same answers.

    Garbage waits, since one collection beside a very long document can take all of that time.
    """

    def expire(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGVTALRM, expire)
    gc.disable()
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        gc.enable()


def proves(left: Node, right: Node, *, thorough: bool) -> bool:
    """Whether the sides are equal for all positive values. Only `thorough` calls `simplify`."""
    try:
        difference = _built(left) - _built(right)
        if difference.has(sympy.Integral, sympy.Sum, sympy.Product, sympy.Limit) and not thorough:
            return False
        difference = difference.doit()
        if difference.is_rational_function():
            return bool(sympy.expand(difference.as_numer_denom()[0]) == 0)
        return difference == 0 or (thorough and sympy.simplify(difference) == 0)
    except _GIVES_UP:
        return False


def closed_value(node: Node, values: dict[str, Any]) -> Any | None:
    """The value of a sum, integral or limit that numerical methods could not settle."""
    form = _closed_form(node)
    if form is None:
        return None
    try:
        given = {_symbol(name): sympy.Rational(str(value)) for name, value in values.items()}
        value = form.subs(given)
        if value.has(sympy.Integral, sympy.Sum, sympy.Product, sympy.Limit, sympy.AccumBounds):
            return None
        value = value.evalf(30)
    except _GIVES_UP:
        return None
    if value.is_extended_real and value.is_infinite:
        return float(value)
    return value if all(part.is_Float or part == 0 for part in value.as_real_imag()) else None


@lru_cache(maxsize=256)
def _closed_form(node: Node) -> Any | None:
    try:
        return _built(node).doit()
    except _GIVES_UP:
        return None


def _symbol(name: str) -> Any:
    return sympy.Symbol(name, positive=True)


def _built(node: Node, bound: frozenset[str] = frozenset()) -> Any:
    if node.op == "number":
        return sympy.Rational(node.text)
    if node.op == "symbol":
        return sympy.Symbol(node.text, real=True) if node.text in bound else _symbol(node.text)
    if node.op == "constant":
        return _CONSTANTS[node.text]
    if node.op in CALCULUS:
        return _calculus(node, bound)
    args = [_built(arg, bound) for arg in node.args]
    if node.op in _OPERATIONS:
        return _OPERATIONS[node.op](*args)
    # SymPy works out powers and factorials at once, in calls that no signal can stop.
    sized = args[1:] if node.op == "power" else args * (node.text in ("factorial", "binomial"))
    huge_base = node.op == "power" and args[0].is_Rational and _bits(args[0]) > 4 * _LARGEST_POWER
    if huge_base or any(size.is_Rational and abs(size) > _LARGEST_POWER for size in sized):
        raise OverflowError
    if node.op == "power":
        return args[0] ** args[1]
    if node.op != "call" or node.text in ("det", "trace", "transpose"):
        raise NotImplementedError
    return getattr(sympy, _RENAMED.get(node.text, node.text))(*args)


def _bits(fraction: Any) -> int:
    return int(max(abs(fraction.p), fraction.q).bit_length())


def _calculus(node: Node, bound: frozenset[str]) -> Any:
    within = bound | {node.text} if len(node.args) > 1 else bound
    variable = _built(Node("symbol", text=node.text), within)
    body, ends = _built(node.args[0], within), [_built(end, bound) for end in node.args[1:]]
    if node.op == "derivative":
        return body.diff(variable)
    if node.op == "limit":
        side = {1: "+", -1: "-", 0: "+-"}[int(ends[1])]
        return sympy.Limit(body, variable, ends[0], side)
    operator = {"integral": sympy.Integral, "sum": sympy.Sum, "product": sympy.Product}[node.op]
    return operator(body, (variable, *ends))
