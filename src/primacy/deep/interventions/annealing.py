"""BBF's schedules (Schwarzer et al. 2023): after each reset, n shrinks and γ grows."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp

from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.replay.frames import Horizon


class Cycle(NamedTuple):
    """The resets so far, and the updates made by the last of them and by the last change."""

    resets: int
    began: int
    changed: int


@dataclass(frozen=True)
class Annealing(Intervention):
    """Sets the replay buffer's horizon between decisions. Both pairs are (first, final)."""

    updates: int
    n_step: tuple[int, int]
    discount: tuple[float, float]

    def horizon(self, updates: int) -> tuple[int, float]:
        """n and γ so many updates after a reset. Both n and 1 - γ change geometrically."""
        share = min(1, updates / self.updates)

        def between(first: float, final: float) -> float:
            return first ** (1 - share) * final**share

        return round(between(*self.n_step)), 1 - between(*(1 - each for each in self.discount))

    def init(self, learner: Learner, state: LearnerState) -> Cycle:
        return Cycle(resets=0, began=0, changed=-1)

    def due(self, clock: Clock, memory: Cycle) -> bool:
        under_way = memory.changed < min(clock.updates, memory.began + self.updates)
        return under_way or clock.resets != memory.resets

    def apply(self, moment: Moment, memory: Cycle) -> tuple[LearnerState, Cycle]:
        now, resets = moment.clock.updates, moment.clock.resets
        began = now if resets > memory.resets else memory.began
        n_step, discount = self.horizon(now - began)
        replay = moment.state.replay._replace(
            horizon=Horizon(jnp.int32(n_step), jnp.float32(discount))
        )
        return moment.state._replace(replay=replay), Cycle(resets, began, now)
