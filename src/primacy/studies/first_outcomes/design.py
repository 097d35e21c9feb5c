"""The design, which was fixed on simulated data before the study saw any person's choices.

**The first outcome.** The main result is the mean `extra_weight` of `model.py`, pooled by random
effects over the data sets other than the tournament. Every person counts, with the `openings` of
their blocks. From a 95% interval, the claim that the first outcome has extra weight

- does not hold, if the interval lies below `SMALLEST_EFFECT`;
- otherwise holds, if it lies above 0;
- and is otherwise undecided.

The fitted people also play each experiment again, with no extra weight and with `PLANTED`. Where
over `MOST_FALSE` of the intervals without it exclude 0, the verdict is undecided. The calibrated
test stands beside the estimate. It asks more, since its first outcome must also overcome recency.

**`anchored-habit`.** It and its simpler variant meet the `RIVALS` on the same data sets, bar the
tournament, on whole blocks and raw payoffs. On a data set a model is better if the paired 95%
interval of the held-out loss favours it over both rivals, and worse if one favours a rival. It
carries over if it is better on most data sets and worse on none.

**Changed after the results were seen.** The people's fits had `control_rounds`, in which two had
not settled, and now have `rounds`. The `PLACEBO` of `model.py` was added, and enters no verdict.
"""

from dataclasses import dataclass

from primacy.studies import verdicts

SMALLEST_EFFECT = 0.25  # A quarter of the paper's reset.
PLANTED = 0.5
MOST_FALSE = 0.2
SEED = 2013

PEOPLE, WITHOUT, WITH = "people", "simulated without", "simulated with"

OURS = {
    "anchored-habit": "anchored-habit",
    "Simpler variant": "anchored-start+recent-mean+range-softmax+habit+curiosity",
}
RIVALS = {
    "Q-learning with a lapse": "fixed-start",
    "With habit and a free start": "arbitrary+habit",
}


@dataclass(frozen=True)
class Effort:
    """
    Attributes:
        controls: Simulated experiments of each kind, for each data set.
        predicted_people: The most people of a data set on whom models are compared.
        rounds, control_rounds: Those of `fit_hierarchy`, for people and for each control.
    """

    controls: int = 10
    predicted_people: int = 60
    rounds: int = 300
    control_rounds: int = 40
    starts: int = 4
    folds: int = 4


EFFORTS = {
    "small": Effort(),
    "paper": Effort(controls=100, predicted_people=1000, control_rounds=300),
}


def verdict(low: float, high: float, false_share: float = 0.0) -> str:
    """
    >>> verdict(0.1, 0.5), verdict(0.1, 0.2), verdict(-0.1, 0.5), verdict(0.1, 0.5, 0.3)
    ('holds', 'does not hold', 'undecided', 'undecided')
    """
    if false_share > MOST_FALSE:
        return verdicts.UNDECIDED
    return verdicts.verdict(low, high, SMALLEST_EFFECT)
