"""From an agent, a task, a preset and overrides to checked settings."""

from collections.abc import Mapping
from typing import Any

from primacy.deep.environments.arguments import arguments, spelled_arguments
from primacy.deep.environments.tasks import check_task, default_arguments
from primacy.deep.interventions.resets import overlay, spelled_strengths
from primacy.deep.settings.components import (
    agent_class,
    checked_values,
    intervention_classes,
    settings_of,
)
from primacy.deep.settings.fields import checked, fields_of, values_of
from primacy.deep.settings.settings import MOST, OWN, LoopSettings, Settings
from primacy.errors import InputError, NewerFormatError, unknown_name


def configure(agent: Any, task: str, preset: str = "paper", **overrides: Any) -> Settings:
    """The settings of a run: the preset's, with `overrides` on top. Impossible ones are refused.

    `agent`, and each of the `interventions`, is a name such as `sac` or `module:Name`, a class, or
    an instance. Resets are off until `reset_every`, `reset_at` or `reset` asks for them.

    `env_kwargs` is a mapping, or entries `NAME=VALUE` in which a value that is neither JSON nor a
    Python literal is text. The defaults of your factory are stored with them, if they are numbers
    or text.

    A time limit bootstraps from the real last observation. An n-step target stops at an episode's
    end, and at the newest transition.

    >>> settings = configure("sac", "gym:Pendulum-v1", "small", steps=9_000, reset_every=3_000)
    >>> settings.reset, settings.hidden_width
    ('periodic', 64)
    """
    own = overrides.pop("interventions", None) or ()
    own = own if isinstance(own, list | tuple) else [own]
    (name, algorithm), classes = agent_class(agent), intervention_classes(own)
    if preset not in algorithm.presets:
        raise unknown_name(f"{name} preset", preset, algorithm.presets)
    for instance in (each for each in (agent, *own) if not isinstance(each, str | type)):
        overrides = values_of(instance) | overrides
    fields = settings_of([*classes.values(), algorithm])
    if unknown := sorted(overrides.keys() - fields.keys()):
        raise unknown_name(f"{name} setting", unknown[0], fields)
    if "env_kwargs" in overrides:
        overrides["env_kwargs"] = spelled_arguments(overrides["env_kwargs"])
    given = {n: checked(fields[n], x) for n, x in spelled_strengths(overrides).items()}
    check_task(task)
    merged = overlay(algorithm.preset(preset, task, given.get("action_repeat")), given)
    if unknown := sorted(merged.keys() - fields.keys()):
        raise unknown_name(f"setting in the preset {preset}:", unknown[0], fields)
    # A preset may give a function of the other settings.
    values = {n: value(merged) if callable(value) else value for n, value in merged.items()}
    kwargs = default_arguments(task) | arguments(spelled_arguments(values.get("env_kwargs", ())))
    values |= {
        "agent": name,
        "task": task,
        "preset": preset,
        "env_kwargs": spelled_arguments(kwargs),
    }
    settings = _assemble(algorithm, classes, values)
    _check_together(settings)
    return settings


def recorded(values: Mapping[str, Any]) -> Settings:
    """The settings that `Settings.flat` gave, in this release or in an earlier one.

    No preset is read, since presets may change. A setting that did not exist then has its default,
    so the default of a new setting must keep the old behaviour.
    """
    name, algorithm = agent_class(str(values.get("agent")))
    own = checked(fields_of(LoopSettings)["interventions"], values.get("interventions", ()))
    settings = _assemble(algorithm, intervention_classes(own), values)
    if unknown := sorted(values.keys() - settings.flat().keys()):
        if own or ":" in name:
            raise InputError(f"The run has a setting {unknown[0]}, which no class now declares.")
        raise NewerFormatError(
            f"This primacy has no setting {unknown[0]}. Upgrade it to open the run."
        )
    return settings


def recorded_without_lost_interventions(values: Mapping[str, Any]) -> Settings:
    """`recorded`, for acting, which needs no intervention whose module is gone."""
    try:
        return recorded(values)
    except InputError:
        if not values.get("interventions"):
            raise
    return _assemble(agent_class(str(values.get("agent")))[1], intervention_classes(()), values)


def _assemble(algorithm: type, classes: Mapping[str, type], values: Mapping[str, Any]) -> Settings:
    own = [name.removeprefix(OWN) for name in classes if name.startswith(OWN)]
    return Settings(
        **{name: str(values.get(name)) for name in ("agent", "task", "preset")},  # type: ignore[arg-type]
        **checked_values(LoopSettings, {**values, "interventions": own}),
        hyperparameters=algorithm(**checked_values(algorithm, values)),
        _interventions={name: cls(**checked_values(cls, values)) for name, cls in classes.items()},
    )


def _check_together(s: Settings) -> None:
    for name in ("steps", "eval_every"):
        if getattr(s, name) % s.action_repeat:
            raise InputError(
                f"{name} ({getattr(s, name)}) must be a multiple of the action repeat "
                f"({s.action_repeat})."
            )
    if s.updates_by(s.decisions) == 0:
        raise InputError(
            f"The run would end at step {s.steps} without one update, since learning starts at "
            f"step {s.warmup_steps}. Raise steps, or lower warmup_steps."
        )
    if s.updates_by(s.decisions) > MOST:
        raise InputError(f"A run makes at most {MOST:,} updates. Lower replay_ratio or steps.")
    if s.n_step > s.buffer_size:
        raise InputError(f"n_step ({s.n_step}) cannot exceed buffer_size ({s.buffer_size}).")
    for component in s.components():
        component.check(s)
    s.built_interventions()
