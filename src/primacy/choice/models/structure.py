"""What a table of trials shows of its task's structure, as far as a model needs it."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from primacy.choice.models.model import Model
from primacy.choice.models.parameters import Parameter
from primacy.choice.models.stepping import Layout, by_option
from primacy.choice.trials import Trials
from primacy.errors import InputError

COMMON_PROBABILITY = Parameter("common_probability", 0.7, 0.7, domain=(0, 1))
_HARMLESS_GAP, _CLEAR_Z = 0.05, 4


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


def check_transitions(trials: Trials, model: Model) -> None:
    """Refuse to plan with the usual chance of a common transition where the trials deny it."""
    known = np.flatnonzero(trials.state_codes >= 0)
    # Setting a parameter makes a new one, so a user's own 0.7 passes.
    if not known.size or not any(each is COMMON_PROBABILITY for each in model.parameters):
        return
    common = common_states(trials)[known, trials.choice_codes[known]]
    share, usual = np.mean(common == trials.state_codes[known]), COMMON_PROBABILITY.low
    error = np.sqrt(usual * (1 - usual) / known.size)
    if abs(share - usual) > max(_HARMLESS_GAP, _CLEAR_Z * error):
        raise InputError(
            f"{model.name} assumes that {usual:.0%} of transitions are common, and in these trials "
            f"{share:.0%} are. Give your task's own chance, as in --fix "
            f"common_probability={share:.1f} or {model.name}+common_probability={share:.1f}."
        )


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
