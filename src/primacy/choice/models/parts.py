"""Parts.

A part says how values start, how they are updated, or how they become choices.

Parts are joined with `+`, as in `ric+trace`. A later part replaces an earlier one in the same slot.
Unless replaced, a model has `fixed-start`, `constant-rate` and `epsilon-softmax`. A composition
that makes no sense, such as `fictitious+forgetting`, is refused with the reason.

- `fixed-start` is pessimistic where all payoffs are gains.
- `optimistic` runs the softmax over the untried options while there are any. Under `softmax`,
  skipping one is then impossible, so add `epsilon-softmax` to a model that has no exploration.
- `trace` and `perseveration` add to the log odds, after the inverse temperature.
- With `side-bias`, the first option needs a lead of `indifference_point` in value to be chosen half
  the time.

Parts also join the models of particular tasks, so `orl+free-first-rate` asks whether first outcomes
are special in the Iowa task. They act on the options' values, at both stages of a two-step trial,
and not on a cue's value or on ORL's frequencies.
"""

import math

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.probabilities import (
    TIE,
    largest,
    log_epsilon_softmax,
    log_softmax,
    total,
)

INITIAL_VALUE = Parameter("initial_value", -2, 2, unit="reward")
INVERSE_TEMPERATURE = Parameter(
    "inverse_temperature", 0.03, 30_000, scale="log", unit="1/reward", domain=(0, math.inf)
)
EXPLORATION = Parameter("exploration", 1e-4, 0.5, scale="logit", domain=(0, 0.5), per_option=True)


def of_chosen(outcome: Outcome, numbers: Array) -> Array:
    """The one of K numbers that belongs to the chosen option."""
    return total(jnp.where(outcome.chosen, numbers, 0))


def with_payoffs(outcome: Outcome, payoffs: Array) -> Outcome:
    """The same outcome, with other payoffs for the options that were seen."""
    return outcome._replace(payoffs=jnp.where(outcome.seen, payoffs, 0))


def untried_first(p: Values, state: State, shortlist: Array) -> Array:
    """A flag stands for "infinitely attractive", since two infinities have no difference."""
    untried = shortlist & (state["counts"] == 0)
    return jnp.where(total(untried) > 0, untried, shortlist)


def _rate_by_sign(p: Values, state: State, outcome: Outcome) -> Array:
    better = outcome.payoffs > state["values"]
    return jnp.where(better, p["positive_learning_rate"], p["negative_learning_rate"])


def _count_recent(p: Values, state: State, outcome: Outcome) -> State:
    """The summed weights of an option's outcomes, each 1 - η times that of the next."""
    recent = state["recent"]
    return {"recent": jnp.where(outcome.seen, (1 - p["learning_rate"]) * recent + 1, recent)}


def _keep_first(p: Values, state: State, outcome: Outcome) -> State:
    first = outcome.seen & (state["counts"] == 0)
    return {"first_payoffs": jnp.where(first, outcome.payoffs, state["first_payoffs"])}


def _lean_to_first(p: Values, state: State, values: Array) -> Array:
    lean = p["lasting_weight"] * (state["first_payoffs"] - values)
    return values + jnp.where(state["counts"] > 0, lean, 0)


def _forget(p: Values, state: State, outcome: Outcome) -> State:
    initial = state.get("anchor", p.get("initial_value", 0.0))
    drift = p["forgetting_rate"] * (initial - state["values"])
    return {"values": state["values"] + jnp.where(outcome.seen, 0, drift)}


def _follow_choices(p: Values, state: State, outcome: Outcome) -> State:
    return {"trace": state["trace"] + p["trace_rate"] * (outcome.chosen - state["trace"])}


def _softmax(p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array) -> Array:
    return log_softmax(p["inverse_temperature"] * values + bonus, shortlist)


def _epsilon_softmax(
    p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array
) -> Array:
    preferences = p["inverse_temperature"] * values + bonus
    return log_epsilon_softmax(preferences, shortlist, offered, p["exploration"])


def _epsilon_greedy(
    p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array
) -> Array:
    """The best options share what exploration leaves. A bonus is in units of reward here."""
    preferences = jnp.where(shortlist, values + bonus, -jnp.inf)
    best = preferences >= largest(preferences) - TIE * jnp.abs(largest(preferences))
    return log_epsilon_softmax(jnp.zeros_like(values), best, offered, p["exploration"])


