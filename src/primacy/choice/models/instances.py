"""Instance-based learning (Lejarraga, Dutt and Gonzalez 2012).

An instance is an option with one of its payoffs. The model blends each option's instances by their
noisy recency and frequency, and takes the best. It samples, so it cannot be fitted. The published
values are `decay` 5, `noise` 1.5 and `initial_value` 30. The equations have not been checked
against that paper.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from primacy.choice.models.explorative import best_option
from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.choice.models.parameters import Parameter

# Instances are recalled in batches, so that a gamble with two payoffs needs only one.
_BATCH = 3
_UNSEEN = -1


def _start(p: Values, block: Block) -> State:
    """Each option has one instance, of `initial_value`, seen just before the first trial."""
    ages = jnp.arange(block.longest) + 1.0
    slots = _BATCH * (block.longest // _BATCH + 1)
    return {
        "payoffs": jnp.full((block.options, slots), p["initial_value"]),
        "instances": jnp.ones(block.options, jnp.int32),
        "seen_by_age": jnp.full((block.options, len(ages)), _UNSEEN, jnp.int32).at[:, 0].set(0),
        # A start is worked out on every trial, and so many powers would be most of its cost.
        "strength": block.previous["strength"] if block.previous else ages ** -p["decay"],
    }


def _learn(p: Values, state: State, outcome: Outcome) -> State:
    """A payoff joins its instance or founds one, and every memory gets one trial older."""
    slots = jnp.arange(state["payoffs"].shape[1], dtype=jnp.int32)
    known, payoffs = state["instances"], outcome.payoffs[:, None]
    instance = jnp.where(state["payoffs"] == payoffs, slots, known[:, None]).min(axis=1)
    latest = jnp.where(outcome.seen, instance, _UNSEEN)
    return state | {
        "payoffs": jnp.where(slots == latest[:, None], payoffs, state["payoffs"]),
        "instances": jnp.maximum(known, latest + 1),
        "seen_by_age": jnp.hstack([latest[:, None], state["seen_by_age"][:, :-1]]),
    }


def _choose(p: Values, state: State, offered: Array, key: Array) -> Array:
    """The option whose payoffs blend highest, with weights softmax(activation / (σ √2))."""

    def add_batch(batch: Array, so_far: tuple[Array, ...]) -> tuple[Array, ...]:
        peak, weight, blend, _ = so_far
        noise = jax.random.logistic(jax.random.fold_in(key, batch), (len(offered), _BATCH + 1))
        instances = batch * _BATCH + jnp.arange(_BATCH, dtype=jnp.int32)
        activation = _base_level(state, instances) + p["noise"] * noise[:, 1:]
        log_weights = activation / (p["noise"] * math.sqrt(2))
        new_peak = jnp.maximum(peak, log_weights.max(axis=1))
        earlier, weights = jnp.exp(peak - new_peak), jnp.exp(log_weights - new_peak[:, None])
        blend = earlier * blend + (weights * state["payoffs"][:, instances]).sum(axis=1)
        return new_peak, earlier * weight + weights.sum(axis=1), blend, noise[:, 0]

    zeros, batches = jnp.zeros(len(offered)), -(-state["instances"].max() // _BATCH)
    _, weight, blend, lots = jax.lax.fori_loop(
        0, batches, add_batch, (zeros - jnp.inf, zeros, zeros, zeros)
    )
    return best_option(blend / weight, offered, lots)


def _base_level(state: State, instances: Array) -> Array:
    """ln Σ age^-d over the times that an instance was seen, by option and instance."""
    occurred = state["seen_by_age"][:, None] == instances[:, None]
    return jnp.log(jnp.where(occurred, state["strength"], 0).sum(axis=2))


INSTANCE_BASED = Model(
    "instance-based",
    [
        Parameter("decay", 0, 10, domain=(0, 30)),
        Parameter("noise", 0.01, 10, scale="log", domain=(1e-6, math.inf)),
        Parameter("initial_value", -1, 1, unit="reward"),
    ],
    start=_start,
    learn=_learn,
    choose=_choose,
    description="instance-based learning, which blends payoffs by their recency and frequency",
)
