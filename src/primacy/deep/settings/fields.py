"""Settings that describe and check themselves, so that Python, flags and files agree."""

import dataclasses
import math
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from primacy.errors import InputError, unknown_name

POSITIVE = math.ulp(0.0)
BELOW_ONE = math.nextafter(1.0, 0.0)


def setting(default: Any, meaning: str, low: float = -math.inf, high: float = math.inf) -> Any:
    """A dataclass field with its help text and, for numbers, its closed range."""
    return dataclasses.field(default=default, metadata={"help": meaning, "range": (low, high)})


def fields_of(cls: type) -> dict[str, dataclasses.Field[Any]]:
    """The fields of `cls` that were declared with `setting`."""
    return {field.name: field for field in dataclasses.fields(cls) if field.metadata}


def checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """`value` in the field's own type, or an error that names the setting."""
    kind: Any = field.type
    if isinstance(kind, UnionType):
        if value is None:
            return None
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_checked_item(field, get_args(kind)[0], item) for item in items)
    return _checked_item(field, kind, value)


def _checked_item(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise unknown_name(field.name, str(value), get_args(kind))
        return value
    if kind in (int, float):
        return _checked_number(field, kind, value)
    if kind is str and isinstance(value, float | Integral) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, kind):
        wanted = "true or false" if kind is bool else "text"
        raise InputError(f"{field.name} must be {wanted}, not {value!r}.")
    return value


def _checked_number(field: dataclasses.Field[Any], kind: type, value: Any) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or (kind is int and value % 1):
        wanted = "a whole number" if kind is int else "a finite number"
        raise InputError(f"{field.name} must be {wanted}, not {value!r}.")
    low, high = field.metadata["range"]
    if value < low:
        bound = "above 0" if low == POSITIVE else f"at least {low:,}"
        raise InputError(f"{field.name} must be {bound}, not {value}.")
    if value > high:
        bound = "below 1" if high == BELOW_ONE else f"at most {high:,}"
        raise InputError(f"{field.name} must be {bound}, not {value}.")
    return kind(value)
