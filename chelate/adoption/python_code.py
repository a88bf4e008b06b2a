"""Follows Python code's paths through its variables, functions and local modules."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from chelate.adoption.usage import ROOT, UNKNOWN, Usage
from chelate.errors import InputError
from chelate.readers.text import read_text

_WRITER = re.compile(
    r"to_(csv|excel|json|parquet|pickle|feather|hdf|latex|html|markdown|stata|netcdf|file)"
    r"|save(fig|txt|mat|z|z_compressed|_model)?|dump|im(write|save)|tofile|ExcelWriter|PdfPages"
    r"|(write|sink)_(csv|excel|json|parquet|ipc|table|text|bytes|image|html|h5ad)"
)
_READER = re.compile(
    r"(read|load|scan|open)(_(?!sql|gbq)\w+)?|load(txt|mat)|imread|genfromtxt|fromfile|ExcelFile|File"
    r"|Dataset|VideoCapture|[ir]?glob|iterdir|listdir|scandir|walk"
)
_WRITING = tuple(start + end for start in "wax" for end in ("", "b", "t", "+", "b+", "+b"))
_FILE_KEYWORD = re.compile(r"f|fp|io|source|.*(file|path|fname|buf|writer).*")
_SAME_PATH = {"Path", "PurePath", "str", "fspath", "resolve", "absolute", "abspath", "realpath"}
_NO_READING = {"print", "mkdir", "makedirs", "append", "insert", "exists", "isdir", "format"}
_SHELLS = {"system", "getoutput", "run", "call", "check_call", "check_output", "Popen"}
_MAGICS_OF_CODE = {"time", "timeit", "capture", "prun"}
_BRANCHES = (ast.If, ast.IfExp, ast.While, ast.Try, ast.Match, ast.Lambda)
_JUMPS = (ast.Return, ast.Continue, ast.Break)
_MOST_BLOCKS = 5000
_LONGEST_PATH = 1000


@dataclass(frozen=True)
class _Function:
    node: ast.FunctionDef
    scope: "_Scope"


class _Handle:
    """An open file, whose path has been counted already."""


_Scope = dict[str, "_Value"]
_Value = str | tuple[str, ...] | _Function | _Handle | _Scope


def trace_python(root: Path, path: str, cells: Iterable[str], usage: Usage) -> None:
    tracer = _Tracer(root, path, usage)
    scope: _Scope = {"__file__": f"{ROOT}/{path}"}
    try:
        for cell in cells:
            tracer.follow(cell, scope)
        tracer.follow_uncalled(scope)
    except (SyntaxError, ValueError, RecursionError) as problem:
        usage.obstacle = f"it could not be read as Python ({problem})"


class _Tracer:
    def __init__(self, root: Path, path: str, usage: Usage) -> None:
        self._root, self._usage = root, usage
        self._import_from = [posixpath.dirname(path), "", "src"]
        self._modules: dict[str, _Scope] = {}
        self._called: list[ast.FunctionDef] = []
        self._calling: list[ast.FunctionDef] = []
        self._sure = True
        self._blocks = 0

    def follow(self, source: str, scope: _Scope) -> None:
        from IPython.core.inputtransformer2 import TransformerManager

        with warnings.catch_warnings(action="ignore"):  # Such as of `\d` in a plain string.
            tree = ast.parse(TransformerManager().transform_cell(source))  # type: ignore[no-untyped-call]
        for statement in tree.body:
            self._value(statement, scope)

    def follow_uncalled(self, scope: _Scope) -> None:
        """A callback or a method may run, though nothing calls it by name."""
        for value in list(scope.values()):
            if not isinstance(value, _Function) or value.node in self._called:
                continue
            if value.scope is scope:
                with self._perhaps():
                    self._enter(value, [], {})

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        before, self._sure = self._sure, False
        yield
        self._sure = before

    def _value(self, node: ast.AST, scope: _Scope) -> _Value:
        """Takes note of what the node does with files, and gives its value if that is a path."""
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name, ctx=ast.Store()):
                scope[name] = UNKNOWN
            case ast.Name(id=name):
                return scope.get(name, UNKNOWN)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return tuple(dict.fromkeys(self._text(item, scope) for item in items)) or UNKNOWN
            case ast.JoinedStr(values=parts):
                return re.sub(r"\*+", UNKNOWN, "".join(self._text(part, scope) for part in parts))
            case ast.FormattedValue(value=inner) | ast.Expr(value=inner):
                return self._value(inner, scope)
            case ast.BinOp(left=left, op=operator, right=right):
                return _combined(self._text(left, scope), operator, self._text(right, scope))
            case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(levels))):
                return _above(self._text(inner, scope), levels + 1)
            case ast.Attribute(value=inner, attr=name):
                return self._attribute(self._value(inner, scope), name)
            case ast.Call():
                return self._call(node, scope)
        self._statement(node, scope)
        return UNKNOWN

    def _text(self, node: ast.AST, scope: _Scope) -> str:
        return _as_text(self._value(node, scope))

    def _attribute(self, owner: _Value, name: str) -> _Value:
        if isinstance(owner, dict):
            return owner.get(name, UNKNOWN)
        if name == "argv":
            self._usage.obstacle = "it takes arguments"
        return _above(owner, 1) if name == "parent" and isinstance(owner, str) else UNKNOWN

    def _statement(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case (
                ast.Assign([ast.Name(name)], value)
                | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
                | ast.withitem(value, ast.Name(name))
            ):
                found = self._value(value, scope)
                scope[name] = found if self._sure or scope.get(name, found) == found else UNKNOWN
            case ast.For(target=target, iter=items, body=body):
                self._loop(target, items, body, scope)
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                self._loop(loop.target, loop.iter, [element], dict(scope))
            case ast.Return(value=ast.expr() as value):
                scope["return"] = self._value(value, scope)
            case ast.FunctionDef(name=name):
                scope[name] = _Function(node, scope)
            case ast.ClassDef(body=body):
                members = dict(scope)
                self._each(body, members)
                self.follow_uncalled(members)
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.If(test=ast.Compare(left=ast.Name("__name__")), body=body):
                self._each([] if "__name__" in scope else body, scope)
            case _ if isinstance(node, _BRANCHES):
                with self._perhaps():
                    self._each(ast.iter_child_nodes(node), scope)
            case _:
                self._each(ast.iter_child_nodes(node), scope)

    def _each(self, nodes: Iterable[ast.AST], scope: _Scope) -> None:
        before = self._sure
        for node in nodes:
            self._value(node, scope)
            if isinstance(node, ast.If) and any(isinstance(n, _JUMPS) for n in ast.walk(node)):
                self._sure = False
        self._sure = before

    def _loop(
        self, target: ast.expr, items: ast.expr, body: Sequence[ast.AST], scope: _Scope
    ) -> None:
        values = self._value(items, scope)
        names = [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]
        is_known = isinstance(target, ast.Name) and self._may_go_on()
        for value in values if isinstance(values, tuple) and is_known else [UNKNOWN]:
            scope |= dict.fromkeys(names, value)
            self._each(body, scope)

    def _may_go_on(self) -> bool:
        """Nested calls and loops multiply, so only so many are followed."""
        self._blocks += 1
        return self._blocks < _MOST_BLOCKS

    def _import(self, node: ast.Import | ast.ImportFrom, scope: _Scope) -> None:
        if "google.colab" in ast.unparse(node) and self._sure:
            self._usage.obstacle = "it needs Google Colab"
        for alias in node.names:
            name = alias.asname or alias.name
            if isinstance(node, ast.Import):
                scope[name] = self._module(alias.name) or UNKNOWN
                continue
            module = self._module(node.module or "")
            if alias.name == "*":
                scope |= {key: value for key, value in module.items() if key[0] != "_"}
            else:
                inner = module.get(alias.name) or self._module(f"{node.module}.{alias.name}")
                scope[name] = inner or UNKNOWN

    def _module(self, name: str) -> _Scope:
        """The names of one of the project's own modules. A library has none."""
        stems = (posixpath.join(folder, *name.split(".")) for folder in self._import_from)
        paths = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        path = next((p for p in paths if (self._root / p.lstrip("/")).is_file()), None)
        if path is None:
            return {}
        if path not in self._modules:
            self._usage.imports.add(path)
            scope = self._modules[path] = {"__file__": f"{ROOT}/{path}", "__name__": name}
            with suppress(SyntaxError, InputError, OSError):
                self.follow(read_text(self._root / path, path), scope)
        return self._modules[path]

    def _call(self, node: ast.Call, scope: _Scope) -> _Value:
        owner: _Value = UNKNOWN
        if isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value, scope), node.func.attr
            function = self._attribute(owner, name)
        else:
            name, function = getattr(node.func, "id", ""), self._value(node.func, scope)
            if name in ("input", "getpass") and self._sure:
                self._usage.obstacle = "it waits for a person to type"
        values = [self._value(argument, scope) for argument in node.args]
        named = {each.arg or "": self._value(each.value, scope) for each in node.keywords}
        if isinstance(function, _Function):
            return self._enter(function, values, named)
        if name in ("sorted", "list", "tqdm") and values:
            return values[0]
        texts = list(map(_as_text, values))
        own = _as_text(owner)
        if (path := self._path_made(name, own, texts)) is not None:
            return path
        if name == "add_argument":
            required = not "".join(texts).startswith("-") or "required" in named
            if required and not {"default", "nargs"} & named.keys():
                self._usage.obstacle = "it takes arguments"
        elif not self._escapes(name, texts, scope):
            return self._library_call(name, own, values, named)
        return UNKNOWN

    def _enter(self, function: _Function, values: list[_Value], named: _Scope) -> _Value:
        node, arguments = function.node, function.node.args
        if node in self._calling or not self._may_go_on():
            self._usage.reads_more = self._usage.writes_more = True
            return UNKNOWN
        names = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
        defaults = (self._value(each, function.scope) for each in reversed(arguments.defaults))
        scope: _Scope = {**function.scope, **dict.fromkeys([*names, "return"], UNKNOWN)}
        scope |= dict(zip(reversed(names), defaults, strict=False))
        scope |= dict(zip(names, values, strict=False)) | named
        self._called.append(node)
        self._calling.append(node)
        self._each(node.body, scope)
        self._calling.pop()
        return scope["return"]

    def _path_made(self, name: str, own: str, texts: list[str]) -> str | None:
        """The result of a call that only builds a path."""
        parts = texts if own == UNKNOWN else [own, *texts]
        if name in ("cwd", "getcwd"):
            return f"{ROOT}/{self._usage.folder}"
        if name in ("home", "expanduser"):
            return parts[0] if parts else "~"
        if name == "here":
            return posixpath.join(ROOT, *texts)
        if name == "dirname" and texts:
            return _above(texts[0], 1)
        if name == "format" and own != UNKNOWN:
            return re.sub(r"\{[^{}]*\}", UNKNOWN, own)
        if name in _SAME_PATH or name == "joinpath" or (name == "join" and own == UNKNOWN):
            return posixpath.join(*parts or ["." if name == "Path" else UNKNOWN])
        return None

    def _escapes(self, name: str, texts: list[str], scope: _Scope) -> bool:
        """Follows a call that moves the working folder, or hands work to a shell or a magic."""
        usage, is_magic = self._usage, name in ("run_line_magic", "run_cell_magic") and bool(texts)
        if is_magic and texts[0] in _MAGICS_OF_CODE:
            with suppress(SyntaxError):
                self.follow(texts[-1], scope)
        elif texts and (name == "chdir" or (is_magic and texts[0] == "cd")):
            usage.folder = usage.locate(texts[-1])
        elif name in _SHELLS or name == "run_cell_magic" or (is_magic and texts[0] == "run"):
            usage.reads_more = usage.writes_more = True
            for word in " ".join(texts).split():
                usage.read(word.strip("'\""), sure=False)
        else:
            return is_magic
        return True

    def _library_call(self, name: str, own: str, values: list[_Value], named: _Scope) -> _Value:
        usage = self._usage
        mode = named.get("mode")
        if name in ("glob", "rglob", "iterdir") and own != UNKNOWN:
            values = [posixpath.join(own, *["**"][: name == "rglob"], *map(str, values))]
        elif name in ("write_text", "write_bytes", "read_text", "read_bytes"):
            values = [own]
        elif name == "open" and own != UNKNOWN:
            values = [own, *values]
        if name in ("open", "File", "ZipFile", "Dataset") and values[1:]:
            mode = values[1]
        files = [
            *values[:2],
            *(value for key, value in named.items() if _FILE_KEYWORD.fullmatch(key)),
        ]
        paths = [file for file in files if isinstance(file, str)]
        if any(isinstance(file, _Handle) for file in files):
            return UNKNOWN
        if paths and (_WRITER.fullmatch(name) or mode in _WRITING):
            # The path comes first in `np.save(path, x)`, and second in `torch.save(x, path)`.
            path = next((path for path in paths if path != UNKNOWN), UNKNOWN)
            gets_suffix = name.startswith("save") and not posixpath.splitext(path)[1]
            usage.write(UNKNOWN if gets_suffix else path, sure=self._sure)
            return _Handle() if mode or name[0].isupper() else UNKNOWN
        if paths and _READER.fullmatch(name):
            # `load_dataset("iris")` names no file.
            usage.read(paths[0], sure=self._sure and bool(posixpath.splitext(paths[0])[1]))
            if name.endswith("glob"):
                return (paths[0],)
            return _Handle() if name in ("open", "ExcelFile", "File") else UNKNOWN
        for value in (*values, *named.values()) if name not in _NO_READING else ():
            if isinstance(value, str) and re.fullmatch(r"[^*\n]*[\w*][./][^*\n]*\w/?", value):
                usage.read(value, sure=False)
        return UNKNOWN


def _as_text(value: _Value) -> str:
    return value if isinstance(value, str) and len(value) < _LONGEST_PATH else UNKNOWN


def _combined(left: str, operator: ast.operator, right: str) -> str:
    if left == right == UNKNOWN:
        return UNKNOWN
    if isinstance(operator, ast.Div):
        return posixpath.join(left, right)
    if isinstance(operator, ast.Mod):
        return re.sub(r"%[-\d.]*[a-z]", UNKNOWN, left)
    return left + right if isinstance(operator, ast.Add) else UNKNOWN


def _above(path: str, levels: int) -> str:
    return UNKNOWN if path == UNKNOWN else posixpath.join(path, *[".."] * min(levels, 20))
