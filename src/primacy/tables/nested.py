"""The tables in nested values: matrices, structs of vectors, arrays of structs, and lists."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from primacy.tables import limits
from primacy.tables.wanted import unnamed

# The columns that say where in an array a row came from.
ELEMENTS = ("array element", "inner array element")
AXES = ("array row", "array column", "array page")

_DEEPEST = 6
_WIDEST_FIELD = 4  # A matrix this narrow has a row for each trial, as with two stages' choices.

Key = Callable[[str], bool]


def tables_in(value: Any, key: Key, depth: int = 0) -> dict[str, pd.DataFrame]:
    """Every table by its path, such as `.trials`. That of `value` itself has the path "".

    The field that `key` accepts, if there is one, decides what a row is.

    >>> people = {"age": [20, 30], "choice": [np.array([1, 2]), np.array([2, 2, 1])]}
    >>> tables_in(people, "choice".__eq__)[""].to_dict("list")
    {'array element': [1, 1, 2, 2, 2], 'choice': [1, 2, 2, 2, 1], 'age': [20, 20, 30, 30, 30]}
    """
    if isinstance(value, pd.DataFrame):
        return {"": value.rename(columns=str)}
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return {"": pd.DataFrame(value, columns=unnamed(value.shape[1]), copy=False)}
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return {}
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        names = dict.fromkeys(name for each in value for name in each)
        value = {name: [each.get(name) for each in value] for name in names}
    if elements := _elements(value, key):
        return _stacked({n: tables_in(each, key, depth + 1) for n, each in elements.items()})
    return tables_in_struct(value, key, depth=depth) if isinstance(value, dict) else {}


def tables_in_struct(
    fields: Mapping[str, Any], key: Key, label: Key | None = None, depth: int = 0
) -> dict[str, pd.DataFrame]:
    """As `tables_in`. Single values become columns, or only those that `label` accepts."""
    single = {name: _cell(each) for name, each in fields.items() if _is_single(each)}
    labels = {n: cell for n, cell in single.items() if (label(n) if label else not key(n))}
    found = {"": _side_by_side({n: v for n, v in fields.items() if n not in single}, key)}
    for name, each in fields.items():
        found |= {f".{name}{path}": t for path, t in tables_in(each, key, depth + 1).items()}
    return {path: _labelled(table, labels) for path, table in found.items() if not table.empty}


def _labelled(table: pd.DataFrame, labels: Mapping[str, Any]) -> pd.DataFrame:
    new = {name: cell for name, cell in labels.items() if name not in table}
    return pd.concat([table, pd.DataFrame(new, index=table.index)], axis=1) if new else table


def _elements(value: dict[str, Any] | list[Any], key: Key) -> dict[Any, Any]:
    """The parts of an array that each hold many rows. MATLAB's structs come as a list a field."""
    if isinstance(value, list):
        return dict(enumerate(value, start=1)) if _is_nested(value) else {}
    frames = [each for each in value.values() if isinstance(each, pd.DataFrame)]
    if len(frames) == len(value) > 1 and len({tuple(each.columns) for each in frames}) == 1:
        return value  # As R's split() gives.
    keyed = [each for name, each in value.items() if key(name)]
    nested = [each for each in keyed or value.values() if _is_nested(each)]
    if not nested:
        return {}
    count = len(nested[0])
    split = {n: v for n, v in value.items() if _shape(v)[:1] == (count,)}
    if not keyed and len(split) < len(value):
        return {}
    shared = {name: each for name, each in value.items() if _is_single(each)}
    return {i + 1: shared | {name: each[i] for name, each in split.items()} for i in range(count)}


def _stacked(elements: Mapping[Any, dict[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    stacked = {}
    for path in dict.fromkeys(path for tables in elements.values() for path in tables):
        parts = {label: tables[path] for label, tables in elements.items() if path in tables}
        whole = pd.concat(parts.values(), ignore_index=True).rename(columns=dict([ELEMENTS]))
        labels = np.repeat(list(parts), [len(part) for part in parts.values()])
        stacked[path] = pd.concat([pd.Series(labels, name=ELEMENTS[0]), whole], axis=1)
    return stacked


def _side_by_side(fields: Mapping[str, Any], key: Key) -> pd.DataFrame:
    """A row for each entry of the fields that have the same size."""
    arrays = {name: _array(each) for name, each in fields.items() if _shape(each)}
    keyed = [each.shape for name, each in arrays.items() if key(name)]
    shapes = Counter(keyed or [each.shape for each in arrays.values() if each.ndim == 1])
    if not shapes:
        return pd.DataFrame()
    shape = max(shapes, key=lambda each: (shapes[each], each))
    beside_vectors = any(each.shape == (max(shape),) for each in arrays.values())
    if len(shape) == 2 and min(shape) <= _WIDEST_FIELD and beside_vectors:
        shape = (max(shape),)
    if len(shape) > len(AXES):
        return pd.DataFrame()
    limits.check_shape("The array", int(np.prod(shape)), len(arrays))
    columns = {}
    if len(shape) > 1:
        columns = dict(zip(AXES, np.indices(shape).reshape(len(shape), -1) + 1, strict=False))
    for name, each in arrays.items():
        columns |= _columns(name, each, shape)
    return pd.DataFrame(columns)


def _columns(name: str, array: np.ndarray, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    if array.shape == shape:
        return {name: array.ravel()}
    if array.ndim == 1 and shape.count(len(array)) == 1:
        along = array.reshape([size if size == len(array) else 1 for size in shape])
        return {name: np.broadcast_to(along, shape).ravel()}
    if array.ndim == 2 and len(shape) == 1 and array.shape.count(shape[0]) == 1:
        parts = array if array.shape[1] == shape[0] else array.T
        return {f"{name}_{i}": part for i, part in enumerate(parts[: limits.MAX_COLUMNS], start=1)}
    return {}


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list):
        return (len(value),)
    return value.shape if isinstance(value, np.ndarray) and value.dtype.names is None else ()


def _array(value: list[Any] | np.ndarray) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    return pd.Series([_cell(each) if _is_single(each) else None for each in value]).to_numpy()


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and not all(map(_is_single, value))


def _is_single(value: Any) -> bool:
    """One value, or none: MATLAB writes [] for a missing one."""
    if isinstance(value, np.ndarray):
        return value.size <= 1 and value.dtype.names is None
    return value is None or np.isscalar(value) or (isinstance(value, list) and not value)


def _cell(value: Any) -> Any:
    if isinstance(value, np.ndarray | list):
        return np.ravel(value)[0] if np.size(value) else None
    return value
