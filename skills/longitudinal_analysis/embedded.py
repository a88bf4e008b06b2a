"""R, embedded in this process, with the functions of `models.R`."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from chelate.skill import Unverifiable

INSTALL = (
    "Install R and its packages (on Debian or Ubuntu: `apt install r-base r-cran-lme4 "
    'r-cran-lmertest r-cran-lavaan`), then run `pip install ".[r]"` in the Chelate checkout.'
)
# A project's .Rprofile is its own code, which a gate never runs. With the default heap, R spends
# longer on collecting garbage than on a small fit.
_ARGUMENTS = ("chelate", "--quiet", "--vanilla", "--min-nsize=4M", "--min-vsize=128M")


@contextmanager
def _library_path_kept() -> Iterator[None]:
    """rpy2 puts the system's libraries first, which breaks any Python that is started later."""
    before = os.environ.get("LD_LIBRARY_PATH")
    try:
        yield
    finally:
        os.environ.pop("LD_LIBRARY_PATH", None)
        os.environ.update({"LD_LIBRARY_PATH": before} if before else {})


class R:
    def __init__(self) -> None:
        if not (os.environ.get("R_HOME") or shutil.which("R")):
            raise _missing("R is not installed")
        try:
            with _library_path_kept():
                self._rpy2 = import_module("rpy2.rinterface")
                self._rpy2.embedded.set_initoptions(_ARGUMENTS)
                self._rpy2.initr(interactive=False)
            base = self._rpy2.baseenv
            self._functions = base["new.env"]()
            base["sys.source"](str(Path(__file__).with_name("models.R")), self._functions)
        except (ImportError, OSError, RuntimeError, ValueError) as problem:
            raise _missing(f"R could not be started: {str(problem).strip()}") from None
        self._home = base["R.home"]()[0]
        self.call("warm_up")

    def call(self, function: str, *arguments: dict[str, pl.Series] | str | bool) -> Any:
        # Each run replaces the environment, where R looks for its home, and the temporary folder.
        os.environ.update(R_HOME=self._home, LANGUAGE="en")
        self._rpy2.baseenv["tempdir"](True)
        return self._from_r(self._functions[function](*map(self._to_r, arguments)))

    def _to_r(self, value: dict[str, pl.Series] | pl.Series | str | bool) -> Any:
        rpy2 = self._rpy2
        if isinstance(value, dict):
            columns = rpy2.ListSexpVector([self._to_r(column) for column in value.values()])
            columns.names = rpy2.StrSexpVector(list(value))
            return columns
        if not isinstance(value, pl.Series):
            return value
        if value.dtype == pl.String:
            return rpy2.StrSexpVector(value.fill_null("").to_list())
        numbers = value.cast(pl.Float64).to_numpy(writable=True)
        return rpy2.FloatSexpVector.from_memoryview(numbers.data)

    def _from_r(self, value: Any) -> Any:
        """A data frame becomes a list of rows, and a vector its one item unless it is `I()`."""
        if isinstance(value, self._rpy2.NULLType):
            return None
        if "data.frame" in value.rclass:
            rows = zip(*map(self._items, value), strict=True)
            return [dict(zip(value.names, row, strict=True)) for row in rows]
        if isinstance(value, self._rpy2.ListSexpVector):
            items = [self._from_r(item) for item in value]
            unnamed = isinstance(value.names, self._rpy2.NULLType)
            return items if unnamed else dict(zip(value.names, items, strict=True))
        return value.memoryview().tolist() if "AsIs" in value.rclass else self._items(value)[0]

    def _items(self, vector: Any) -> list[Any]:
        """JSON has null for all that R tells apart as NA, NaN and infinity."""
        return [
            item if type(item) in (str, int, bool) or _finite(item) else None for item in vector
        ]


@cache
def started() -> R:
    """A failure is not remembered, so R is found as soon as it has been installed."""
    return R()


def _finite(item: object) -> bool:
    return isinstance(item, float) and math.isfinite(item)


def _missing(message: str) -> Unverifiable:
    return Unverifiable(message, hint=INSTALL, rule="no-r")
