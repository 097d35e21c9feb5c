"""When the better option changed in recorded trials, and whether the choices decided that."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from primacy.choice.models.stepping import by_option
from primacy.choice.tasks.misfit import combined, places
from primacy.choice.trials import Trials

LONGEST_WINDOW = 30
_MOST_CHANCES = 10
_FEWEST_REVERSALS = 3  # Fewer could fit some criterion by luck.
_LEVEL = 0.01  # For the test that reversals waited for correct choices.


class Criterion(NamedTuple):
    """A reversal follows once `correct` of the last `window` choices since the last one are."""

    correct: int
    window: int


def better_options(trials: Trials) -> np.ndarray:
    """Each row's better option, by its label or its probability; -1 where neither says."""
    if "better" in trials.frame:
        return pd.Index(trials.options).get_indexer(pd.Index(trials.frame["better"]))
    chance = by_option(trials.frame, "probability", trials.options, np.nan)
    # Drifting chances cross too, but they do not just trade places.
    if chance is None or len(np.unique(chance[np.isfinite(chance)])) > _MOST_CHANCES:
        return np.full(len(trials), -1)
    return np.where(np.ptp(chance, axis=1) > 0, chance.argmax(axis=1), -1)


class Reversals(NamedTuple):
    """The choices that were made, a block and context after another.

    Attributes:
        correct: Whether the better option was chosen.
        after: Whether the better option had changed by the next choice.
        continues: Whether there is a next choice.
        simple: Whether there are two options and one context, and the better is always known.
    """

    choice: np.ndarray
    correct: np.ndarray
    after: np.ndarray
    continues: np.ndarray
    simple: bool

    @classmethod
    def of(cls, trials: Trials) -> "Reversals":
        better, units = better_options(trials), combined(trials.block_codes, trials.context_codes)
        simple = len(trials.options) == 2 and len(trials.contexts) < 2 and (better >= 0).all()
        rows = units.argsort(kind="stable")
        rows = rows[((trials.choice_codes >= 0) & (better >= 0))[rows]]
        choice, better = trials.choice_codes[rows], better[rows]
        continues = np.diff(units[rows], append=-1) == 0
        after = continues & (np.diff(better, append=0) != 0)
        return cls(choice, choice == better, after, continues, bool(simple))

    def criterion(self) -> Criterion | None:
        """The rule that was met before every reversal and at no other time, if there is one."""
        if not self.simple or self.after.sum() < _FEWEST_REVERSALS:
            return None
        made = places(np.roll(self.after | ~self.continues, 1)) + 1
        sums = np.append(0, self.correct.cumsum())
        for window in range(1, LONGEST_WINDOW + 1):
            count = sums[1:] - sums[np.arange(1, len(sums)) - np.minimum(made, window)]
            needed = count[self.after].min()
            if needed and ((count >= needed) == self.after)[self.continues].all():
                return Criterion(int(needed), window)
        return None

    def followed_correct_choices(self) -> bool:
        """McNemar's test of the last choice before each reversal against the first after it.

        Both are made before any sign of the reversal. So if reversals ignore the choices, people
        leave the formerly better option between the two no more often than they come to it.
        """
        last = np.flatnonzero(self.after)
        changed = self.choice[last] != self.choice[last + 1]
        left = int((changed & self.correct[last]).sum())
        return bool(bdtrc(left - 1, int(changed.sum()), 0.5) < _LEVEL)
