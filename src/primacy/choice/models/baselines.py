"""Models that learn no values.

`chance` gives every offered option the same probability. `win-stay` repeats a choice after a win
and leaves it after a loss, each with a free probability. A win is a reward above the block's mean
so far, with one extra 0 in that mean.
"""

import math

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.choice.models.parameters import Parameter
from primacy.choice.models.probabilities import TIE, log_softmax, total


def _indifferent(p: Values, block: Block) -> State:
    count = block.second_options
    return {"second_policy": jnp.full((1, count), -math.log(count))} if count else {}


CHANCE = Model(
    "chance",
    parameters=(),
    start=_indifferent,
    learn=lambda p, state, outcome: state,
    policy=lambda p, state, offered: log_softmax(jnp.zeros(len(offered)), offered),
    second_policy=lambda p, state, reached: state["second_policy"][0],
    description="an equal chance for every offered option",
)


def _no_history(p: Values, block: Block) -> State:
    sums = dict.fromkeys(("earned", "choices", "largest_payoff"), 0.0)
    return {"last": jnp.zeros(block.options, bool), "won": False} | sums


def _note_win(p: Values, state: State, outcome: Outcome) -> State:
    """A win beats the block's mean reward, with an extra 0 in it: so 1 always wins over 0 or -1."""
    mean = state["earned"] / (state["choices"] + 1)
    largest = jnp.maximum(state["largest_payoff"], jnp.abs(outcome.reward))
    return {
        "last": outcome.chosen,
        "won": outcome.reward > mean + TIE * largest,
        "largest_payoff": largest,
        "earned": state["earned"] + outcome.reward,
        "choices": state["choices"] + 1,
    }


def _stay_or_shift(p: Values, state: State, offered: Array) -> Array:
    stay = jnp.where(state["won"], p["stay_after_win"], 1 - p["shift_after_loss"])
    last, others = state["last"] & offered, total(offered & ~state["last"])
    by_rule = jnp.where(last, stay, (1 - stay) / jnp.maximum(others, 1))
    probabilities = jnp.where((total(last) > 0) & (others > 0), by_rule, 1 / total(offered))
    return jnp.where(offered, jnp.log(jnp.where(offered, probabilities, 1)), -jnp.inf)


WIN_STAY = Model(
    "win-stay",
    [
        Parameter(name, 1e-4, 1 - 1e-4, scale="logit", domain=(0, 1))
        for name in ("stay_after_win", "shift_after_loss")
    ],
    start=_no_history,
    learn=_note_win,
    policy=_stay_or_shift,
    description="win-stay, lose-shift, where a win is a reward above the block's mean so far",
)
