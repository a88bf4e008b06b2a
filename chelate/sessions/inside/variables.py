"""Describes the user's variables in bounded time and size.

A library is looked up in `sys.modules` and never imported: if it is not there, no object is of
its types.
"""

from __future__ import annotations

import inspect
import math
import reprlib
import sys
import types
import warnings
from itertools import islice
from typing import TYPE_CHECKING, Any

_COLUMNS = 40
_HEAD = 5
_CELLS = 4_000_000

if TYPE_CHECKING:
    Facts = dict[str, Any]


def user_variables() -> dict[str, Any]:
    shell = sys.modules["IPython"].get_ipython()
    hidden = shell.user_ns_hidden
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if not name.startswith("_") and not (name in hidden and hidden[name] is value)
    }


def listing(limit: int) -> Facts:
    found = [item for item in user_variables().items() if not isinstance(item[1], types.ModuleType)]
    return {
        "variables": [
            {"name": name[:100], "type": type(value).__name__, "repr": _brief(value, 100)}
            for name, value in found[-limit:]
        ],
        "total": len(found),
    }


def describe(name: str) -> Facts | None:
    namespace = sys.modules["IPython"].get_ipython().user_ns
    if name not in namespace:
        return None
    value = namespace[name]
    kind = type(value)
    describer = next((d for where, d in _DESCRIBERS if _is(value, where)), _anything)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        details = _tidy(describer(value))
    qualified = f"{kind.__module__}.{kind.__qualname__}".replace("builtins.", "", 1)
    return {"type": qualified, "repr": _brief(value, 1000), "details": details}


def _is(value: object, where: str) -> bool:
    module, _, name = where.rpartition(".")
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


class _Repr(reprlib.Repr):
    def repr_instance(self, x: Any, level: int) -> str:
        if _is(x, "polars.LazyFrame"):
            return "LazyFrame"
        shape = inspect.getattr_static(x, "shape", None) is not None and x.shape
        if isinstance(shape, tuple) and shape:
            return f"{type(x).__name__} of shape {tuple(shape)}"
        if isinstance(x, (bytes, bytearray)):
            return repr(x[: self.maxstring])
        for plain in (dict, list, set):  # A subclass's own repr would write all of it.
            if isinstance(x, plain) and len(x) > 20:
                return f"{type(x).__name__} of {len(x)} items"
        return super().repr_instance(x, level)

    def repr_dict(self, x: Any, level: int) -> str:
        return super().repr_dict(dict(islice(x.items(), self.maxdict + 1)), level)

    def repr_set(self, x: Any, level: int) -> str:
        return super().repr_set(set(islice(x, self.maxset + 1)), level)


def _brief(value: object, limit: int) -> str:
    printer = _Repr()
    printer.maxstring = printer.maxother = limit
    printer.maxlevel = 3
    printer.maxlist = printer.maxtuple = printer.maxdict = printer.maxset = max(6, limit // 50)
    try:
        return printer.repr(value)[:limit]
    except KeyboardInterrupt:  # The time is up, and the other variables can still be listed.
        return "<its repr is too slow>"
    except Exception as problem:  # The user's own `__repr__` may raise anything.
        return f"<its repr raises {type(problem).__name__}>"


def _tidy(value: Any, depth: int = 0) -> Any:
    """As JSON of a bounded size."""
    if _is(value, "numpy.generic") and value.dtype.kind in "biuf":
        value = value.item()
    if value is None or (isinstance(value, int) and abs(value) < 1 << 63):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, dict) and depth < 3:
        return {str(k)[:80]: _tidy(v, depth + 1) for k, v in islice(value.items(), _COLUMNS)}
    if isinstance(value, (list, tuple)) and depth < 3:
        return [_tidy(item, depth + 1) for item in value[:_COLUMNS]]
    if isinstance(value, str):
        return value[: 600 if depth == 1 else 80]
    return str(value)[:80] if hasattr(value, "isoformat") else _brief(value, 80)


def _stride(rows: int, columns: int) -> int:
    return max(1, math.ceil(rows * min(columns, _COLUMNS) / _CELLS))


def _table(shape: tuple[int, ...], step: int, columns: list[Facts], head: list[Any]) -> Facts:
    facts = {"shape": shape, "columns": columns, "head": head}
    if step > 1:
        facts["sample"] = f"mean, std, unique and top are of one row in {step}."
    return facts


def _pandas(value: Any) -> Facts:
    frame = (value.to_frame() if value.ndim == 1 else value).iloc[:, :_COLUMNS]
    step = _stride(*frame.shape)
    columns = []
    for position, name in enumerate(frame.columns):
        whole = frame.iloc[:, position]
        column = whole.iloc[::step]
        facts = {"name": str(name), "dtype": str(whole.dtype), "missing": int(whole.isna().sum())}
        if column.dtype.kind in "iufM":
            facts.update(min=whole.min(), max=whole.max(), mean=column.mean(), std=column.std())
        else:
            try:
                counts = column.value_counts()
            except TypeError:  # It holds lists or the like.
                counts = ()
            if len(counts):
                facts.update(unique=len(counts), top=counts.index[0])
        columns.append(facts)
    head = list(frame.head(_HEAD).itertuples(index=False, name=None))
    return {**_table(value.shape, step, columns, head), "index": list(frame.index[:_HEAD])}


