"""Values relative to their context.

What is known of a context is kept for each option, and changes while that option is on offer.
So it also works where the options are stimuli in fixed pairs, which a test later mixes.

These models choose by softmax(βQ), and α is the `context_learning_rate`. Where forgone payoffs were
shown, `+forgone-rate` gives the published second learning rate.

- `gain-loss` (`pst_gainloss_Q`; Frank et al. 2007) is `asymmetric+softmax`.
- `relative` (Palminteri et al. 2015): V ⇐α the mean payoff of the offered options, with Q for one
  that was hidden. Then Q ⇐η r - V.
- `relative-delayed` subtracts V as it stood before the trial.
- `range-adapted` (Bavard et al. 2021): M ⇐α the largest payoff shown, if that exceeds M. Then Q ⇐η
  r / (`range_offset` + M). The offset is a tenth of the largest size of a payoff.
"""

import math
from functools import partial

import jax.numpy as jnp
import numpy as np

from primacy.choice.models.composition import Part
from primacy.choice.models.model import Outcome, State, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import with_payoffs
from primacy.choice.models.probabilities import largest, total


def _subtract_context(
    p: Values, state: State, outcome: Outcome, *, delayed: bool
) -> tuple[State, Outcome]:
    """Palminteri et al. (2015): V follows the mean payoff, with Q for any that was hidden."""
    offered, before = outcome.trial.offered, state["context_value"]
    known = jnp.where(outcome.seen, outcome.payoffs, state["values"])
    mean = total(offered * known) / total(offered)
    after = before + offered * p["context_learning_rate"] * (mean - before)
    relative = outcome.payoffs - (before if delayed else after)
    return {"context_value": after}, with_payoffs(outcome, relative)


def _divide_by_range(p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
    """Bavard et al. (2021): M rises towards the largest payoff shown, and Q learns r / (1 + M)."""
    excess = largest(outcome.payoffs) - state["range"]
    rises = outcome.trial.offered & (excess > 0)
    ranges = state["range"] + jnp.where(rises, p["context_learning_rate"] * excess, 0)
    return {"range": ranges}, with_payoffs(outcome, outcome.payoffs / (p["range_offset"] + ranges))


def _tenth_of_largest(payoffs: np.ndarray) -> float:
    """The published offset is 1 where the largest payoff is 10."""
    return float(np.abs(payoffs).max(initial=0)) / 10 or 1.0


def _relative(description: str, *, delayed: bool) -> Part:
    return Part(
        description,
        [rate("context_learning_rate")],
        slot="reference",
        start=lambda p, state, block: {"context_value": jnp.zeros(block.options)},
        recode=partial(_subtract_context, delayed=delayed),
    )


_RELATIVE = _relative("payoffs relative to the context's value", delayed=False)
_DELAYED = _relative("payoffs relative to the context's value before the trial", delayed=True)
_RANGE = Part(
    "payoffs divided by the context's range",
    [
        rate("context_learning_rate"),
        Parameter("range_offset", 1, 1, domain=(1e-300, math.inf), from_payoffs=_tenth_of_largest),
    ],
    slot="reference",
    excludes=[("utility", "both take the unit out of the payoffs")],
    unitless=True,
    start=lambda p, state, block: {"range": jnp.zeros(block.options)},
    recode=_divide_by_range,
)

RELATIVE_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "gain-loss": ("asymmetric", "softmax"),
    "relative": (_RELATIVE, "softmax"),
    "relative-delayed": (_DELAYED, "softmax"),
    "range-adapted": (_RANGE, "softmax"),
}
