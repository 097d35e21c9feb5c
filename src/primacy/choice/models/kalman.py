"""Drifting payoffs (Daw et al. 2006).

`kalman` (`bandit4arm2_kalman_filter`) keeps a mean Q and a variance v for each option, and chooses
by softmax(βQ). With the gain k = v / (v + 1), Q_c ⇐k r and v_c ← (1 - k) v_c. After every trial,
even a missed one, Q ← λ Q + (1 - λ) θ and v ← λ² v + s², where λ is `decay`, θ is `decay_centre`
and s is `drift_sd`.

Only ratios of variances affect the gain, so standard deviations are multiples of that of a payoff's
noise. hBayesDM fixes the noise at 4, so its values are 4 times these.
"""

import math

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate


def _gain(p: Values, state: State, outcome: Outcome) -> Array:
    return state["variance"] / (state["variance"] + 1)


def _update_variances(p: Values, state: State, outcome: Outcome) -> State:
    """v ← (1 - k) v where a payoff was seen, and then v ← λ² v + s² everywhere."""
    variances = (1 - outcome.seen * _gain(p, state, outcome)) * state["variance"]
    return {"variance": p["decay"] ** 2 * variances + p["drift_sd"] ** 2}


def _revert(p: Values, state: State, outcome: Outcome) -> State:
    return {"values": p["decay"] * state["values"] + (1 - p["decay"]) * p["decay_centre"]}


_GAIN = Part(
    "a Kalman gain as the learning rate",
    [
        Parameter("initial_sd", 0, 10, scale="logit", domain=(0, math.inf)),
        Parameter("drift_sd", 0, 10, scale="logit", domain=(0, math.inf)),
    ],
    slot="update",
    excludes=[("counterfactual", "an imagined payoff tells a Kalman filter nothing")],
    start=lambda p, state, block: {"variance": jnp.full(block.options, p["initial_sd"] ** 2)},
    rate=_gain,
    after_trial=_update_variances,
)
_REVERTING = Part(
    "values that decay towards a centre on every trial",
    [rate("decay"), Parameter("decay_centre", -2, 2, unit="reward")],
    after_trial=_revert,
)

KALMAN: tuple[str | Part, ...] = ("free-start", _GAIN, _REVERTING, "softmax")