def _polars(value: Any) -> Facts:
    frame = (value.to_frame() if len(value.shape) == 1 else value)[:, :_COLUMNS]
    step = _stride(*frame.shape)
    columns = []
    for whole in frame.get_columns():
        column = whole.gather_every(step)
        facts = {"name": whole.name, "dtype": str(whole.dtype), "missing": whole.null_count()}
        if whole.dtype.is_float():
            facts["nan"] = whole.is_nan().sum()
        if whole.dtype.is_numeric() or whole.dtype.is_temporal():
            facts.update(min=whole.min(), max=whole.max())
        if whole.dtype.is_numeric():
            facts.update(mean=column.mean(), std=column.std())
        elif not (whole.dtype.is_nested() or whole.dtype.is_object()):
            facts["unique"] = column.drop_nulls().n_unique()
        columns.append(facts)
    return _table(value.shape, step, columns, frame.head(_HEAD).rows())


def _lazy_polars(value: Any) -> Facts:
    schema = value.collect_schema()
    return {"columns": [{"name": name, "dtype": str(dtype)} for name, dtype in schema.items()]}


def _array(value: Any) -> Facts:
    numpy = sys.modules["numpy"]
    facts = {"shape": value.shape, "dtype": str(value.dtype), "bytes": value.nbytes}
    facts["head"] = value.flat[:10].ravel().tolist()
    if value.dtype.kind in "biuf" and value.size:
        step = _stride(value.size, 1)
        sample = numpy.ma.filled(value.flat[::step].astype(float), numpy.nan)
        facts["missing"] = int(numpy.isnan(sample).sum())
        for name in ("min", "max", "mean", "std"):
            facts[name] = getattr(numpy, f"nan{name}")(sample)
        if step > 1:
            facts["sample"] = f"The summaries and the missing count are of one value in {step}."
    return facts


def _xarray(value: Any) -> Facts:
    """Loads nothing: the values may lie in a file, or not be computed yet."""
    facts = {"sizes": dict(value.sizes), "coords": list(value.coords), "attrs": dict(value.attrs)}
    if _is(value, "xarray.Dataset"):
        facts["variables"] = {
            name: f"{array.dtype} {array.dims}" for name, array in value.data_vars.items()
        }
    elif value.variable._in_memory and _is(value.data, "numpy.ndarray"):
        facts.update(_array(value.data))
    else:
        facts["dtype"] = str(value.dtype)
    return facts


def _anndata(value: Any) -> Facts:
    facts = {"shape": value.shape, "X": type(value.X).__name__, "backed": value.isbacked}
    for name in ("obs", "var"):
        facts[name] = {column: str(kind) for column, kind in getattr(value, name).dtypes.items()}
    for name in ("layers", "obsm", "varm", "obsp", "uns"):
        facts[name] = list(getattr(value, name).keys())
    return facts


def _estimator(value: Any) -> Facts:
    learned = {k: v for k, v in vars(value).items() if k.endswith("_") and not k.startswith("_")}
    for name, array in learned.items():
        if _is(array, "numpy.ndarray") and array.size <= _COLUMNS:
            learned[name] = str(array.tolist())
    steps = getattr(value, "steps", [])
    facts = {"parameters": value.get_params(deep=False), "learned": learned}
    facts["fitted"] = bool(learned) or (bool(steps) and _estimator(steps[-1][1])["fitted"])
    if steps:
        facts["steps"] = {name: type(step).__name__ for name, step in steps}
    return facts


def _anything(value: Any) -> Facts:
    facts: Facts = {}
    if isinstance(value, (str, bytes, list, tuple, set, frozenset, dict)):
        facts["length"] = len(value)
    elif inspect.isfunction(value):
        facts.update(signature=str(inspect.signature(value)), doc=inspect.getdoc(value))
    elif attributes := getattr(value, "__dict__", None):
        public = (item for item in attributes.items() if not item[0].startswith("_"))
        facts["attributes"] = {name: _brief(v, 80) for name, v in islice(public, _COLUMNS)}
    return facts


_DESCRIBERS = [
    ("pandas.DataFrame", _pandas),
    ("pandas.Series", _pandas),
    ("polars.DataFrame", _polars),
    ("polars.Series", _polars),
    ("polars.LazyFrame", _lazy_polars),
    ("numpy.ndarray", _array),
    ("xarray.DataArray", _xarray),
    ("xarray.Dataset", _xarray),
    ("anndata.AnnData", _anndata),
    ("sklearn.base.BaseEstimator", _estimator),
]
