"""Reversal learning.

These choose by softmax(βQ). They were written for payoffs of 1 and -1, so r is the payoff less
`neutral_payoff`: 0 if there are gains and losses, and otherwise the middle of their range.

- `fictitious` (`prl_fictitious_woa`; Gläscher et al. 2009): Q_c ⇐η r, and an option whose payoff
  was hidden learns -r. `fictitious+side-bias` is `prl_fictitious`.
- `fictitious-asymmetric` (`prl_fictitious_rp_woa`): the sign of the chosen option's prediction
  error sets η for both options.
- `reward-punishment` (`prl_rp`; den Ouden et al. 2013): Q_c ⇐η r, where the sign of r sets η.
- `ewa` (`prl_ewa`; the same paper): Q_c ← (φ n Q_c + r) / (ρ n + 1), and then n ← ρ n + 1, with
  `payoff_decay` φ and `experience_decay` ρ. As n starts at 0, `first-outcome` is built in.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import PARTS, of_chosen, with_payoffs


def neutral_payoff(payoffs: np.ndarray) -> float:
    """0 if there are gains and losses, or only one payoff. Otherwise the middle of their range."""
    low, high = (float(payoffs.min()), float(payoffs.max())) if payoffs.size else (0.0, 0.0)
    return 0.0 if low < 0 < high or low == high else (low + high) / 2


def _centre(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    return {}, with_payoffs(outcome, outcome.payoffs - p["neutral_payoff"])


def _imagine_opposite(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    """Gläscher et al. (2009): an option whose payoff was hidden learns -r."""
    payoffs = jnp.where(outcome.seen, outcome.payoffs, -of_chosen(outcome, outcome.payoffs))
    return {}, with_payoffs(outcome._replace(seen=outcome.seen | outcome.trial.offered), payoffs)


def _rate_by_chosen_error(p: Values, state: State, outcome: Outcome) -> Array:
    better = of_chosen(outcome, outcome.payoffs - state["values"]) >= 0
    return jnp.where(better, p["positive_learning_rate"], p["negative_learning_rate"])


def _rate_by_outcome(p: Values, state: State, outcome: Outcome) -> Array:
    """den Ouden et al. (2013): the sign of the outcome decides, not that of the error."""
    rewarded = of_chosen(outcome, outcome.payoffs) > 0
    return jnp.where(rewarded, p["reward_learning_rate"], p["punishment_learning_rate"])


def _next_experience(p: Values, state: State) -> Array:
    """ρ n + 1. With the rate and decay below, Q ← (φ n Q + r) / (ρ n + 1)."""
    return p["experience_decay"] * state["experience"] + 1


def _gain_experience(p: Values, state: State, outcome: Outcome) -> State:
    return {"experience": jnp.where(outcome.seen, _next_experience(p, state), state["experience"])}


_CENTRED = Part(
    "payoffs counted from a neutral one",
    [Parameter("neutral_payoff", 0, 0, from_payoffs=neutral_payoff)],
    slot="reference",
    excludes=[("utility", "a utility has a neutral point of its own")],
    recode=_centre,
)
_OPPOSITE = Part(
    "unchosen options learning the opposite of the outcome",
    slot="counterfactual",
    excludes=[("forgetting_rate", "no option then goes without an update")],
    recode=_imagine_opposite,
)
_BY_CHOSEN_ERROR = Part(
    "a learning rate for each sign of the chosen option's prediction error",
    PARTS["asymmetric"].parameters,
    slot="update",
    rate=_rate_by_chosen_error,
)
_BY_OUTCOME = Part(
    "separate learning rates for rewards and punishments",
    [rate("reward_learning_rate"), rate("punishment_learning_rate")],
    slot="update",
    rate=_rate_by_outcome,
)
_EXPERIENCE = Part(
    "experience-weighted attraction",
    [rate("payoff_decay"), rate("experience_decay")],
    slot="update",
    excludes=[("counterfactual", "experience counts only the payoffs that were seen")],
    start=lambda p, state, block: {"experience": jnp.zeros(block.options)},
    rate=lambda p, state, outcome: 1 / _next_experience(p, state),
    decay=lambda p, state: p["payoff_decay"] * state["experience"] / _next_experience(p, state),
    after_trial=_gain_experience,
)

REVERSAL_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "fictitious": (_CENTRED, _OPPOSITE, "softmax"),
    "fictitious-asymmetric": ("fictitious", _BY_CHOSEN_ERROR),
    "reward-punishment": (_CENTRED, _BY_OUTCOME, "softmax"),
    "ewa": (_CENTRED, _EXPERIENCE, "softmax"),
}
