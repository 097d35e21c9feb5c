"""A learner in which the first outcome's extra weight is one number, and 0 means nothing special.

After n outcomes of an option, its value is built in three steps.

1. M is their weighted mean. Each weighs 1 - η times as much as the next. The latest also counts
   `latest_weight` times, so that a sharp recency with a long tail is not taken for primacy.
2. M moves towards the first outcome by the share `extra_weight` × (1 - η)^n. This changes nothing
   until there are two outcomes, and then only how they are weighed against each other.
3. The free start keeps the share (1 - `start_rate`)^n.

With no extra weight and a `latest_weight` of 1, this is the delta rule if `start_rate` is η, and
a plain mean if `start_rate` is 1 and η is 0. With an extra weight of 1 and a `start_rate` of 1, it
learns exactly as `ric` of Shteingart et al. (2013) does, whatever η.

Choice is a softmax with a small lapse. Beside the values it has a habit, a bonus for untried
options, and a taste for the first option.

`PLACEBO` gives the extra weight to the second outcome instead. If people favour the first alone, it
is at most 0. If they merely remember old outcomes better than the model does, both are above 0.
"""

import math

import jax.numpy as jnp
from jax import Array

from primacy.choice import Block, Model, Outcome, Parameter, Prior
from primacy.choice.models.model import State, Values
from primacy.choice.models.probabilities import log_epsilon_softmax

WEIGHT = "extra_weight"
_LAPSE = 0.005


def _start(p: Values, block: Block) -> State:
    zeros = jnp.zeros(block.options)
    memory = dict.fromkeys(["sums", "weights", "counts", "favoured", "trace"], zeros)
    return memory | {"values": zeros + p["initial_value"], "start_share": zeros + 1}


def _learn(p: Values, state: State, outcome: Outcome) -> State:
    kept, payoffs = 1 - p["learning_rate"], outcome.payoffs
    sums, weights = kept * state["sums"], kept * state["weights"]
    mean = (sums + p["latest_weight"] * payoffs) / (weights + p["latest_weight"])
    counts = state["counts"] + 1
    favoured = jnp.where(counts <= p["favoured_outcome"], payoffs, state["favoured"])
    faded = 1 - p["learning_rate"] * (weights + 1)  # (1 - η)^n, as the weights sum to the rest.
    mean += p[WEIGHT] * faded * (favoured - mean)
    share = (1 - p["start_rate"]) * state["start_share"]
    learned = {
        "values": mean + share * (p["initial_value"] - mean),
        "sums": sums + payoffs,
        "weights": weights + 1,
        "counts": counts,
        "favoured": favoured,
        "start_share": share,
    }
    return state | {name: jnp.where(outcome.seen, x, state[name]) for name, x in learned.items()}


def _follow_choice(p: Values, state: State, outcome: Outcome) -> State:
    return state | {"trace": state["trace"] + p["trace_rate"] * (outcome.chosen - state["trace"])}


def _policy(p: Values, state: State, offered: Array) -> Array:
    preferences = (
        p["inverse_temperature"] * state["values"]
        + p["trace_weight"] * state["trace"]
        + p["novelty"] * (state["counts"] == 0)
        + p["taste"] * (jnp.arange(len(offered)) == 0)
    )
    return log_epsilon_softmax(preferences, offered, offered, jnp.asarray(_LAPSE))


_SIGNED = WEIGHT, "initial_value", "trace_weight", "novelty", "taste"
_POSITIVE = "latest_weight", "inverse_temperature"
_RATES = "learning_rate", "start_rate", "trace_rate"

MODEL = Model(
    "weighted-outcomes",
    [
        *(Parameter(name, -50, 50) for name in _SIGNED),
        *(Parameter(name, 0.001, 1000, scale="log", domain=(0, math.inf)) for name in _POSITIVE),
        *(Parameter(name, 0, 1, domain=(0, 1)) for name in _RATES),
        Parameter("favoured_outcome", 1, 1),
    ],
    start=_start,
    learn=_learn,
    policy=_policy,
    after_trial=_follow_choice,
    description="a weighted mean of outcomes with a free start, a habit and a bonus for novelty",
)
PLACEBO = MODEL.fix(favoured_outcome=2)

# For payoffs from -1 to 1.
PRIORS = {
    WEIGHT: Prior(link="identity", scale=2.0, spread=0.3),
    "initial_value": Prior(link="identity", scale=0.5, spread=0.2),
    "trace_weight": Prior(link="identity", scale=2.0),
    "novelty": Prior(link="identity", scale=2.0),
    "taste": Prior(link="identity", spread=0.5),
    "latest_weight": Prior(link="log", spread=0.3),
    "inverse_temperature": Prior(link="log", centre=1.0, spread=0.5),
    **dict.fromkeys(_RATES, Prior(spread=0.5)),
}
