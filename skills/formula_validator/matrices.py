"""Properties that the text declares of a matrix that it writes out."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from .arithmetic import check_arithmetic
from .numeric import MP, Evaluation, Value, entries, is_matrix, shown
from .sampling import points
from .tree import Node, apply, call, number
from .verdict import IDLE, Verdict
from .wording import Wording

Test = Callable[[Value, float], str | None]
"""Gives the reason why a square matrix lacks a property, to within a tolerance."""


def _equal(name: str, actual: Callable[[Value], Value], expected: Callable[[Value], Value]) -> Test:
    def test(matrix: Value, tolerance: float) -> str | None:
        gap = max(map(abs, entries(actual(matrix) - expected(matrix))))
        return f"{name} is {shown(actual(matrix), 4)}" if gap > tolerance else None

    return test


def _identity(matrix: Value) -> Value:
    return MP.eye(matrix.rows)


def _keeping(kept: Callable[[int, int], bool]) -> Test:
    def test(matrix: Value, _: float) -> str | None:
        cells = ((r, c) for r in range(matrix.rows) for c in range(matrix.cols))
        stray = next(((r, c) for r, c in cells if matrix[r, c] and not kept(r, c)), None)
        return stray and f"row {stray[0] + 1}, column {stray[1] + 1} is {shown(matrix[stray])}"

    return test


def _definite(*, strictly: bool) -> Test:
    def test(matrix: Value, tolerance: float) -> str | None:
        least = min(MP.eigh((matrix + matrix.H) / 2, eigvals_only=True))
        enough = least > 1e-25 if strictly else least >= -tolerance
        return None if enough else f"it has the eigenvalue {shown(MP.chop(least, 1e-25))}"

    return test


def _singular(matrix: Value, tolerance: float) -> str | None:
    determinant = MP.det(matrix)
    return f"its determinant is {shown(determinant)}" if abs(determinant) > tolerance else None


def _invertible(matrix: Value, _: float) -> str | None:
    return "its determinant is 0" if abs(MP.det(matrix)) < 1e-30 else None


_PROPERTIES: dict[str, Test] = {
    "(?:skew|anti)-?symmetric|反对称": _equal("its transpose", lambda m: m.T, lambda m: -m),
    "symmetric|对称": _equal("its transpose", lambda m: m.T, lambda m: m),
    "hermitian|self-adjoint|厄米": _equal("its adjoint", lambda m: m.H, lambda m: m),
    "orthogonal|正交": _equal("its transpose times itself", lambda m: m.T * m, _identity),
    "unitary|幺正|酉": _equal("its adjoint times itself", lambda m: m.H * m, _identity),
    "idempotent|幂等": _equal("its square", lambda m: m * m, lambda m: m),
    "positive[- ]semi-?definite|半正定": _definite(strictly=False),
    "positive[- ]definite|正定": _definite(strictly=True),
    "invertible|non-?singular|可逆|非奇异": _invertible,
    "singular|奇异": _singular,
    "diagonal|对角": _keeping(lambda row, column: row == column),
    "upper[- ]triangular|上三角": _keeping(lambda row, column: row <= column),
    "lower[- ]triangular|下三角": _keeping(lambda row, column: row >= column),
}
_ONE = rf"(?:not |不是?)?(?:{'|'.join(_PROPERTIES)})(?![a-z])"
_LIST = rf"(?P<list>{_ONE}(?:(?:,? (?:and |but )?|且|、)?{_ONE}){{0,4}})"
_IS = r"\s*(?:is|be|是|为)\s*(?:(?:an?|also|both|real|clearly|一个)\s*){0,3}"
_CONDITIONAL = r"(?!.{0,12}\b(?:if|when|iff|only|to|with|provided)\b)"
_BEFORE = re.compile(rf"(?<![\w-]){_LIST}\s*(?:matrix|矩阵)\W{{0,4}}$", re.I)
_AFTER = re.compile(
    rf"\W{{0,4}}(?:which|it|th(?:is|e) matrix|该矩阵|它)?{_IS}{_LIST}{_CONDITIONAL}", re.I
)
_INVARIANT = re.compile(
    r"\W{0,4}(?:which |It )?has (?:a )?(determinant|trace) (?:of )?\$?([-−])?(\d+(?:\.\d+)?)"
    r"\$?(?:[.,]?\s|\.?$)"
)


def check_properties(name: str | None, matrix: Node, wording: Wording) -> Iterator[Verdict]:
    """`name` is the matrix's symbol, if it has one."""
    found = [_BEFORE.search(wording.before), _AFTER.match(wording.after)]
    if name:
        letter = re.escape(name.split()[-1])
        symbol = rf"(?<!if )(?<!of )(?<![\w$])\$?(?:\\\w+\{{)?{letter}\}}?\$?"
        named = rf"{symbol}(?i:{_IS}{_LIST}){_CONDITIONAL}"
        found.append(re.search(named, wording.after.partition("matrix}")[0]))
        found.append(re.search(named, wording.lead))
    if matrix.is_closed and (stated := _INVARIANT.match(wording.after)):
        value = apply("negate", number(stated[3])) if stated[2] else number(stated[3])
        function = "det" if stated[1] == "determinant" else "trace"
        yield check_arithmetic(call(function, matrix), value, "=", wording)
    claims = [c[0].lower() for m in found if m for c in re.finditer(_ONE, m["list"], re.I)]
    for claim in dict.fromkeys(claims):
        yield _check(claim, matrix)


def _check(claim: str, matrix: Node) -> Verdict:
    plain = re.sub("^not |^不是?", "", claim)
    test = next(test for words, test in _PROPERTIES.items() if re.fullmatch(words, plain))
    numbers = [node.text for node in matrix.walk() if node.op == "number"]
    places = max((len(text.partition(".")[2]) for text in numbers), default=0)
    # Entries such as 0.707 are rounded, and products of them are off by a few last digits.
    rounded = places > 1 and not re.search("symm|herm|对称", claim)
    tolerance = 10.0**-places * len(matrix.args) if rounded else 1e-25
    for point in islice(points([matrix]), 3):
        value = Evaluation(point)(matrix)
        if not is_matrix(value):
            return IDLE
        why = test(value, tolerance) if value.rows == value.cols else "it is not square"
        if (why is None) != (plain == claim):
            message = f"the matrix is said to be {claim}, but {why or 'it is'}"
            # With symbols in it, the property may be a condition on them.
            return Verdict(
                "suspect" if point or value.rows != value.cols else "wrong", "numeric", message
            )
    return Verdict("holds", "numeric", evidence="EMPIRICAL" if matrix.symbols else "EXACT")
