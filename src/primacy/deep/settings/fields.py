"""Settings that describe and check themselves, so that Python, flags and files agree."""

import dataclasses
import inspect
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np
import pydantic

from primacy.errors import InputError, unknown_name

REQUIRED = inspect.Parameter.empty

_CONFIG = pydantic.ConfigDict(
    allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True
)
_WORDING = {
    "Input should": "must",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
    "greater than": "above",
    "less than": "below",
}


class Setting(NamedTuple):
    name: str
    type: Any
    default: Any
    meaning: str = ""
    bounds: tuple[tuple[str, float], ...] = ()
    incidental: bool = False
    extends: bool = False

    @property
    def is_optional(self) -> bool:
        return self.default is not REQUIRED


def setting(
    default: Any,
    meaning: str,
    low: float | None = None,
    high: float | None = None,
    *,
    above: float | None = None,
    below: float | None = None,
    incidental: bool = False,
    extends: bool = False,
) -> Any:
    """A dataclass field with its help text and its range, which includes `low` and `high`.

    All settings of a run share one set of names. A number or text in a class that is no field is
    refused, unless it is a `ClassVar` or has a name in capitals.

    Args:
        incidental: It leaves the learner the same, and so stays out of labels.
        extends: It may be raised when a run is extended.
    """
    given = {"ge": low, "le": high, "gt": above, "lt": below}
    bounds = tuple((name, bound) for name, bound in given.items() if bound is not None)
    details = meaning, bounds, incidental, extends
    return dataclasses.field(default=default, metadata={"setting": details})


@cache
def fields_of(cls: Any) -> dict[str, Setting]:
    """The settings of a class, which are the arguments of its constructor."""
    declared = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    details = {field.name: field.metadata.get("setting", ()) for field in declared}
    made = {f.name: f.default_factory for f in declared if callable(f.default_factory)}
    fields = {}
    for name, each in inspect.signature(cls, eval_str=True).parameters.items():
        default = made[name]() if name in made else each.default
        guessed = Any if default in (None, REQUIRED) else type(default)
        kind = guessed if each.annotation is REQUIRED else each.annotation
        fields[name] = Setting(name, kind, default, *details.get(name, ()))
    return fields


def require_declared(cls: type, base: type) -> None:
    """Refuse what looks like a setting and is none, since a change to it would go unnoticed."""
    for each in cls.__mro__:
        hints = inspect.get_annotations(each)
        declared = vars(each).get("__dataclass_fields__", {}).keys() & hints.keys()
        for name, value in vars(each).items():
            constant = name[0] == "_" or name.isupper() or "ClassVar" in str(hints.get(name))
            plain = is_plain(value) or isinstance(value, dataclasses.Field)
            if plain and not (constant or name in declared or name in dir(base)):
                raise InputError(
                    f"{each.__name__}.{name} is no setting, so a change to it would go unnoticed. "
                    "Give it a type, in a class with @dataclass(frozen=True). Annotate a constant "
                    "as ClassVar."
                )


def is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return isinstance(value, int | float | str | np.number)


def values_of(component: Any) -> dict[str, Any]:
    try:
        return {name: getattr(component, name) for name in fields_of(component.__class__)}
    except AttributeError as error:
        raise InputError(
            f"{error}. Keep each argument under its own name, as a dataclass does."
        ) from None


def checked(field: Setting, value: Any) -> Any:
    """`value` in the setting's own type, or an error that names the setting."""
    if isinstance(value, str) and value == "none" and type(None) in get_args(field.type):
        return None
    if get_origin(field.type) in (tuple, list) and not isinstance(value, list | tuple):
        value = [value]
    try:
        result = _adapter(field.type, field.bounds).validate_python(value)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "literal_error" and isinstance(value, str):
            raise unknown_name(field.name, value, map(str, get_args(field.type))) from None
        text = problem["msg"]
        for theirs, ours in _WORDING.items():
            text = text.replace(theirs, ours)
        raise InputError(f"{field.name} {text}, not {problem['input']!r}.") from None
    if isinstance(value, bool) and not isinstance(result, bool):
        raise InputError(f"{field.name} must be a number, not {value}.")
    return _frozen(result, field.name)


def _frozen(value: Any, name: str) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_frozen(item, name) for item in value)
    if not isinstance(value, int | float | str | None):
        raise InputError(
            f"The setting {name} cannot be stored. A setting is a number, a switch, text or a "
            "tuple of those. Make anything else a ClassVar or a property."
        )
    return value


@cache
def _adapter(kind: Any, bounds: tuple[tuple[str, Any], ...]) -> pydantic.TypeAdapter[Any]:
    limits = pydantic.Field(**dict(bounds))
    if bounds and get_origin(kind) is tuple:
        kind, limits = tuple[Annotated[get_args(kind)[0], limits], ...], pydantic.Field()  # type: ignore[misc]
    return pydantic.TypeAdapter(Annotated[kind, limits], config=_CONFIG)
