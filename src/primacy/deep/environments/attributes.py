"""The numbers that an object keeps in its attributes, as named arrays. Nothing is pickled."""

import inspect
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

Arrays = dict[str, np.ndarray]

_DEEPEST, _MOST_ITEMS = 5, 256
_SEQUENCES = list, tuple, deque
_ABSENT = object()
_FOREIGN = gymnasium.Env, gymnasium.Space, EnvSpec, type
# Python's numbers and NumPy's round differently, so a name ends in the form of its value.
_FORMS = {
    "number": lambda x: x.item(),
    "array": lambda x: x.copy()[()],
    "numbers": lambda x: x.tolist(),
    "arrays": lambda x: list(x.copy()),
}


class Attributes:
    """Only what has changed since this was made, which leaves out handles and other constants."""

    def __init__(self, root: Any, skipped: tuple[str, ...] = ()) -> None:
        self._root, self._skipped = root, skipped
        self._first = self._arrays()
        self._was_none = {path: node is None for path, node in self.nodes().items()}

    def nodes(self) -> dict[str, Any]:
        """All that is found through objects, tables, lists, closures and bound methods."""
        return dict(_walk(self._root, "", self._skipped))

    def read(self) -> Arrays:
        return {n: x for n, x in self._arrays().items() if not _same(x, self._first.get(n))}

    def has_room(self, arrays: Mapping[str, np.ndarray]) -> bool:
        """Whether the objects and sequences that hold these numbers have been made yet."""
        nodes = self.nodes()
        holders = (_path(n) if n.endswith("s") else n.rpartition("/")[0] for n in arrays)
        return all(nodes.get(path) is not None for path in holders)

    def write(self, arrays: Mapping[str, np.ndarray]) -> None:
        """All other numbers go back to what they were at first."""
        changed, nodes, given = self.read(), self.nodes(), set(map(_path, arrays))
        stale = set(map(_path, changed)) - given
        wanted = {n: x for n, x in self._first.items() if _path(n) in stale} | dict(arrays)
        for path in set(map(self._newest_root, stale - set(map(_path, wanted)))):
            if not any(each.startswith(f"{path}/") for each in given):
                _assign(nodes, path, None if path in self._was_none else _ABSENT)
        for name, x in wanted.items():
            if not _same(x, changed.get(name)):
                _assign(nodes, _path(name), _FORMS[name.rpartition(":")[2]](x))

    def _arrays(self) -> Arrays:
        found = ((path, _as_array(node)) for path, node in self.nodes().items())
        return {f"{path}:{each[0]}": each[1] for path, each in found if each}

    def _newest_root(self, path: str) -> str:
        """The highest place above `path` that held nothing at first."""
        parent = path.rpartition("/")[0]
        return self._newest_root(parent) if self._was_none.get(parent, True) else path


def _walk(node: Any, path: str, skipped: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    yield path, node
    if path.count("/") < _DEEPEST and _as_array(node) is None:
        for key, child in _children(node).items():
            if "/" not in key and key not in skipped and not isinstance(child, _FOREIGN):
                yield from _walk(child, f"{path}/{key}")


def _children(node: Any) -> Mapping[str, Any]:
    """Python's own objects, such as files, sockets and threads, are not looked into."""
    if isinstance(node, (dict, *_SEQUENCES)):
        items = node.items() if isinstance(node, dict) else enumerate(node)
        return {str(key): x for key, x in items} if len(node) <= _MOST_ITEMS else {}
    if inspect.ismethod(node):
        return {"self": node.__self__}
    if inspect.isfunction(node):
        return {name: cell.cell_contents for name, cell in _cells(node).items()}
    standard = type(node).__module__.partition(".")[0] in sys.stdlib_module_names
    return {} if standard and type(node) is not SimpleNamespace else getattr(node, "__dict__", {})


def _cells(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell for name, cell in cells if cell != type(cell)()}  # Some may be empty.


def _as_array(value: Any) -> tuple[str, np.ndarray] | None:
    several = type(value) in _SEQUENCES
    sample = next(iter(value), 0) if several else value
    if isinstance(sample, np.ndarray | np.generic | int | float):
        form = "array" if isinstance(sample, np.ndarray | np.generic) else "number"
        with suppress(TypeError, ValueError):  # Such as items of different shapes.
            if (array := np.array(value)).dtype.kind in "biuf":
                return form + "s" * several, array
    return None


def _assign(nodes: Mapping[str, Any], path: str, value: Any) -> None:
    (parent, _, key), old = path.rpartition("/"), nodes.get(path)
    owner = nodes.get(parent)
    if isinstance(value, list) and isinstance(old, deque | tuple):
        value = deque(value, old.maxlen) if isinstance(old, deque) else tuple(value)
    if inspect.isfunction(owner):
        _cells(owner)[key].cell_contents = value
    elif isinstance(owner, list | deque):
        if path in nodes and value is not _ABSENT:
            owner[int(key)] = value
    else:
        table = owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})
        table[key := next((each for each in table if str(each) == key), key)] = value
        if value is _ABSENT:
            del table[key]


def _path(name: str) -> str:
    return name.rpartition(":")[0]


def _same(one: np.ndarray, other: np.ndarray | None) -> bool:
    return other is not None and one.dtype == other.dtype and np.array_equal(one, other, True)
