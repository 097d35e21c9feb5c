"""The tournament's baselines (Erev et al. 2010).

They start from the mean payoff of random play, which only a simulation knows, so they cannot be
fitted. To play one, give its parameters. The published values are in brackets.

- `basic-rl` chooses by the softmax of sensitivity × value (`learning_rate` 0.15, `sensitivity` 1).
- `normalized-rl` divides the values by the running mean change between successive payoffs (0.15 and
  1.1).
- `normalized-rl-inertia` repeats the last choice with the chance `inertia`, and is otherwise
  `normalized-rl` (0.14 and 1.05, with `inertia` 0.32). It is approximate: the original has a fourth
  parameter, of unknown role.
"""

import math

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Block, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.probabilities import log_softmax, total
from primacy.errors import InputError


def track_variability(state: State, reward: Array) -> State:
    """D ← (t D + |r_t - r_(t-1)|) / (t + 1) after trial t, which the state counts as "trial"."""
    trial, change = state["trial"], jnp.abs(reward - state["last_reward"])
    return {
        "variability": (trial * state["variability"] + change) / (trial + 1),
        "last_reward": reward,
        "trial": trial + 1,
    }


def _mean_payoff(block: Block) -> Array:
    if block.mean_payoff is None:
        raise InputError(
            "Basic and normalized RL start from the mean payoff of random play, which only a "
            "simulation knows. Simulate them, or fit q-learning, which starts from 0."
        )
    return block.mean_payoff


def _expect_random_play(p: Values, state: State, block: Block) -> State:
    return {"values": jnp.full(block.options, _mean_payoff(block))}


def _no_changes_yet(p: Values, state: State, block: Block) -> State:
    return {"variability": p["sensitivity"], "last_reward": _mean_payoff(block), "trial": 1.0}


def _repeat_or_decide(p: Values, state: State, offered: Array, decided: Array) -> Array:
    repeat = p["inertia"] * (state["last_choice"] & offered)
    return jnp.log(repeat + (1 - total(repeat)) * jnp.exp(decided))


_EXPECTANT = Part(
    "initial values at the mean payoff of random play", slot="start", start=_expect_random_play
)
_SENSITIVE = Part(
    "softmax choice",
    [Parameter("sensitivity", 0.01, 100, scale="log", domain=(1e-6, math.inf))],
    slot="rule",
    rule=lambda p, values, bonus, shortlist, offered: log_softmax(
        p["sensitivity"] * values + bonus, shortlist
    ),
)
_NORMALIZED = Part(
    "values divided by the mean change from one payoff to the next",
    _SENSITIVE.parameters,
    start=_no_changes_yet,
    scale=lambda p, state: state["variability"],
    learn=lambda p, state, outcome: track_variability(state, outcome.reward),
)
_INERT = Part(
    "a fixed chance of repeating the last choice",
    [rate("inertia")],
    start=lambda p, state, block: {"last_choice": jnp.zeros(block.options, bool)},
    adjust=_repeat_or_decide,
    note_choice=lambda p, state, outcome: {"last_choice": outcome.chosen},
)

TOURNAMENT_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "basic-rl": (_EXPECTANT, _SENSITIVE),
    "normalized-rl": (_EXPECTANT, _SENSITIVE, _NORMALIZED),
    "normalized-rl-inertia": (_EXPECTANT, _SENSITIVE, _NORMALIZED, _INERT),
}
