"""Plasticity diagnostics during a run. They read the learner, and hand it back as it was."""

import dataclasses
import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
import optax

from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.replay.recent import recent
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.jax import diagnose
from primacy.resets.measures import BATCH_SIZE, Experience

_ADAM_DECAY = 0.999  # Of the second moment, in every agent.


@dataclass(frozen=True)
class LogDiagnostics(Intervention):
    """Adds a row to `diagnostics.csv`, also at the end. Its memory is the step of the last row.

    A row comes before any reset at its step. At the default period they take 0.7% of a `small` SAC
    run, after compiling for a few seconds (`benchmarks/diagnostics_cost.py`).
    """

    diagnose: bool = setting(
        False, "Log plasticity diagnostics every 10,000 updates.", incidental=True
    )
    diagnose_every: int | None = setting(
        None, "Log them with this period in steps instead.", 1, incidental=True
    )

    def build(self, settings: Settings) -> Intervention | None:
        period = settings.diagnosis_period
        return LogDiagnostics(diagnose_every=period) if period else None

    def init(self, learner: Learner, state: LearnerState) -> int:
        # An agent without `values` fails now, not hours later.
        jax.eval_shape(partial(_observe, learner), state, jax.random.key(0))
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        every = 1 if clock.finished else self.diagnose_every or 1
        return clock.step // every > memory // every

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        row = dataclasses.asdict(measure(moment.learner, moment.state))
        overflowed = {name: math.nan for name, value in row.items() if math.isinf(value)}
        moment.record("diagnostics", **row | overflowed)
        return moment.state, moment.clock.step


def measure(learner: Learner, state: LearnerState) -> Diagnostics:
    """Every row of a run has the same fresh network and the same random targets beside it."""
    key = jax.random.key(0)
    batch, experience, held, discount = jax.device_get(_observe(learner, state, key))
    trained, fresh = state.agent.parameters, learner.draw(key).parameters
    found = diagnose(trained, fresh, batch, *_methods(learner))
    found = dataclasses.replace(found, gradient_norm=_gradient_norm(state.agent.optimizer))
    return found.with_value_bias(Experience(*(x[held] for x in experience)), float(discount))


@lru_cache(maxsize=16)
def _methods(learner: Learner) -> tuple[Any, Any]:
    """Equal learners get the very same methods, and so share their compiled code."""
    return learner.agent.values, learner.agent.activations


@partial(jax.jit, static_argnums=0)
def _observe(learner: Learner, state: LearnerState, key: jax.Array) -> tuple[Any, ...]:
    """A batch from the whole buffer, and the newest decisions with their estimated values."""
    batch = learner.sample(state, key, BATCH_SIZE)
    batch = jax.tree.map(lambda x: x if len(x) == BATCH_SIZE else None, batch)  # No sequences.
    newest = recent(learner.replay, state.replay, BATCH_SIZE)
    newest = newest._replace(batch=learner.as_seen(state.agent, newest.batch))
    values = learner.agent.values(learner.agent.with_statistics(state.agent), newest.batch)
    # A soft value also holds the policy's entropy at each later step. The compiler keeps only
    # the part of this update that gives these metrics.
    metrics = learner.agent.update(state.agent, newest.batch, key, state.updates)[1].metrics
    bonus = newest.discount * metrics.get("temperature", 0) * metrics.get("entropy", 0)
    scale = metrics.get("reward_scale", 1)  # Values and the bonus are in that unit.
    rewards = newest.reward + scale * bonus * ~newest.terminal
    experience = Experience(scale * values, rewards, newest.terminal, newest.over)
    return batch, experience, newest.held, newest.discount


def _gradient_norm(optimizer: Any) -> float:
    """The root mean square over the last thousand updates or so, which Adam already keeps."""

    def is_adam(node: Any) -> bool:
        return isinstance(node, optax.ScaleByAdamState)

    states = filter(is_adam, jax.tree.leaves(jax.device_get(optimizer), is_leaf=is_adam))
    squares = [np.sum(s.nu) / (1 - _ADAM_DECAY ** int(s.count)) for s in states if s.count]
    return math.sqrt(sum(squares)) if squares else math.nan
