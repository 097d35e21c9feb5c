"""A small Q-network with a replay buffer.

Each block gets a new network of 16 ReLU units, and an empty buffer. The network reads which option
is meant, and Adam trains it on batches of 8 stored trials, with payoffs divided by `payoff_scale`.
It chooses as `ric` does, so that the two differ only in how they learn. It samples, so it cannot be
fitted.

`replay_ratio` is the number of updates after each trial. `prime_updates` more follow once there
have been as many trials as options. `reset_every` is the number of trials between redraws of the
network and its optimiser, or 0 for never.
"""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.choice.models.parameters import Parameter
from primacy.choice.models.parts import EXPLORATION, INVERSE_TEMPERATURE, untried_first
from primacy.choice.models.probabilities import log_epsilon_softmax

_HIDDEN, _BATCH = 16, 8
_MOST_UPDATES = 100_000

Weights = dict[str, Array]


def _adam() -> Any:
    import optax  # No other model needs it.

    return optax.scale_by_adam()


def _draw(key: Array, options: int) -> tuple[Weights, Any]:
    """Fresh weights, and a fresh optimiser for them."""
    normal = jax.random.normal(key, (options + 1, _HIDDEN), jnp.float32)
    weights = {
        "hidden": normal[:-1] * math.sqrt(2 / options),
        "hidden_bias": jnp.zeros(_HIDDEN, jnp.float32),
        "output": normal[-1] / math.sqrt(_HIDDEN),
        "output_bias": jnp.zeros((), jnp.float32),
    }
    return weights, _adam().init(weights)


def outputs(weights: Weights) -> Array:
    """The network's output for each option. A one-hot input picks a row of the first layer."""
    hidden = jax.nn.relu(weights["hidden"] + weights["hidden_bias"])
    return (hidden * weights["output"]).sum(axis=1) + weights["output_bias"]


def _start(p: Values, block: Block) -> State:
    assert block.key is not None
    key, weight_key = jax.random.split(block.key)
    learner = _draw(weight_key, block.options)
    return {
        "learner": learner,
        "values": p["payoff_scale"] * outputs(learner[0]),
        "counts": jnp.zeros(block.options),
        "payoffs": jnp.zeros((block.longest, block.options), jnp.float32),
        "seen": jnp.zeros((block.longest, block.options), bool),
        "trials": jnp.int32(0),
        "key": jax.random.key_data(key),
    }


def _learn(p: Values, state: State, outcome: Outcome) -> State:
    """Store the trial, reset if that is due, and then make the updates."""
    row, options = state["trials"], len(outcome.seen)
    scaled = (outcome.payoffs / p["payoff_scale"]).astype(jnp.float32)
    state = state | {
        "payoffs": state["payoffs"].at[row].set(scaled),
        "seen": state["seen"].at[row].set(outcome.seen),
        "counts": state["counts"] + outcome.seen,
        "trials": row + 1,
    }
    key = jax.random.fold_in(jax.random.wrap_key_data(state["key"], impl="threefry2x32"), row)
    reset_key, batch_key = jax.random.split(key)
    due = (p["reset_every"] > 0) & (state["trials"] % jnp.maximum(p["reset_every"], 1) < 1)
    learner = jax.tree.map(
        lambda fresh, old: jnp.where(due, fresh, old), _draw(reset_key, options), state["learner"]
    )
    usual = jnp.floor(p["replay_ratio"] * (row + 1)) - jnp.floor(p["replay_ratio"] * row)
    updates = usual + jnp.where(state["trials"] == options, p["prime_updates"], 0)
    learner = jax.lax.fori_loop(
        0,
        updates.astype(jnp.int32),
        lambda number, each: _update(p, state, each, jax.random.fold_in(batch_key, number)),
        learner,
    )
    return state | {"learner": learner, "values": p["payoff_scale"] * outputs(learner[0])}


def _update(p: Values, state: State, learner: tuple[Weights, Any], key: Array) -> Any:
    """One step on the squared error of the payoffs that a batch of trials showed."""
    rows = (jax.random.uniform(key, (_BATCH,), jnp.float32) * state["trials"]).astype(jnp.int32)
    payoffs, seen = state["payoffs"][rows], state["seen"][rows]
    weights, moments = learner
    slopes = jax.grad(lambda w: (seen * (outputs(w) - payoffs) ** 2).sum() / _BATCH)(weights)
    steps, moments = _adam().update(slopes, moments)
    rate = p["learning_rate"].astype(jnp.float32)
    return jax.tree.map(lambda w, step: w - rate * step, weights, steps), moments


def _choose(p: Values, state: State, offered: Array, key: Array) -> Array:
    preferences = p["inverse_temperature"] * state["values"]
    shortlist = untried_first(p, state, offered)
    return jax.random.categorical(
        key, log_epsilon_softmax(preferences, shortlist, offered, p["exploration"])
    )


def _usually(name: str, value: float, least: float, most: float = math.inf) -> Parameter:
    return Parameter(name, value, value, domain=(least, most))


# β and ε are the median and the mean of the people in Shteingart et al. (2013).
NETWORK = Model(
    "network",
    [
        _usually("replay_ratio", 4, 0, _MOST_UPDATES),
        _usually("prime_updates", 0, 0, _MOST_UPDATES),
        _usually("reset_every", 0, 0),
        _usually("learning_rate", 0.02, 0, 1),
        _usually("payoff_scale", 10, 1e-30),
        INVERSE_TEMPERATURE.within(22, 22),
        replace(EXPLORATION, low=0.16, high=0.16),
    ],
    start=_start,
    learn=_learn,
    choose=_choose,
    description="a small Q-network that learns from a replay buffer",
)
