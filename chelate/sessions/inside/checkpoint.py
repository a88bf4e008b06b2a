"""Saves and restores the user's variables as one pickle, so that aliases stay aliases.

dill, unlike cloudpickle, restores a function against the live globals.
"""

from __future__ import annotations

import importlib
import importlib.util
import io
import os
import sys
import types
from pathlib import Path
from typing import IO, Any


def save(path: str, our_dill: str) -> dict[str, Any]:
    dill = _dill(our_dill)
    shell = sys.modules["IPython"].get_ipython()
    hidden = shell.user_ns_hidden
    variables = {
        name: value
        for name, value in shell.user_ns.items()
        # Helpers such as `_scale` are saved, since restored functions need them.
        if not name.startswith("__") and name != "_exit_code"
        if not (name in hidden and hidden[name] is value) and not name.lstrip("_i").isdecimal()
        if name not in ("_", "_i", "_ii", "_iii")
    }
    skipped = {}
    draft = Path(f"{path}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if _dump(dill, variables, file):
                with Path(os.devnull).open("wb") as nowhere:
                    problems = {name: _dump(dill, v, nowhere) for name, v in variables.items()}
                skipped = {name: problem for name, problem in problems.items() if problem}
                variables = {name: v for name, v in variables.items() if name not in skipped}
                file.seek(0)
                file.truncate()
                if problem := _dump(dill, variables, file):
                    raise OSError(problem)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return {"names": list(variables), "skipped": skipped}


def restore(path: str, our_dill: str) -> list[str]:
    with Path(path).open("rb") as file:
        variables = _dill(our_dill).load(file)
    sys.modules["IPython"].get_ipython().user_ns.update(variables)
    return list(variables)


def _dump(dill: Any, value: object, file: IO[bytes]) -> str | None:
    """What went wrong, if anything did."""

    def reducer_override(_: object, item: object) -> Any:
        if isinstance(item, io.IOBase) and not isinstance(item, (io.StringIO, io.BytesIO)):
            # Restoring a file that was opened with "w" would empty it.
            raise TypeError("it is or holds a file object")
        if isinstance(item, types.ModuleType) and item.__name__ != "__main__":
            if item.__name__ not in sys.modules:
                raise TypeError("it is or holds a module that cannot be imported by name")
            return importlib.import_module, (item.__name__,)
        return NotImplemented

    pickler = type("Pickler", (dill.Pickler,), {"reducer_override": reducer_override})
    try:
        pickler(file, protocol=4).dump(value)
    except Exception as problem:  # An object's own `__reduce__` may raise anything.
        return str(problem)[:120] or type(problem).__name__
    return None


def _dill(ours: str) -> Any:
    """The project's dill or else Chelate's, which is pure Python and runs in any interpreter."""
    if importlib.util.find_spec("dill") is None:
        spec = importlib.util.spec_from_file_location("dill", ours)
        assert spec and spec.loader
        sys.modules["dill"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["dill"])
    return importlib.import_module("dill")
