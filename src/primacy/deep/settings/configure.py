"""From an agent, a task, a preset and overrides to checked settings."""

import dataclasses
import importlib
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from primacy.deep.environments.tasks import check_task
from primacy.deep.settings.fields import checked, fields_of
from primacy.deep.settings.settings import MOST, Settings, strength_of
from primacy.errors import InputError, NewerFormatError, unknown_name

# Each agent has a module of its name here, with `Hyperparameters`, `PRESETS` and perhaps `check`,
# and one in `primacy.deep.agents`, with `environment` and `build`.
AGENTS = ("sac", "drq", "spr")

_RESET_DETAILS = [name for name in fields_of(Settings) if name.startswith("reset_")]
_SCHEDULE = ["reset_every", "reset_at", "reset_unit", "reset_limit"]


def configure(agent: str, task: str, preset: str = "paper", **overrides: Any) -> Settings:
    """The settings of a run: the preset's, with `overrides` on top. Impossible ones are refused.

    Resets are off until `reset_every`, `reset_at` or `reset` asks for them.

    >>> settings = configure("sac", "gym:Pendulum-v1", "small", steps=9_000, reset_every=3_000)
    >>> settings.reset, settings.hyperparameters.hidden_width
    ('periodic', 64)
    """
    module = _module_of(agent)
    if preset not in module.PRESETS:
        raise unknown_name(f"{agent} preset", preset, module.PRESETS)
    fields = fields_of(Settings) | fields_of(module.Hyperparameters)
    for name in overrides.keys() - fields.keys():
        raise unknown_name(f"{agent} setting", name, fields)
    if "reset_strength" in overrides:
        overrides["reset_strength"] = _strengths(overrides["reset_strength"])
    given = {name: checked(fields[name], value) for name, value in overrides.items()}
    check_task(task)
    base = module.PRESETS[preset](task, given.get("action_repeat"))
    merged = _overlay(base, given)
    # A preset may give a function of the other settings.
    values = {name: value(merged) if callable(value) else value for name, value in merged.items()}
    settings = recorded({"agent": agent, "task": task, "preset": preset} | values)
    _check_together(settings)
    if hasattr(module, "check"):
        module.check(settings)
    return settings


def recorded(values: Mapping[str, Any]) -> Settings:
    """The settings that `Settings.flat` gave, in this release or in an earlier one.

    No preset is read, since presets may change. A setting that did not exist then has its default,
    so the default of a new setting must keep the old behaviour.
    """
    names: dict[str, Any] = {name: str(values.get(name)) for name in ("agent", "task", "preset")}
    hyperparameters = _module_of(names["agent"]).Hyperparameters
    own, shared = fields_of(hyperparameters), fields_of(Settings)
    for name in values.keys() - {*names, *own, *shared}:
        raise NewerFormatError(f"This primacy has no setting {name}. Upgrade it to open the run.")
    ours, common = (
        {name: checked(field, values[name]) for name, field in fields.items() if name in values}
        for fields in (own, shared)
    )
    return Settings(**names, hyperparameters=hyperparameters(**ours), **common)


def has_presets_resets(settings: Settings) -> bool:
    """Whether naming the mode alone, as in `reset="periodic"`, gives this run's resets."""
    s, presets = settings, _module_of(settings.agent).PRESETS
    if s.preset not in presets:
        return False
    usual = _overlay(presets[s.preset](s.task, s.action_repeat), {"reset": s.reset})
    fields = fields_of(Settings)
    wanted = {name: usual.get(name, fields[name].default) for name in _RESET_DETAILS}
    return all(callable(x) or checked(fields[n], x) == getattr(s, n) for n, x in wanted.items())


def all_settings() -> dict[str, dataclasses.Field[Any]]:
    """Every setting that some agent takes."""
    classes = [Settings, *(_module_of(agent).Hyperparameters for agent in AGENTS)]
    fields: dict[str, dataclasses.Field[Any]] = {}
    for cls in classes:
        fields |= {name: field for name, field in fields_of(cls).items() if name not in fields}
    return fields


def _module_of(agent: str) -> ModuleType:
    if agent not in AGENTS:
        raise unknown_name("agent", agent, AGENTS)
    return importlib.import_module(f"primacy.deep.settings.{agent}")


def _overlay(preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The user's times replace the preset's schedule, and their layers its selection."""
    scheduled = given.get("reset_every") or given.get("reset_at")
    mode = given.get("reset", "periodic" if scheduled else preset.get("reset", "off"))
    dropped = []
    if mode == "off":
        dropped = _RESET_DETAILS
        for name in _RESET_DETAILS:
            if name in given and given[name] != fields_of(Settings)[name].default:
                raise InputError(
                    f"{name} has no effect while resets are off. "
                    "Ask for them with reset_every, reset_at or reset periodic."
                )
    elif scheduled or mode == "auto":
        dropped = _SCHEDULE
    if given.get("reset_last_layers") or given.get("reset_parameters"):
        dropped = [*dropped, "reset_last_layers", "reset_parameters", "reset_strength"]
    kept = {name: value for name, value in preset.items() if name not in dropped}
    return kept | given | {"reset": mode}


def _strengths(given: Any) -> list[str]:
    """Entries `PATTERN=SHARE` in one spelling, from a share, a mapping or a list of either form."""
    if isinstance(given, Mapping):
        given = [f"{pattern}={share}" for pattern, share in given.items()]
    entries = checked(fields_of(Settings)["reset_strength"], given)
    return ["{}={}".format(*strength_of(entry)) for entry in entries]


def _check_together(settings: Settings) -> None:
    s = settings
    for name in ("steps", "eval_every"):
        if getattr(s, name) % s.action_repeat:
            raise InputError(
                f"{name} ({getattr(s, name)}) must be a multiple of the action repeat "
                f"({s.action_repeat})."
            )
    updates = s.updates_by(s.decisions)
    if updates == 0:
        raise InputError(
            f"The run would end at step {s.steps} without one update, since learning starts at "
            f"step {s.warmup_steps}. Raise steps, or lower warmup_steps."
        )
    if updates + s.prime_updates > MOST:
        raise InputError(f"A run makes at most {MOST:,} updates. Lower replay_ratio or steps.")
    if s.n_step > s.buffer_size:
        raise InputError(f"n_step ({s.n_step}) cannot exceed buffer_size ({s.buffer_size}).")
    if s.prime_updates and s.prime_transitions >= s.decisions:
        raise InputError(
            f"Priming needs {s.prime_transitions} transitions, and the run has only "
            f"{s.decisions}. Raise steps, or lower prime_transitions."
        )
    _check_resets(s)


def _check_resets(s: Settings) -> None:
    for name in _SCHEDULE if s.reset == "auto" else ():
        if getattr(s, name) != fields_of(Settings)[name].default:
            raise InputError(f"reset auto keeps no schedule. Remove {name}, or use reset periodic.")
    if s.reset != "auto" and s.reset_budget != fields_of(Settings)["reset_budget"].default:
        raise InputError("reset_budget has an effect only with reset auto. Remove it.")
    if s.reset_clear_buffer and s.reset != "periodic":
        raise InputError(f"reset {s.reset} learns from the buffer. Remove reset_clear_buffer.")
    s.as_reset()
