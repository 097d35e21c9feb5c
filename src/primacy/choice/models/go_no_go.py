"""Go/no-go learning.

These models learn to act or to hold back (Guitart-Masip et al. 2012; Cavanagh et al. 2013).

The options must be called go and no-go, or 1 and 0, and each cue should be a context. With S the
logistic function, P(go) = ε + (1 - 2ε) S(Q_go - Q_no-go + b + π V), where Q_c ⇐η ρ r and V ⇐η ρ r.
The published lapse rate ξ is twice `exploration`, ε.

- `go-no-go` (`gng_m1`) has `outcome_sensitivity` ρ, and neither b nor π.
- `go-bias` (`gng_m2`) adds `go_bias` b.
- `pavlovian` (`gng_m3`) adds `pavlovian_bias` π to that.
- `pavlovian-asymmetric` (`gng_m4`) has one ρ for rewards and another for punishments.
- `go-by-valence` (M7 of Zorowitz et al. 2023) reads a column `valence`, which is `win` for the cues
  that can win, and has a sensitivity, a bias and a learning rate for each valence. It has no V, and
  Q learns only whether the cue gave its better outcome: one above `payoff_threshold` for a cue that
  can win, and above minus that for the others. The threshold is half the largest size of a payoff.
"""

import math
import re

import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Block, Outcome, State, Trial, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import EXPLORATION, of_chosen, with_payoffs
from primacy.choice.models.probabilities import log_epsilon_softmax
from primacy.errors import InputError

_NO_GO = {"nogo", "0", "false", "none"}
_WIN = "valence=win"


def _find_go(p: Values, state: State, block: Block) -> State:
    words = [re.sub(r"[ _-](?=go)", "", label.casefold()) for label in block.labels]
    go = [word not in _NO_GO if _NO_GO & {*words} else word == "go" for word in words]
    if len(go) != 2 or sum(go) != 1:
        raise InputError(
            "A go/no-go model needs two options, called go and no-go or 1 and 0, and these are "
            f"{', '.join(block.labels)}. Read them with --task go-no-go, or use another model."
        )
    return {"go": jnp.array(go)}


def _sensitivity(name: str) -> Parameter:
    return Parameter(name, 0.01, 1000, scale="log", unit="1/reward", domain=(0, math.inf))


def _weigh(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    return {}, with_payoffs(outcome, p["outcome_sensitivity"] * outcome.payoffs)


def _weigh_by_sign(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    weight = jnp.where(outcome.payoffs >= 0, p["reward_sensitivity"], p["punishment_sensitivity"])
    return {}, with_payoffs(outcome, weight * outcome.payoffs)


def _value_the_cue(p: Values, state: State, outcome: Outcome) -> State:
    error = of_chosen(outcome, outcome.payoffs) - state["cue_value"]
    return {"cue_value": state["cue_value"] + p["learning_rate"] * error}


def _by_valence(p: Values, state: State, name: str) -> Array:
    return jnp.where(state["win"], p[f"win_{name}"], p[f"lose_{name}"])


def _note_valence(p: Values, state: State, trial: Trial) -> State:
    return {"win": trial.columns[_WIN] > 0}


def _better_or_worse(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    """Zorowitz et al. (2023) learn 1 or 0 from a start of 1/2. This is the same, less 1/2."""
    threshold = jnp.where(state["win"], 1, -1) * p["payoff_threshold"]
    return {}, with_payoffs(outcome, jnp.where(outcome.payoffs > threshold, 0.5, -0.5))


def _half_of_largest(payoffs: np.ndarray) -> float:
    return float(np.abs(payoffs).max(initial=0)) / 2


_LAPSING = Part(
    "softmax choice with lapses",
    [EXPLORATION],
    slot="rule",
    rule=lambda p, values, bonus, shortlist, offered: log_epsilon_softmax(
        values + bonus, shortlist, offered, p["exploration"]
    ),
)
_NO_TEMPERATURE = [("inverse_temperature", "the two do the same job, so neither can be estimated")]
_SENSITIVE = Part(
    "a sensitivity to outcomes",
    [_sensitivity("outcome_sensitivity")],
    slot="utility",
    excludes=_NO_TEMPERATURE,
    unitless=True,
    recode=_weigh,
)
_SENSITIVE_BY_SIGN = Part(
    "separate sensitivities to rewards and punishments",
    [_sensitivity("reward_sensitivity"), _sensitivity("punishment_sensitivity")],
    slot="utility",
    excludes=_NO_TEMPERATURE,
    unitless=True,
    recode=_weigh_by_sign,
)
_GO_BIAS = Part(
    "a bias to go",
    [Parameter("go_bias", -10, 10)],
    slot="bias",
    start=_find_go,
    bonus=lambda p, state: p["go_bias"] * state["go"],
)
_PAVLOVIAN = Part(
    "a Pavlovian bias to go in proportion to the cue's value",
    [rate("learning_rate"), Parameter("pavlovian_bias", -10, 10)],
    start=lambda p, state, block: _find_go(p, state, block) | {"cue_value": 0.0},
    appraise=lambda p, state, values: (
        values + p["pavlovian_bias"] * state["cue_value"] * state["go"]
    ),
    learn=_value_the_cue,
)
_VALENCED = Part(
    "a sensitivity and a bias to go for each valence of the cue",
    [
        Parameter("win_sensitivity", 0.03, 100, scale="log", domain=(0, math.inf)),
        Parameter("lose_sensitivity", 0.03, 100, scale="log", domain=(0, math.inf)),
        Parameter("win_go_bias", -10, 10),
        Parameter("lose_go_bias", -10, 10),
        Parameter("payoff_threshold", 0.5, 0.5, from_payoffs=_half_of_largest),
    ],
    slot="utility",
    excludes=[
        *_NO_TEMPERATURE,
        ("bias", "both favour one of the two options"),
        ("reference", "only the better or worse outcome is learned"),
    ],
    columns=[_WIN],
    unitless=True,
    start=lambda p, state, block: _find_go(p, state, block) | {"win": False},
    observe=_note_valence,
    appraise=lambda p, state, values: _by_valence(p, state, "sensitivity") * values,
    bonus=lambda p, state: _by_valence(p, state, "go_bias") * state["go"],
    recode=_better_or_worse,
)
_VALENCED_RATES = Part(
    "a learning rate for each valence of the cue",
    [rate("win_learning_rate"), rate("lose_learning_rate")],
    slot="update",
    columns=[_WIN],
    rate=lambda p, state, outcome: jnp.where(
        outcome.trial.columns[_WIN] > 0, p["win_learning_rate"], p["lose_learning_rate"]
    ),
)

GO_NO_GO_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "go-no-go": (_SENSITIVE, _LAPSING),
    "go-bias": ("go-no-go", _GO_BIAS),
    "pavlovian": ("go-bias", _PAVLOVIAN),
    "pavlovian-asymmetric": ("pavlovian", _SENSITIVE_BY_SIGN),
    "go-by-valence": (_VALENCED, _VALENCED_RATES, _LAPSING),
}
