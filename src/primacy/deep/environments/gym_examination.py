"""Finding out, by playing one episode several times, what a task carries between episodes.

A task with a wrapper of the user's plays four episodes of up to 50 random steps before training. A
wrapper that rescales rewards shows only if those hold a reward, so sparse rewards need Gymnasium's
`NormalizeReward`. State that cannot be saved, such as a PyTorch tensor, is refused.
"""

import random
from collections.abc import Callable
from contextlib import closing, suppress
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation

from primacy.deep.environments.gym_loading import Simulator
from primacy.deep.environments.gym_wrappers import WrapperState, is_gymnasiums
from primacy.errors import InputError
from primacy.progress import log

_STEPS = 50
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random

# For each step, the observation and reward that leave the wrappers (-1) and that go into each.
Trace = dict[int, list[Any]]


def examine(task: str, state: WrapperState, reopen: Callable[[], Simulator]) -> None:
    """Fill in `state.findings`, and refuse a wrapper that normalises by what cannot be saved."""
    if not state.own and is_gymnasiums(state.simulator.unwrapped):
        state.findings = _start_size(state)
        return
    fresh = state.read()
    first, _, later = (_play(state, seed) for seed in (0, 1, 0))
    state.write(fresh, frozen=False)
    if not data_equivalence(first, again := _play(state, 0)):
        _explain(task, state, first, again, reopen)
    state.write(fresh | _start_size(state) | _rescaling(first, later, again), frozen=False)


def _play(state: WrapperState, seed: int) -> Trace:
    """Without a wrapper of the user's, the first observation is enough."""
    simulator, actions = state.simulator, deepcopy(state.simulator.action_space)
    actions.seed(seed)
    trace: Trace = {-1: [(deepcopy(simulator.reset(seed=seed)[0]), 0)]}
    for _ in range(_STEPS if state.own else 0):
        result = simulator.step(actions.sample())
        for place, each in {-1: result, **{i: t.latest for i, t in state.taps.items()}}.items():
            trace.setdefault(place, []).append(deepcopy(each[:2]))
        if result[2] or result[3]:
            break
    return trace


def _rescaling(first: Trace, later: Trace, again: Trace) -> dict[str, np.ndarray]:
    """The innermost wrapper that turns equal rewards into others once it has seen more."""

    def same(place: int, other: Trace) -> bool:
        ours, theirs = ([step[1] for step in trace[place]] for trace in (first, other))
        return data_equivalence(ours, theirs)

    places = sorted(first)
    for outer, inner in reversed(list(pairwise(places))):
        if same(inner, later) and not same(outer, later) and same(outer, again):
            return {"found/rescaling": np.array(inner)}
    return {}


def _start_size(state: WrapperState) -> dict[str, np.ndarray]:
    """How large the numbers of a first observation are, before `NormalizeObservation`."""
    inner = [each.env for each in state.layers if isinstance(each, NormalizeObservation)]
    if not inner:
        return {}
    size = min(np.abs(inner[-1].reset(seed=seed)[0]).max() for seed in range(3))
    return {"found/start_size": np.array(size)}


def _explain(
    task: str, state: WrapperState, first: Trace, again: Trace, reopen: Callable[[], Simulator]
) -> None:
    """A new simulator repeats the first play if history is the cause, and not if chance is."""
    innermost = max(state.own, default=-1)
    nodes = [node for each in state.own.values() for node in each.nodes().values()]
    draws = any(isinstance(node, _GENERATORS) for node in nodes)
    if state.own and not draws and data_equivalence(first[innermost], again[innermost]):
        anew = None
        with suppress(InputError), closing(reopen()) as other:  # Only one may open at a time.
            anew = _play(WrapperState(other), 0)
        if data_equivalence(first, anew):
            names = ", ".join(type(state.layers[place]).__name__ for place in state.own)
            raise InputError(
                f"A wrapper of {task} ({names}) carries something between episodes that cannot "
                "be saved or shared with evaluation. Keep it in Python numbers or NumPy arrays "
                "among the wrapper's attributes, or use normalize_observations."
            )
    log.warning(
        "An episode of %s depends on more than its seed and its actions. If the task keeps "
        "running statistics outside a wrapper's attributes, evaluation will lack them.",
        task,
    )
