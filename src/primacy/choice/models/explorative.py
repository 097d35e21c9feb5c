"""The explorative sampler with recency (Erev et al. 2010).

It explores less and less. Otherwise it compares small samples of remembered payoffs, which include
the latest, are pulled towards their mean and are compressed. It samples, so it cannot be fitted.
The published values are `exploration` 0.12, `horizon_exponent` 0.55, `largest_sample` 8,
`regression` 0.3 and `diminishing_sensitivity` 0.1.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.choice.models.normalized import track_variability
from primacy.choice.models.parameters import Parameter, rate

_LARGEST_SAMPLE = 12


def best_option(scores: Array, offered: Array, lots: Array) -> Array:
    """The offered option with the highest score. Among equals, the highest of the `lots` wins."""
    best = offered & (scores == jnp.where(offered, scores, -jnp.inf).max())
    return jnp.where(best, lots, -jnp.inf).argmax()


def _start(p: Values, block: Block) -> State:
    nothing = jnp.zeros(block.options)
    return {
        "history": jnp.zeros((block.options, block.longest)),
        "counts": nothing,
        "sums": nothing,
        "variability": 1.0,
        "last_reward": 0.0,
        "trial": 1.0,
    }


def _learn(p: Values, state: State, outcome: Outcome) -> State:
    """Store the payoffs that were seen. An option without any gets the block's first reward."""
    stored = outcome.seen | (state["counts"] == 0)
    payoffs = jnp.where(outcome.seen, outcome.payoffs, outcome.reward)
    slots = jnp.arange(state["history"].shape[1])
    written = stored[:, None] & (slots == state["counts"][:, None])
    return track_variability(state, outcome.reward) | {
        "history": jnp.where(written, payoffs[:, None], state["history"]),
        "counts": state["counts"] + stored,
        "sums": state["sums"] + stored * payoffs,
    }


def _choose(p: Values, state: State, offered: Array, key: Array) -> Array:
    luck = jax.random.uniform(key, (len(offered), _LARGEST_SAMPLE + 1), jnp.float32)
    lots, (coin, size), draws = luck[:, 0], luck[:2, 1], luck[:, 2:]
    in_sample = jnp.arange(_LARGEST_SAMPLE) <= size * jnp.floor(p["largest_sample"]) // 1
    worth = (_feel(p, state, _recall(state, draws)) * in_sample).sum(axis=1)
    return best_option(jnp.where(coin < _chance_to_explore(p, state), 0, worth), offered, lots)


def _chance_to_explore(p: Values, state: State) -> Array:
    """ε^((t - 1) / (t + T^δ)): 1 on the first of T trials, and then falling towards ε."""
    trial, length = state["trial"], state["history"].shape[1]
    return p["exploration"] ** ((trial - 1) / (trial + length ** p["horizon_exponent"]))


def _recall(state: State, draws: Array) -> Array:
    """Each option's latest payoff, and then one from its history for each uniform draw."""
    counts = state["counts"][:, None].clip(1)
    slots = jnp.hstack([counts - 1, draws * counts]).astype(int)
    return jnp.take_along_axis(state["history"], slots, axis=1, mode="clip")


def _feel(p: Values, state: State, payoffs: Array) -> Array:
    """Pull each payoff towards its option's mean, and compress it by the power (1 + V)^-β."""
    means = (state["sums"] / state["counts"].clip(1))[:, None]
    pulled = (1 - p["regression"]) * payoffs + p["regression"] * means
    power = (1 + state["variability"]) ** -p["diminishing_sensitivity"]
    return jnp.sign(pulled) * jnp.exp(power * jnp.log(jnp.abs(pulled)))


EXPLORATIVE_SAMPLER = Model(
    "explorative-sampler",
    [
        Parameter("diminishing_sensitivity", 0, 1, domain=(0, 10)),
        rate("regression"),
        rate("exploration"),
        Parameter("largest_sample", 1, _LARGEST_SAMPLE, domain=(1, _LARGEST_SAMPLE)),
        Parameter("horizon_exponent", 0, 1, domain=(0, math.inf)),
    ],
    start=_start,
    learn=_learn,
    choose=_choose,
    description="the explorative sampler with recency, which compares small samples from memory",
)
