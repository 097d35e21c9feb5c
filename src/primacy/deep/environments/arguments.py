"""Keyword arguments and wrappers of an environment, as the text that settings hold."""

import ast
import json
from collections.abc import Iterable, Mapping
from typing import Any

from primacy.errors import InputError


def spelled_arguments(given: Any) -> tuple[str, ...]:
    """Entries `NAME=JSON` in one spelling and order, from a mapping or from such entries.

    >>> spelled_arguments(["speed=0.50", "mode=plain", "noisy=True"])
    ('mode="plain"', 'noisy=true', 'speed=0.5')
    """
    entries = [given] if isinstance(given, str) else given
    try:
        values = entries if isinstance(entries, Mapping) else arguments(entries)
        return tuple(
            f"{name}={json.dumps(values[name], default=_plain)}" for name in sorted(values)
        )
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"env_kwargs takes NAME=VALUE, with numbers, text, lists and tables ({error})."
        ) from None


def arguments(entries: Iterable[str]) -> dict[str, Any]:
    values = {}
    for entry in entries:
        name, equals, text = entry.partition("=")
        if not equals or not name.strip().isidentifier():
            raise InputError(f"env_kwargs takes NAME=VALUE, not {entry!r}.")
        values[name.strip()] = _value(text.strip())
    return values


def wrapper_call(entry: str) -> tuple[str, dict[str, Any]]:
    """The name and the arguments, which are parsed and never run.

    >>> wrapper_call("mine:Noisy(scale=0.1)")
    ('mine:Noisy', {'scale': 0.1})
    """
    name, bracket, rest = entry.partition("(")
    try:
        call: Any = ast.parse(f"f({rest}" if bracket else "f()", mode="eval").body
        if call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        return name.strip(), {each.arg: ast.literal_eval(each.value) for each in call.keywords}
    except (AttributeError, SyntaxError, ValueError):
        raise InputError(
            f"Write a wrapper as module:Name, or as module:Name(NAME=VALUE, ...) with plain "
            f"values, not as {entry!r}."
        ) from None


def _value(text: str) -> Any:
    """As JSON or Python spells it. Anything else is text."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (SyntaxError, ValueError):
            continue
    return text


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's numbers and arrays.
