"""Iowa gambling.

Here x is the net payoff divided by `payoff_unit`, which is the largest gain. The decks whose gains
rise to 170 in steps of 5 get 100, and likewise at other powers of ten. If you rescaled those decks
by another factor, fix `payoff_unit` yourself.

- `pvl-delta` (`igt_pvl_delta`; Ahn et al. 2008): E_c ⇐η x^α for a gain, or -λ |x|^α for a loss,
  with `utility_exponent` α and `loss_aversion` λ. Choice is softmax((3^k - 1) E), where k is
  `consistency`.
- `vpp` (`igt_vpp`; Worthy et al. 2013) adds a perseverance P for each deck. Every P decays, and P_c
  takes a step that depends on the sign of x. Choice uses w E + (1 - w) P, where w is
  `value_weight`.
- `orl` (`igt_orl`; Haines et al. 2018): E_c learns x and F_c its sign, at the rate for that sign.
  The other decks' F share the opposite sign, at the other rate. P_c is set to 1, and every P is
  divided by 3^K, where K is `perseverance_fading`. Choice is softmax(E + β_F F + β_P P), with
  `frequency_weight` β_F and `perseverance_weight` β_P. K and β_P trade off, since the last choice's
  bonus is β_P / 3^K.

One person's 100 trials say little about so many parameters, and estimates often lie on a bound.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import with_payoffs
from primacy.choice.models.probabilities import log_softmax, total


def payoff_unit(payoffs: np.ndarray) -> float:
    """The largest gain, which is the published 100 for the original decks.

    The decks whose gains rise pay up to 170, in steps of 5, and are published with 100 too. They
    are recognised at any power of ten, so that the unit does not depend on the cards drawn.

    >>> [payoff_unit(np.array(each)) for each in ([3, -30], [45, 130, -200], [0.45, 1.3, -2])]
    [3.0, 100.0, 1.0]
    """
    largest = float(payoffs.max(initial=0) or -payoffs.min(initial=0) or 1)
    power = 10.0 ** round(math.log10(largest))
    steps = 20 * payoffs / power
    rising = 0.5 <= largest / power < 1.75 and np.allclose(steps, steps.round())
    return power if rising else largest


def _utility(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    """Ahn et al. (2008): x^α for a gain, and -λ |x|^α for a loss."""
    x = outcome.payoffs / p["payoff_unit"]
    size = jnp.where(x == 0, 1, jnp.abs(x))  # The gradient of 0^α is not a number.
    weight = jnp.where(x < 0, -p["loss_aversion"], jnp.sign(x))
    return {}, with_payoffs(outcome, weight * jnp.exp(p["utility_exponent"] * jnp.log(size)))


def _consistent(p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array) -> Array:
    return log_softmax((3 ** p["consistency"] - 1) * values + bonus, shortlist)


def _persevere(p: Values, state: State, outcome: Outcome) -> State:
    """Worthy et al. (2013): all strengths decay, and the chosen one steps by the sign."""
    step = jnp.where(outcome.reward >= 0, p["gain_perseverance"], p["loss_perseverance"])
    return {"perseverance": p["perseverance_decay"] * state["perseverance"] + step * outcome.chosen}


def _mix_in_perseverance(p: Values, state: State, values: Array) -> Array:
    return p["value_weight"] * values + (1 - p["value_weight"]) * state["perseverance"]


def _rate_by_sign(p: Values, gained: Array) -> Array:
    return jnp.where(gained, p["reward_learning_rate"], p["punishment_learning_rate"])


def _count_wins(p: Values, state: State, outcome: Outcome) -> State:
    """Haines et al. (2018): the other decks share the opposite sign, at the opposite rate."""
    sign, gained = jnp.sign(outcome.reward), outcome.reward >= 0
    others = outcome.trial.offered & ~outcome.chosen
    target = jnp.where(outcome.chosen, sign, -sign / jnp.maximum(total(others), 1))
    rates = outcome.chosen * _rate_by_sign(p, gained) + others * _rate_by_sign(p, ~gained)
    return {"frequency": state["frequency"] + rates * (target - state["frequency"])}


def _fade_choices(p: Values, state: State, outcome: Outcome) -> State:
    strengths = jnp.where(outcome.chosen, 1, state["perseverance"])
    return {"perseverance": strengths / 3 ** p["perseverance_fading"]}


_UNIT = Parameter("payoff_unit", 100, 100, domain=(1e-300, math.inf), from_payoffs=payoff_unit)
_RATES = rate("reward_learning_rate"), rate("punishment_learning_rate")
_PROSPECT = Part(
    "prospect utility",
    [
        Parameter("utility_exponent", 0, 2, domain=(0, math.inf)),
        Parameter("loss_aversion", 0, 10, scale="logit", domain=(0, math.inf)),
        _UNIT,
    ],
    slot="utility",
    unitless=True,
    recode=_utility,
)
_CONSISTENT = Part(
    "softmax choice at an inverse temperature of 3^c - 1",
    [Parameter("consistency", 0, 5, domain=(0, 100))],
    slot="rule",
    rule=_consistent,
)
_PERSEVERING = Part(
    "perseverance that follows gains and losses",
    [
        rate("perseverance_decay"),
        Parameter("gain_perseverance", -10, 10),
        Parameter("loss_perseverance", -10, 10),
        rate("value_weight"),
    ],
    slot="perseverance",
    start=lambda p, state, block: {"perseverance": jnp.zeros(block.options)},
    appraise=_mix_in_perseverance,
    learn=_persevere,
)
_IN_UNITS = Part(
    "payoffs in units of the larger gains",
    [_UNIT],
    slot="utility",
    unitless=True,
    recode=lambda p, state, outcome: (
        {},
        with_payoffs(outcome, outcome.payoffs / p["payoff_unit"]),
    ),
)
_BY_SIGN = Part(
    "separate learning rates for gains and losses",
    _RATES,
    slot="update",
    rate=lambda p, state, outcome: _rate_by_sign(p, outcome.reward >= 0),
)
_FREQUENCY = Part(
    "a weight for how often each option wins",
    [*_RATES, Parameter("frequency_weight", -20, 20)],
    start=lambda p, state, block: {"frequency": jnp.zeros(block.options)},
    bonus=lambda p, state: p["frequency_weight"] * state["frequency"],
    learn=_count_wins,
)
_FADING = Part(
    "fading perseverance",
    [
        Parameter("perseverance_fading", 0, 5, domain=(0, 100)),
        Parameter("perseverance_weight", -20, 20),
    ],
    slot="perseverance",
    start=lambda p, state, block: {"perseverance": jnp.zeros(block.options)},
    bonus=lambda p, state: p["perseverance_weight"] * state["perseverance"],
    note_choice=_fade_choices,
)
_PLAIN_SOFTMAX = Part(
    "softmax choice at an inverse temperature of 1",
    slot="rule",
    rule=lambda p, values, bonus, shortlist, offered: log_softmax(values + bonus, shortlist),
)

IOWA_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "pvl-delta": (_PROSPECT, _CONSISTENT),
    "vpp": ("pvl-delta", _PERSEVERING),
    "orl": (_IN_UNITS, _BY_SIGN, _FREQUENCY, _FADING, _PLAIN_SOFTMAX),
}
