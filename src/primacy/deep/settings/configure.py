"""From an agent, a task, a preset and overrides to checked settings."""

import dataclasses
import importlib
from types import ModuleType
from typing import Any

from primacy.deep.environments.tasks import check_task
from primacy.deep.settings.fields import checked, fields_of
from primacy.deep.settings.settings import MOST, Settings
from primacy.errors import InputError, unknown_name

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
    own = fields_of(module.Hyperparameters)
    fields = fields_of(Settings) | own
    for name in overrides.keys() - fields.keys():
        raise unknown_name(f"{agent} setting", name, fields)
    given = {name: checked(fields[name], value) for name, value in overrides.items()}
    check_task(task)
    base = module.PRESETS[preset](task, given.get("action_repeat"))
    merged = _overlay(base, given)
    values = {  # A preset may give a function of the other settings.
        name: checked(fields[name], value(merged) if callable(value) else value)
        for name, value in merged.items()
    }
    hyperparameters = module.Hyperparameters(**{n: values.pop(n) for n in own if n in values})
    settings = Settings(
        agent=agent, task=task, preset=preset, hyperparameters=hyperparameters, **values
    )
    _check_together(settings)
    if hasattr(module, "check"):
        module.check(settings)
    return settings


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
    if given.get("reset_layers") or given.get("reset_parameters"):
        dropped = [*dropped, "reset_layers", "reset_parameters", "reset_strength"]
    kept = {name: value for name, value in preset.items() if name not in dropped}
    return kept | given | {"reset": mode}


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
    if s.reset_clear_buffer and s.reset != "periodic":
        raise InputError(f"reset {s.reset} learns from the buffer. Remove reset_clear_buffer.")
    if s.eval_resets and not s.eval_episodes:
        raise InputError("eval_resets needs evaluation episodes. Raise eval_episodes above 0.")
    s.as_reset()
