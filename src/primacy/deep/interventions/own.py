"""Interventions that a user passes to `train` as objects, and the settings that they show."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from primacy.deep.interventions.intervention import (
    Clock,
    Intervention,
    InterventionSettings,
    Moment,
)
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import is_plain
from primacy.deep.settings.settings import OWN, Settings


@dataclasses.dataclass(frozen=True)
class _WithDefaults(Intervention):
    """An object that has the required methods need not inherit the optional ones."""

    given: Any

    def init(self, learner: Learner, state: LearnerState) -> Any:
        return self.given.init(learner, state)

    def due(self, clock: Clock, memory: Any) -> bool:
        return self.given.due(clock, memory)

    def apply(self, moment: Moment, memory: Any) -> tuple[LearnerState, Any]:
        return self.given.apply(moment, memory)


def built(objects: Mapping[str, Any], settings: Settings) -> dict[str, Intervention]:
    """Those that are on, by the names under which checkpoints hold their memory."""
    whole = {
        n: x if isinstance(x, InterventionSettings) else _WithDefaults(x)
        for n, x in objects.items()
    }
    return {OWN + n: on for n, x in whole.items() if (on := x.build(settings)) is not None}


def described(objects: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each object's class and settings, as `run.json` holds them."""
    return {name: _settings_of(each) for name, each in objects.items()}


def _settings_of(given: Any) -> dict[str, Any]:
    """The attributes that are arguments of its constructor, and any others that cannot change."""
    arguments = inspect.signature(type(given)).parameters
    named = {name for name, each in arguments.items() if each.kind != each.VAR_POSITIONAL}
    attributes = {
        name: value
        for name, value in inspect.getmembers_static(given)
        if name.lstrip("_") in named or (is_plain(value) and not name.startswith("__"))
    }
    values = {name: getattr(given, name) for name in attributes}  # Slots hide theirs.
    stored = to_jsonable_python(values, fallback=_stored_form, inf_nan_mode="strings")
    return {"class": type(given).__qualname__, **stored}


def _stored_form(value: Any) -> Any:
    """Arrays by their numbers, and functions and other objects by name."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__qualname__", type(value).__qualname__)
