"""The learners of one or more seeds, stepped together by two compiled calls a decision."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.deep.environments.environment import Transition
from primacy.deep.learner import Learner, LearnerState

Leaves = list[jax.Array]


class Cohort:
    """Takes over the states that it is given, until `release` hands them back.

    It holds them as a flat list of arrays: taking a tree apart and rebuilding it at every step
    would cost a small agent as much as an update. Several seeds are stacked and vectorised.
    """

    def __init__(self, learner: Learner, states: Sequence[LearnerState]) -> None:
        self._size = len(states)
        self._structure: Any
        self._leaves, self._structure = jax.tree.flatten(self._stack(states, jnp.stack))
        self._explore, self._learn = _compile(learner, self._structure, self._size > 1)

    def explore(self, observations: Sequence[np.ndarray], step: int) -> Sequence[np.ndarray]:
        actions = np.array(self._explore(self._leaves, self._stack(observations), np.int32(step)))
        return list(actions) if self._size > 1 else [actions]

    def learn(self, transitions: Sequence[Transition], updates: int) -> list[dict[str, float]]:
        """Store one transition each, make the updates, and return each seed's summed metrics."""
        self._leaves, sums = self._learn(self._leaves, self._stack(transitions), np.int32(updates))
        columns = [np.asarray(column).reshape(-1).tolist() for column in sums.values()]
        return [dict(zip(sums, row, strict=True)) for row in zip(*columns, strict=True)]

    def release(self) -> list[LearnerState]:
        if self._size == 1:
            return [self._structure.unflatten(self._leaves)]
        return [self._structure.unflatten(x[i] for x in self._leaves) for i in range(self._size)]

    def _stack(self, trees: Sequence[Any], stack: Callable[..., Any] = np.stack) -> Any:
        return trees[0] if self._size == 1 else jax.tree.map(lambda *xs: stack(xs), *trees)


@lru_cache(maxsize=16)
def _compile(
    learner: Learner, structure: Any, vectorised: bool
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def explore(leaves: Leaves, observation: jax.Array, step: jax.Array) -> jax.Array:
        return learner.explore(structure.unflatten(leaves), observation, step)

    def learn(leaves: Leaves, transition: Transition, updates: jax.Array) -> tuple[Leaves, Any]:
        state = structure.unflatten(leaves)
        state = state._replace(replay=learner.replay.add(state.replay, transition))
        state, sums = learner.learn(state, updates)
        return jax.tree.leaves(state), sums

    def over_seeds(function: Callable[..., Any]) -> Callable[..., Any]:
        return jax.vmap(function, in_axes=(0, 0, None)) if vectorised else function

    return jax.jit(over_seeds(explore)), jax.jit(over_seeds(learn), donate_argnums=0)
