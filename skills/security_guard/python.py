"""What Python code would do that is dangerous. The code is parsed, never run."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator

from .shell import BACKDOOR, CREDENTIALS, LEAKS, PRECIOUS, UNSEEN_CODE, WIPES, Danger, dangers_of

_EVALUATES = Danger(
    "warning",
    "this evaluates a string as code",
    "Use `ast.literal_eval` or `json.loads` if the string is data.",
)
_UNPICKLES = Danger(
    "warning",
    "loading a pickle runs whatever code is in it",
    "Load only pickles that you made, or store the data as Parquet or JSON.",
)
_BUILDS_COMMAND = Danger(
    "warning",
    "this gives the shell a command that is put together as it runs",
    "Pass `subprocess.run` a list of arguments, without `shell=True`.",
)
_RUNS = re.compile(r"os\.(?:system|popen)|subprocess\.\w+")
_SENDS = re.compile(
    r"(?:requests|httpx)\.(?:\w+\(\)\.)?(?:post|put|get|patch|request)|urllib\.request\.\w+"
    r"|.*\.send(?:all|mail)?"
)
_HOME = re.compile(r"pathlib\.Path\.home\(\)|os\.(?:environ(?:\[|\.get\()|getenv\()'HOME'[\])]")
_KEEPS_PATH = re.compile(r"str|pathlib\.Path|os\.path\.(?:expanduser|expandvars|abspath)")
_DEEPEST = 6


def python_dangers(code: str) -> Iterator[tuple[int, Danger]]:
    """Each with its line. Raises `SyntaxError` if this is not Python."""
    with warnings.catch_warnings(action="ignore"):
        program = _Program(ast.parse(code))
    for call in program.calls:
        for danger in program.dangers_of(call):
            yield call.lineno, danger


class _Program:
    def __init__(self, tree: ast.Module) -> None:
        self.calls: list[ast.Call] = []
        self._imported: dict[str, str] = {}
        self._values: dict[str, list[ast.expr]] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Call():
                    self.calls.append(node)
                case ast.Import(names):
                    self._imported |= {n.asname: n.name for n in names if n.asname}
                case ast.ImportFrom(module, names):
                    self._imported |= {n.asname or n.name: f"{module}.{n.name}" for n in names}
                case (
                    ast.Assign([ast.Name(name)], value)
                    | ast.AugAssign(ast.Name(name), _, value)
                    | ast.withitem(value, ast.Name(name))
                ):
                    self._values.setdefault(name, []).append(value)

    def dangers_of(self, call: ast.Call) -> Iterator[Danger]:
        name = self._name(call.func)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if not arguments:
            return
        first = self._literal(arguments[0])
        if name == "shutil.rmtree" and first and PRECIOUS.fullmatch(first):
            yield WIPES
        elif _RUNS.fullmatch(name):
            if first is not None:
                yield from (danger for line in first.splitlines() for danger in dangers_of(line))
            elif name.startswith("os.") or any(
                k.arg == "shell" and getattr(k.value, "value", True) for k in call.keywords
            ):
                yield _BUILDS_COMMAND
        elif _SENDS.fullmatch(name) and any(map(self._is_private, arguments)):
            yield LEAKS
        elif name in ("eval", "exec") and first is None:
            unseen = re.search(r"b64decode|decompress|urlopen|requests\.", ast.unparse(call))
            yield UNSEEN_CODE if unseen else _EVALUATES
        elif re.fullmatch(r"(?:pickle|dill|marshal)\.loads?", name):
            yield _UNPICKLES
        elif name == "os.dup2" and self._name(arguments[0]).startswith("socket.socket()"):
            yield BACKDOOR

    def _value(self, node: ast.expr) -> ast.expr:
        """What a variable holds, if it is given a value just once."""
        values = self._values.get(node.id, []) if isinstance(node, ast.Name) else []
        return values[0] if len(values) == 1 else node

    def _name(self, node: ast.expr, depth: int = 0) -> str:
        """A dotted name, with imports and simple variables resolved."""
        match self._value(node) if depth < _DEEPEST else None:
            case ast.Name(name):
                return self._imported.get(name, name)
            case ast.Attribute(value, attribute):
                return f"{self._name(value, depth + 1)}.{attribute}"
            case ast.Call(function, [ast.Constant("HOME")]):
                return f"{self._name(function, depth + 1)}('HOME')"
            case ast.Subscript(value, ast.Constant(key)):
                return f"{self._name(value, depth + 1)}[{key!r}]"
            case ast.Call(function):
                return f"{self._name(function, depth + 1)}()"
        return "?"

    def _literal(self, node: ast.expr, depth: int = 0) -> str | None:
        """The path or command that an expression stands for, if that is plain to see."""
        if _HOME.fullmatch(self._name(node)):
            return "~"
        match self._value(node) if depth < _DEEPEST else None:
            case ast.Constant(str(text)):
                return text
            case ast.List(items) | ast.Tuple(items) if not depth:
                return shlex.join(self._literal(item, depth + 1) or "?" for item in items)
            case ast.Call(function, [only]) if _KEEPS_PATH.fullmatch(self._name(function)):
                return self._literal(only, depth + 1)
        return None

    def _is_private(self, node: ast.AST, depth: int = 0) -> bool:
        """Whether it holds a file of credentials or the whole environment, not one variable."""
        if isinstance(node, ast.expr):
            if re.fullmatch(r"os\.environ(?:\.(?:copy|items)\(\))?", self._name(node)):
                return True
            one_value = isinstance(node, ast.Subscript) or self._name(node).endswith(".get()")
            if one_value or self._name(node).startswith("os.environ"):
                return False
        if isinstance(node, ast.Constant):
            return isinstance(node.value, str) and bool(re.search(CREDENTIALS, node.value))
        if isinstance(node, ast.Name):
            value = self._value(node)
            return depth < _DEEPEST and value is not node and self._is_private(value, depth + 1)
        return any(self._is_private(child, depth) for child in ast.iter_child_nodes(node))
