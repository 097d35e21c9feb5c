"""The learners of one or more seeds, stepped together by two compiled calls a decision."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.deep.environments.environment import Transition
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.packing import Buffers, Packing


class SeedBatch:
    """Takes over the states that it is given, until `release` hands them back.

    It holds them packed: passing every array of the tree at every step would cost a small agent
    as much as an update. Several seeds are stacked and vectorised.
    """

    def __init__(self, learner: Learner, states: Sequence[LearnerState]) -> None:
        self._size, self._packing = len(states), Packing.of(states[0])
        self._buffers = self._stack([self._packing.pack(state) for state in states], jnp.stack)
        self._explore, self._learn = _compile(learner, self._packing, self._size > 1)

    def explore(self, observations: Sequence[np.ndarray], step: int) -> Sequence[np.ndarray]:
        actions = np.array(self._explore(self._buffers, self._stack(observations), np.int32(step)))
        return list(actions) if self._size > 1 else [actions]

    def learn(self, transitions: Sequence[Transition], updates: int) -> list[dict[str, float]]:
        """Store one transition each, make the updates, and return each seed's summed metrics."""
        stacked = self._stack(transitions)
        self._buffers, sums = self._learn(self._buffers, stacked, np.int32(updates))
        ((names, values),) = sums.items()
        rows = np.asarray(values).reshape(self._size, len(names)).tolist()
        return [dict(zip(names, row, strict=True)) for row in rows]

    def release(self) -> list[LearnerState]:
        if self._size == 1:
            return [self._packing.unpack(self._buffers)]
        return [self._packing.unpack([x[i] for x in self._buffers]) for i in range(self._size)]

    def _stack(self, trees: Sequence[Any], stack: Callable[..., Any] = np.stack) -> Any:
        return trees[0] if self._size == 1 else jax.tree.map(lambda *xs: stack(xs), *trees)


@lru_cache(maxsize=16)
def _compile(
    learner: Learner, packing: Packing, vectorised: bool
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def explore(buffers: Buffers, observation: jax.Array, step: jax.Array) -> jax.Array:
        return learner.explore(packing.unpack(buffers), observation, step)

    def learn(buffers: Buffers, transition: Transition, updates: jax.Array) -> tuple[Buffers, Any]:
        state, sums = learner.learn(learner.store(packing.unpack(buffers), transition), updates)
        one_array = {tuple(sums): jnp.array(list(sums.values()))}  # Only a key can carry text out.
        return packing.pack(state), one_array

    def over_seeds(function: Callable[..., Any]) -> Callable[..., Any]:
        return jax.vmap(function, in_axes=(0, 0, None)) if vectorised else function

    return jax.jit(over_seeds(explore)), jax.jit(over_seeds(learn), donate_argnums=0)