PARTS = {
    "fixed-start": Part("initial values of 0", slot="start"),
    "free-start": Part(
        "a free initial value",
        [INITIAL_VALUE],
        slot="start",
        start=lambda p, state, block: {"values": jnp.full(block.options, p["initial_value"])},
    ),
    "optimistic": Part("untried options chosen first", shortlist=untried_first),
    "first-outcome": Part(
        "each option's first outcome taken as its value", slot="first", first_rate=lambda p: 1.0
    ),
    "free-first-rate": Part(
        "a separate learning rate for each option's first outcome",
        [rate("first_learning_rate")],
        slot="first",
        first_rate=lambda p: p["first_learning_rate"],
    ),
    "constant-rate": Part(
        "a constant learning rate",
        [rate("learning_rate")],
        slot="update",
        rate=lambda p, state, outcome: p["learning_rate"],
    ),
    "asymmetric": Part(
        "separate learning rates for positive and negative prediction errors",
        [rate("positive_learning_rate"), rate("negative_learning_rate")],
        slot="update",
        rate=_rate_by_sign,
    ),
    "forgone-rate": Part(
        "separate learning rates for obtained and forgone payoffs",
        [rate("learning_rate"), rate("forgone_learning_rate")],
        slot="update",
        rate=lambda p, state, outcome: jnp.where(
            outcome.chosen, p["learning_rate"], p["forgone_learning_rate"]
        ),
    ),
    "power-law-rate": Part(
        "a learning rate of 1/n^α for an option's n-th outcome",
        [Parameter("rate_exponent", 0, 10, scale="logit", domain=(0, math.inf))],
        slot="update",
        rate=lambda p, state, outcome: jnp.exp(-p["rate_exponent"] * jnp.log(state["counts"] + 1)),
    ),
    "running-mean": Part(
        "the mean of an option's outcomes as its value",
        slot="update",
        rate=lambda p, state, outcome: 1 / (state["counts"] + 1),
    ),
    "recent-mean": Part(
        "a mean of an option's outcomes in which each counts 1 - η times as much as the next",
        [rate("learning_rate")],
        slot="update",
        start=lambda p, state, block: {"recent": jnp.zeros(block.options)},
        learn=_count_recent,
        rate=lambda p, state, outcome: 1 / jnp.where(outcome.seen, state["recent"], 1),
    ),
    "lasting-first": Part(
        "a weight for each option's first outcome that never decays",
        [Parameter("lasting_weight", -1, 1)],
        start=lambda p, state, block: {"first_payoffs": jnp.zeros(block.options)},
        appraise=_lean_to_first,
        learn=_keep_first,
    ),
    "forgetting": Part(
        "unseen options drifting back to the initial value",
        [rate("forgetting_rate")],
        learn=_forget,
    ),
    "softmax": Part("softmax choice", [INVERSE_TEMPERATURE], slot="rule", rule=_softmax),
    "epsilon-greedy": Part("ε-greedy choice", [EXPLORATION], slot="rule", rule=_epsilon_greedy),
    "epsilon-softmax": Part(
        "ε-softmax choice", [INVERSE_TEMPERATURE, EXPLORATION], slot="rule", rule=_epsilon_softmax
    ),
    "trace": Part(
        "a decaying trace of past choices",
        [rate("trace_rate"), Parameter("trace_weight", -20, 20)],
        slot="trace",
        start=lambda p, state, block: {"trace": jnp.zeros(block.options)},
        bonus=lambda p, state: p["trace_weight"] * state["trace"],
        note_choice=_follow_choices,
    ),
    "perseveration": Part(
        "a bonus for repeating the last choice",
        [Parameter("perseveration", -10, 10)],
        slot="trace",
        start=lambda p, state, block: {"last_choice": jnp.zeros(block.options, bool)},
        bonus=lambda p, state: p["perseveration"] * state["last_choice"],
        note_choice=lambda p, state, outcome: {"last_choice": outcome.chosen},
    ),
    "side-bias": Part(
        "a bias against the first option",
        [Parameter("indifference_point", -2, 2, unit="reward")],
        slot="bias",
        appraise=lambda p, state, values: (
            values - p["indifference_point"] * (jnp.arange(len(values)) == 0)
        ),
    ),
}
