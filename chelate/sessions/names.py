"""Which global names a cell reads and writes, judged from its source."""

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache

# Methods that change their object. Calling one of the first set again changes it no further.
_SETTLING = {"fit", "fit_transform", "fit_predict", "update", "add", "sort", "clear", "discard"}
_SETTLING |= {"set_params", "setdefault", "fill", "load_state_dict", "seed"}
_ACCUMULATING = {"append", "extend", "insert", "pop", "remove", "reverse", "partial_fit"}
_TIMED = re.compile(r"^([ \t]*)%(?:time|prun)[ \t]+", re.MULTILINE)
_MAGIC = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)[%!](.*)$", re.MULTILINE)
_WORD = re.compile(r"[^\W\d][\w.]*")
_R_TARGET = re.compile(r"^[ \t]*([\w.]+)([$\[][^=\n<]*)?[ \t]*(?:<<?-|=(?!=))", re.MULTILINE)

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass
class Names:
    reads: set[str] = field(default_factory=set)
    """Used before the cell itself sets them."""
    writes: set[str] = field(default_factory=set)
    compounds: set[str] = field(default_factory=set)
    """Written in a way that may give another value the second time, as `x += 1` does."""
    calls: dict[str, "Names"] = field(default_factory=dict)
    """For each function or class that it defines: the globals that using it touches."""


@lru_cache(maxsize=4096)
def names_in(source: str, language: str = "python") -> Names:
    if language != "python":
        return _by_pattern(source)
    for attempt in (source, _without_magics(source)):
        try:
            scope = _Scope()
            scope.visit(ast.parse(attempt))
            return scope.names
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return Names()


def _without_magics(source: str) -> str:
    def as_python(match: re.Match[str]) -> str:
        return f"{match[1]}[{', '.join(re.findall(r'[{$]([A-Za-z_][A-Za-z_0-9]*)', match[2]))}]"

    return _MAGIC.sub(as_python, _TIMED.sub(r"\1", source))


def _by_pattern(source: str) -> Names:
    names = Names()
    for line in source.splitlines():
        target = _R_TARGET.match(line)
        used = line[target.end() :] if target and not target[2] else line
        names.reads |= set(_WORD.findall(used.partition("#")[0])) - names.writes
        if target:
            names.writes.add(target[1])
            if not target[2]:
                names.compounds.add(target[1])
    return names


class _Scope(ast.NodeVisitor):
    """Visits statements in the order in which they run."""

    def __init__(self) -> None:
        self.names = Names()
        self.bound: set[str] = set()
        self.globals: set[str] = set()
        self._defining: list[str] = []

    def read(self, name: str) -> None:
        if name not in self.bound:
            self.names.reads.add(name)
        elif called := self.names.calls.get(name):
            self.names.reads |= called.reads - self.bound
            self.names.writes |= called.writes

    def bind(self, name: str) -> None:
        self.bound.add(name)
        self.names.writes.add(name)
        self.names.compounds.add(name)

    def mutate(self, node: ast.expr, *, compounds: bool) -> None:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            self.names.writes.add(node.id)
            if compounds:
                self.names.compounds.add(node.id)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self.read(node.id)
        if not isinstance(node.ctx, ast.Load):
            self.bind(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self.mutate(node, compounds=False)

    visit_Subscript = visit_Attribute

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("fit"):
            self.mutate(node.func, compounds=False)

    def visit_Expr(self, node: ast.Expr) -> None:
        """A call whose value is dropped: `xs.sort()` writes `xs`, unlike `a = np.sort(xs)`."""
        self.generic_visit(node)
        if isinstance(call := node.value, ast.Call) and isinstance(call.func, ast.Attribute):
            in_place = any(keyword.arg == "inplace" for keyword in call.keywords)
            if in_place or call.func.attr in _SETTLING | _ACCUMULATING:
                self.mutate(call.func, compounds=call.func.attr in _ACCUMULATING)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._defining = [target.id for target in node.targets if isinstance(target, ast.Name)]
        self._in_turn(node.value, *node.targets)
        self._defining = []

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self._in_turn(node.value, node.target)

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.read(node.target.id)
        self._in_turn(node.value, node.target)
        self.mutate(node.target, compounds=True)

    def visit_For(self, node: ast.For) -> None:
        self._in_turn(node.iter, node.target, *node.body, *node.orelse)

    def visit_alias(self, node: ast.alias) -> None:
        self.bind(node.asname or node.name.partition(".")[0])

    def visit_Global(self, node: ast.Global) -> None:
        self.globals.update(node.names)

    def visit_FunctionDef(self, node: _Function) -> None:
        self._in_turn(*node.args.defaults, *filter(None, node.args.kw_defaults))
        inner = _Scope()
        inner.bound = {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        inner._in_turn(*(node.body if isinstance(node.body, list) else [node.body]))
        if isinstance(node, ast.Lambda):
            self._absorb(inner)  # Most are called at once, as a key or by `apply`.
            self.names.calls.update(dict.fromkeys(self._defining, inner._outward()))
        else:
            self._in_turn(*node.decorator_list)
            self.bind(node.name)
            self.names.calls[node.name] = inner._outward()

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        inner = _Scope()
        inner._in_turn(*node.decorator_list, *node.bases, *node.body)
        self._absorb(inner)
        self.bind(node.name)
        self.names.calls[node.name] = inner._outward()

    def visit_ListComp(self, node: _Comprehension) -> None:
        inner = _Scope()
        for loop in node.generators:
            inner._in_turn(loop.iter, loop.target, *loop.ifs)
        inner._in_turn(*([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]))
        self._absorb(inner)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def _in_turn(self, *nodes: ast.AST) -> None:
        for node in nodes:
            self.visit(node)

    def _absorb(self, inner: "_Scope") -> None:
        for name in inner.names.reads:
            self.read(name)

    def _outward(self) -> Names:
        """What a body does to the names outside it."""
        local = self.bound - self.globals
        nested = {name for called in self.names.calls.values() for name in called.reads}
        return Names((self.names.reads | nested) - local, self.names.writes - local)
