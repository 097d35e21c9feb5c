"""What a table of trials shows of its task's structure, as far as a model needs it."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from primacy.choice.models.stepping import Layout, by_option
from primacy.choice.trials import Trials


def layout_of(trials: Trials) -> Layout:
    """The sizes and labels of the design that gave `trials`."""
    return Layout(
        trials.options,
        int(trials.frame["trial"].max()),
        trials.contexts,
        len(trials.states),
        len(trials.second_options),
        _is_recombined(trials),
    )


def common_states(trials: Trials) -> np.ndarray:
    """By row and option, the state to which that option usually led this participant.

    Where there are as many states as options, each option gets a different one.
    """
    person, known = pd.factorize(trials.frame["participant"])[0], trials.state_codes >= 0
    counts = np.zeros((len(trials.participants), len(trials.options), len(trials.states)))
    np.add.at(counts, (person[known], trials.choice_codes[known], trials.state_codes[known]), 1)
    if len(trials.options) == len(trials.states):
        common = np.array([linear_sum_assignment(each, maximize=True)[1] for each in counts])
    else:
        common = counts.argmax(axis=2)
    return common[person].astype(np.int32)


def _is_recombined(trials: Trials) -> bool:
    """Whether each option is taught in one context alone, and some are offered in others too."""
    offered = by_option(trials.frame, "offered", trials.options, True)
    if offered is None or not trials.contexts:
        return False
    taught = offered & trials.frame["reward"].notna().to_numpy()[:, None]

    def most_contexts(flags: np.ndarray) -> int:
        by_context = pd.DataFrame(flags).groupby([trials.block_codes, trials.context_codes]).any()
        return int(by_context.groupby(level=0).sum().to_numpy().max())

    return most_contexts(taught) == 1 and most_contexts(offered) > 1
