"""Moving `NormalizeObservation` out of a task and into its policy."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation

from primacy.deep.environments.environment import Normalizer
from primacy.deep.environments.gym_wrappers import WrapperState, under
from primacy.errors import InputError

_FUNCTIONS = NormalizeObservation, wrappers.TransformObservation
_BYSTANDERS = (
    gymnasium.ActionWrapper,
    gymnasium.RewardWrapper,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.TimeLimit,
)
_FIRST_OUTPUT = 0.0101  # Of a new NormalizeObservation, whose count starts at 0.0001.


def take_out(state: WrapperState, arrays: Mapping[str, np.ndarray]) -> Normalizer:
    """Load `arrays`, after which the task gives the observations that the result takes."""
    movable, fresh = _movable(state, arrays), state.read()
    state.write(arrays, frozen=True)
    steps = tuple(_frozen(layer) for layer in reversed(movable))
    for layer in movable:
        layer.observation = lambda observation: observation
        layer.observation_space = movable[-1].env.observation_space
    stays = any(isinstance(e, NormalizeObservation) and e not in movable for e in state.layers)
    if not stays and any(name.startswith("own_") for name in arrays):
        stays = not data_equivalence(*(_start(state, each) for each in (fresh, arrays)))
        state.write(arrays, frozen=True)
    shape = movable[-1].env.observation_space.shape if movable else None
    telling = float(arrays.get("found/start_size", 0)) > 10 * _FIRST_OUTPUT and bool(movable)
    return Normalizer(steps, shape, stays, _refuse_normalized if telling else None)


def _movable(state: WrapperState, arrays: Mapping[str, np.ndarray]) -> list[Any]:
    """The normalisers, if all between them and the agent are plain functions of an observation."""
    inner = [i for i, each in enumerate(state.layers) if isinstance(each, NormalizeObservation)]
    above = dict(enumerate(state.layers[: max(inner, default=-1) + 1]))
    acting = {i: layer for i, layer in above.items() if not isinstance(layer, _BYSTANDERS)}
    plain = (isinstance(x, _FUNCTIONS) and not under(arrays, f"own_{i}") for i, x in acting.items())
    return list(acting.values()) if all(plain) else []


def _frozen(layer: Any) -> Any:
    """Gymnasium's own formula is written again here, so that JAX can trace it."""
    if type(layer).observation is not NormalizeObservation.observation:
        return layer.observation
    mean, deviation = layer.obs_rms.mean, np.sqrt(layer.obs_rms.var + layer.epsilon)
    return lambda observation: ((observation - mean) / deviation).astype(np.float32)


def _start(state: WrapperState, arrays: Mapping[str, np.ndarray]) -> Any:
    state.write(arrays, frozen=True)
    return deepcopy(state.simulator.reset(seed=0)[0])


def _refuse_normalized(observation: Any) -> None:
    if np.size(observation) > 1 and 0 < np.abs(observation).max() < _FIRST_OUTPUT:
        raise InputError(
            "This looks like the first output of a new NormalizeObservation. The policy applies "
            "training's own statistics, so give it the observation from before that wrapper. "
            "`policy.make_environment()` gives such a task."
        )
