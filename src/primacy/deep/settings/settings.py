"""Everything that decides the course of one run."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from primacy.deep.environments.arguments import arguments
from primacy.deep.settings.fields import Setting, fields_of, setting, values_of
from primacy.resets.measures import UPDATES_BETWEEN_DIAGNOSES
from primacy.resets.reset import Reset

if TYPE_CHECKING:
    from primacy.deep.agents.agent import Algorithm
    from primacy.deep.interventions.intervention import Intervention, InterventionSettings

# Steps and updates are counted in 32 bits on the device.
MOST = 2_000_000_000
OWN = "own/"  # Starts the name of a user's intervention.


@dataclass(frozen=True, kw_only=True, eq=False)
class LoopSettings:
    """The settings of the training loop itself."""

    seed: int = setting(0, "Decides the weights, the batches and the episodes.", 0, MOST)
    steps: int = setting(
        1_000_000, "Length of the run. Raise it to extend a run.", 1, MOST, incidental=True
    )
    action_repeat: int = setting(1, "Steps for which each action is held.", 1)
    warmup_steps: int = setting(10_000, "Act at random, without updates, before this step.", 0)
    replay_ratio: float = setting(1.0, "Gradient updates for each decision.", above=0)
    batch_size: int = setting(256, "Transitions in each update.", 1, 65_536)
    buffer_size: int = setting(1_000_000, "Most transitions that replay keeps.", 1, MOST)
    buffer_from: str | None = setting(
        None, "Start with this run folder's buffer. Add --warmup-steps 0 to learn from it at once."
    )
    discount: float = setting(0.99, "Discount for each decision.", 0, 1)
    n_step: int = setting(1, "Decisions in each bootstrapped target.", 1, 1_000)
    eval_every: int = setting(5_000, "Steps between evaluations.", 1, incidental=True)
    eval_episodes: int = setting(
        10, "Episodes in each evaluation; 0 for none.", 0, 1_000, incidental=True
    )
    log_every: int = setting(1_000, "Steps between rows of metrics.csv.", 1, incidental=True)
    env_kwargs: tuple[str, ...] = setting(
        (), "NAME=VALUE arguments for your factory, gymnasium.make or the control suite's task."
    )
    env_wrappers: tuple[str, ...] = setting(
        (), "Gymnasium wrappers from the inside out, as Name, module:Name or 'Name(NAME=VALUE)'."
    )
    normalize_observations: bool = setting(
        False, "Standardise them by running statistics, which outlast resets, and clip them to ±10."
    )
    interventions: tuple[str, ...] = setting(
        (), "continual-backprop, normalize-and-project, or your module:Name. Each adds its flags."
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings(LoopSettings):
    """A run's settings. Make one with `configure`, which fills in a preset and checks it.

    Every setting is an attribute, whichever component declares it. Steps are always the
    benchmark's own: a decision with action repeat 4 counts as 4 steps.

    Attributes:
        hyperparameters: The agent, as the value that holds its settings.
    """

    agent: str
    task: str
    preset: str
    hyperparameters: Algorithm
    _interventions: Mapping[str, InterventionSettings]  # In the order in which they apply.

    def __getattr__(self, name: str) -> Any:
        for component in () if name.startswith("_") else self.components():
            if name in fields_of(component.__class__):
                return getattr(component, name)
        raise AttributeError(f"This run has no setting {name!r}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.flat() == other.flat()

    def __hash__(self) -> int:
        return hash(frozenset(self.flat().items()))

    @property
    def decisions(self) -> int:
        """The length of the run, in actions chosen."""
        return self.steps // self.action_repeat

    @property
    def warmup_decisions(self) -> int:
        """The decisions that are random and are followed by no update."""
        return max(0, math.ceil(self.warmup_steps / self.action_repeat) - 1)

    @property
    def buffer_capacity(self) -> int:
        """The transitions that replay has room for."""
        return self.buffer_size if self.buffer_from else min(self.buffer_size, self.decisions)

    @property
    def diagnosis_period(self) -> int | None:
        """Steps between rows of `diagnostics.csv`, if they are asked for."""
        usual = math.ceil(UPDATES_BETWEEN_DIAGNOSES / self.replay_ratio) * self.action_repeat
        return self.diagnose_every or (usual if self.diagnose else None)

    def updates_by(self, decisions: int) -> int:
        """The updates that the replay ratio has called for after so many decisions."""
        return math.floor(max(0, decisions - self.warmup_decisions) * self.replay_ratio + 1e-9)

    def as_reset(self) -> Reset:
        """The `Reset` that the `reset_*` settings spell."""
        return self._interventions["reset"].as_reset()  # type: ignore[attr-defined]

    def flat(self) -> dict[str, Any]:
        """Every setting by name. `configure(**settings.flat())` gives these settings back."""
        names = ["agent", "task", "preset", *fields_of(LoopSettings)]
        own = {n: x for each in self.components() for n, x in values_of(each).items()}
        return {name: getattr(self, name) for name in names} | own

    def fields(self) -> dict[str, Setting]:
        """How each setting is declared."""
        classes = LoopSettings, *map(type, self.components())
        return {name: field for cls in classes for name, field in fields_of(cls).items()}

    def replace(self, **changes: Any) -> Settings:
        """A copy with other values, which are not checked."""

        def changed(component: Any) -> Any:
            values = values_of(component)
            return type(component)(**{name: changes.pop(name, x) for name, x in values.items()})

        agent = changed(self.hyperparameters)
        others = {name: changed(each) for name, each in self._interventions.items()}
        return dataclasses.replace(self, hyperparameters=agent, _interventions=others, **changes)

    def built_interventions(self) -> dict[str, Intervention]:
        """Those that are on, by the names under which checkpoints hold their memory."""
        built = {name: each.build(self) for name, each in self._interventions.items()}
        on = {name: each for name, each in built.items() if each is not None}
        return on | self.hyperparameters.interventions(self)

    def without_interventions(self, names: Collection[str] | None = None) -> Settings:
        """A copy with the named ones off, or with all of them off."""
        off = self._interventions if names is None else names
        kept = {
            name: type(each)() if name in off else each
            for name, each in self._interventions.items()
            if not (name in off and name.startswith(OWN))
        }
        own = tuple(name for name in self.interventions if OWN + name in kept)
        return dataclasses.replace(self, interventions=own, _interventions=kept)

    def shared_start(self) -> tuple[Settings, int]:
        """Simpler settings, and the step up to which their run is the same as this one."""
        on = {name: each for name, each in self._interventions.items() if each.build(self)}
        idle = {n: step for n, each in on.items() if (step := each.idle_until(self)) is not None}
        return self.without_interventions(idle), min([self.steps, *idle.values()])

    def label_settings(self) -> dict[str, Any]:
        """What tells this learner from others. A label does not mention what is None here."""
        values = self.flat() | {f"env.{name}": x for name, x in arguments(self.env_kwargs).items()}
        values |= {n: values[n] or None for n in ("interventions", "env_wrappers")}
        values["buffer_from"] = self.buffer_from and "donor"  # Each seed has its own.
        for each in self._interventions.values():
            values |= dict.fromkeys(each.unlabelled(self))
        skipped = {
            "seed",
            "env_kwargs",
            *(name for name, field in self.fields().items() if field.incidental),
        }
        return {name: value for name, value in values.items() if name not in skipped}

    def warnings(self) -> list[str]:
        """What will not work as the settings seem to ask."""
        return [text for each in self._interventions.values() for text in each.warnings(self)]

    def components(self) -> list[Any]:
        """The values that hold the settings of the interventions and of the agent."""
        return [*self._interventions.values(), self.hyperparameters]
