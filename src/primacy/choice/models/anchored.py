"""`anchored-habit`: a model of the tournament's people, and the parts that it adds.

All values start at the block's first payoff. A payoff r then moves its option's value by
η (r - Q), where η is `first_learning_rate` for an option's first outcome and `learning_rate`
afterwards. The first option chosen already has its payoff as its value, so the first rate matters
only for the others. Choice is a softmax, with a lapse of 0.005, over the sum of three log odds:

- Value: `sensitivity` × Q / (the range of the block's payoffs so far + `cushion`).
- Habit: `trace_weight` × H, where H follows the choices at `trace_rate`.
- Curiosity: `curiosity` × (1 / 2(n + 1) - c / t), after t choices, for an option seen n times.
  c is 1 if it was just chosen, and otherwise 0.

Its simpler variant, `anchored-start+recent-mean+range-softmax+habit+curiosity`, weighs an option's
first outcome like any other of its age.

The form, bounds and constants were chosen among about 120 forms on the tournament's estimation set,
and frozen before the competition set was scored, though published results on that set were known.
The variant was singled out on the competition set. Of the seven parameters, `first_learning_rate`
is the least well recovered, and BIC prefers the variant even for most people simulated from the
full model. `primacy reproduce choice-models` scores both on the tournament, and `first-outcomes` on
other tasks, where neither beats Q-learning with habit and a free start overall.
"""

import math
from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Block, Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import EXPLORATION, PARTS, of_chosen
from primacy.choice.models.probabilities import largest, log_epsilon_softmax, total

_LAPSE = 0.005


def _is_first(state: State) -> Array:
    return total(state["counts"]) == 0


def _anchor(p: Values, state: State, outcome: Outcome) -> State:
    names = "values", "anchor"
    payoff = of_chosen(outcome, outcome.payoffs)
    return {name: jnp.where(_is_first(state), payoff, state[name]) for name in names}


def _widen_range(p: Values, state: State, outcome: Outcome) -> State:
    payoff = of_chosen(outcome, outcome.payoffs)
    seen = jnp.where(outcome.seen, outcome.payoffs, payoff)
    highest, lowest = (
        jnp.where(_is_first(state), payoff, state[name]) for name in ("highest", "lowest")
    )
    return {
        "highest": jnp.maximum(highest, largest(seen)),
        "lowest": jnp.minimum(lowest, -largest(-seen)),
    }


def _rule(p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array) -> Array:
    preferences = p["sensitivity"] * values + bonus
    return log_epsilon_softmax(preferences, shortlist, offered, p["exploration"])


def _nothing_chosen(p: Values, state: State, block: Block) -> State:
    return {"just_chosen": jnp.zeros(block.options), "choices": 0.0}


def _note_choice(p: Values, state: State, outcome: Outcome) -> State:
    return {"just_chosen": outcome.chosen.astype(float), "choices": state["choices"] + 1}


def _curiosity(p: Values, state: State) -> Array:
    """After t choices: w (1 / 2(n + 1) - [just chosen] / t), for an option seen n times."""
    weariness = state["just_chosen"] / jnp.maximum(state["choices"], 1)
    return p["curiosity"] * (0.5 / (state["counts"] + 1) - weariness)


ANCHORED_PARTS = {
    "anchored-start": Part(
        "all values starting at the block's first payoff",
        slot="start",
        start=lambda p, state, block: {"anchor": 0.0},
        learn=_anchor,
    ),
    "range-softmax": Part(
        "ε-softmax choice on values divided by the range of the payoffs so far, plus a cushion",
        [
            Parameter("sensitivity", 0.1, 30, scale="log", domain=(0, math.inf)),
            Parameter("cushion", 0.001, 1, scale="log", unit="reward", domain=(1e-300, math.inf)),
            replace(EXPLORATION, low=_LAPSE, high=_LAPSE),
        ],
        slot="rule",
        start=lambda p, state, block: {"highest": 0.0, "lowest": 0.0},
        scale=lambda p, state: state["highest"] - state["lowest"] + p["cushion"],
        rule=_rule,
        learn=_widen_range,
    ),
    "habit": replace(
        PARTS["trace"], parameters=[rate("trace_rate"), Parameter("trace_weight", -4, 8)]
    ),
    "curiosity": Part(
        "a fading urge to switch and to try what has seldom been seen",
        [Parameter("curiosity", -4, 12)],
        start=_nothing_chosen,
        bonus=_curiosity,
        note_choice=_note_choice,
    ),
}

ANCHORED_HABIT = ("anchored-start", "free-first-rate", "range-softmax", "habit", "curiosity")
