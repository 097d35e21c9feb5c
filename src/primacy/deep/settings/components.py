"""The agents and interventions that a name stands for, ours or a user's."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from primacy.deep.agents.agent import Agent, Algorithm
from primacy.deep.agents.drq import Drq
from primacy.deep.agents.lean import Lean
from primacy.deep.agents.sac import Sac
from primacy.deep.agents.spr import Spr
from primacy.deep.agents.xqc import Xqc
from primacy.deep.interventions.continual_backprop import ContinualBackprop
from primacy.deep.interventions.diagnostics import LogDiagnostics
from primacy.deep.interventions.intervention import Intervention, InterventionSettings
from primacy.deep.interventions.l2_init import L2Init
from primacy.deep.interventions.normalize_and_project import NormalizeAndProject
from primacy.deep.interventions.priming import Priming
from primacy.deep.interventions.redo import ReDo
from primacy.deep.interventions.resets import Resets
from primacy.deep.interventions.transfer import BufferTransfer
from primacy.deep.lookup import load, name_of
from primacy.deep.settings.fields import REQUIRED, Setting, checked, fields_of, require_declared
from primacy.deep.settings.settings import OWN, LoopSettings
from primacy.errors import InputError, unknown_name

AGENTS: dict[str, type[Algorithm]] = {"sac": Sac, "drq": Drq, "spr": Spr, "xqc": Xqc, "lean": Lean}

# In the order in which they apply. Diagnostics come before all that would hide the symptoms.
INTERVENTIONS: dict[str, type[InterventionSettings]] = {
    "transfer": BufferTransfer,
    "priming": Priming,
    "diagnostics": LogDiagnostics,
    "l2_init": L2Init,
    "redo": ReDo,
    "reset": Resets,
}

# These go in as a user's own do, and have a short name in place of `module:Name`.
NAMED: dict[str, type[Intervention]] = {
    "continual-backprop": ContinualBackprop,
    "normalize-and-project": NormalizeAndProject,
}

# Arguments of `configure`, flags of `primacy train`, and keys of a sweep's arms.
_RESERVED = "agent task preset out label tensorboard overwrite help agents tasks seeds grid folder"


def agent_class(given: Any) -> tuple[str, Any]:
    """The name and the class, from either of them or from an instance."""
    return _find(given, "agent", AGENTS, Algorithm, Agent)


def intervention_classes(own: Iterable[Any]) -> dict[str, Any]:
    """Ours, and then the user's."""
    found = [_find(each, "intervention", NAMED, InterventionSettings, Intervention) for each in own]
    if len(dict(found)) < len(found):
        raise InputError("interventions lists one class twice. Remove the repeat.")
    return INTERVENTIONS | {OWN + name: cls for name, cls in found}


def settings_of(classes: Iterable[type]) -> dict[str, Setting]:
    """The settings of one run. Each has one owner."""
    owners = dict.fromkeys(_RESERVED.split(), "primacy")
    fields: dict[str, Setting] = {}
    for cls in (LoopSettings, *classes):
        for name, field in fields_of(cls).items():
            if name in owners:
                raise InputError(
                    f"{cls.__name__} declares the setting {name}, and so does {owners[name]}. "
                    "All settings of a run share one set of names, so rename yours."
                )
            owners[name], fields[name] = "primacy" if cls is LoopSettings else cls.__name__, field
    return fields


def all_settings() -> dict[str, Setting]:
    """Every setting that one of our agents takes."""
    every = [settings_of([*INTERVENTIONS.values(), cls]) for cls in AGENTS.values()]
    return {name: next(f[name] for f in every if name in f) for each in every for name in each}


def checked_values(cls: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each setting of `cls`, from `values` or from its default."""
    fields = fields_of(cls)
    if missing := [n for n, field in fields.items() if values.get(n, field.default) is REQUIRED]:
        raise InputError(f"{cls.__name__} has no default for {missing[0]}. Give it a value.")
    return {name: checked(field, values.get(name, field.default)) for name, field in fields.items()}


def _find(
    given: Any, kind: str, ours: Mapping[str, type], root: type, base: type
) -> tuple[str, type]:
    if isinstance(given, str) and ":" not in given:
        if given not in ours:
            raise InputError(f"{unknown_name(kind, given, ours)} Name your own as module:Name.")
        return given, ours[given]
    found = load(given, kind) if isinstance(given, str) else given
    cls: Any = found if isinstance(found, type) or isinstance(given, str) else type(found)
    if not inspect.isclass(cls):
        raise InputError(f"{given} is no class. Name a subclass of deep.{base.__name__}.")
    name = given if isinstance(given, str) else name_of(cls)
    cls = cls if issubclass(cls, root) else _with_defaults(cls, base)  # type: ignore[arg-type]
    if inspect.isabstract(cls):
        lacking = ", ".join(sorted(cls.__abstractmethods__))  # type: ignore[attr-defined]
        raise InputError(f"{name} is no {kind}: it lacks {lacking}.")
    require_declared(cls, base)
    return next((short for short, each in ours.items() if each is cls), name), cls


@cache
def _with_defaults(cls: type, base: type) -> type:
    """A class that has the required methods need not inherit the optional ones."""
    return type(cls.__name__, (cls, base), {"__module__": cls.__module__})
