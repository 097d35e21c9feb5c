"""Each risky option's history in each block: the one table behind the model-free measures."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.trials import Trials
from primacy.errors import InputError

_TWO_SIDED_Z = 3.3  # p < .001


class DesignError(InputError):
    """The design cannot support a measure. The message says why."""


def risky_options(trials: Trials) -> tuple[str, ...]:
    """`trials.risky`, or else the options whose payoff varies within a problem.

    A few faulty rows do not make a sure option risky: it must vary in at least a quarter as
    many problems as the option that varies in most.
    """
    if trials.risky is not None:
        return (trials.risky,)
    setting = problem_codes(trials) if "problem" in trials.frame else trials.block_codes
    payoffs = trials.frame["reward"].groupby([trials.choice_codes, setting])
    problems = (payoffs.max() > payoffs.min()).groupby(level=0).sum()
    if not problems.any():
        raise DesignError("No option's payoff ever varies, so no first outcome is high or low.")
    return tuple(trials.options[code] for code in problems.index[4 * problems >= problems.max()])


def risky_against_safe(trials: Trials) -> str:
    """The risky option of a design that sets it against one other."""
    if len(trials.options) != 2:
        raise DesignError(f"This needs two options, and the data have {len(trials.options)}.")
    risky, *others = risky_options(trials)
    if others:
        raise DesignError("Both options' payoffs vary. If one is the risky one, use --risky.")
    return risky


def problem_codes(trials: Trials) -> NDArray[np.intp]:
    """Each row's problem, counted from 0 in the order of the labels."""
    if "problem" not in trials.frame:
        return np.zeros(len(trials), dtype=np.intp)
    return pd.factorize(trials.frame["problem"], sort=True)[0]


def clusters(trials: Trials) -> pd.DataFrame:
    """Each row's participant, problem and block as numbers, indexed by position."""
    people = pd.factorize(trials.frame["participant"], sort=True)[0]
    return pd.DataFrame(
        {"participant": people, "problem": problem_codes(trials), "block": trials.block_codes}
    )


def offers(trials: Trials) -> pd.DataFrame:
    """One row for each trial on which a risky option was on offer, history by history.

    Beside the `clusters` columns, and the `row` of `trials.frame`:

    - `gamble`: one option in one problem; `history`: one gamble in one block;
    - `position`: the count of this offer in its history;
    - `free`: a choice was made, and there was an alternative; `chosen`: it was this option;
    - `draws`: how many of the option's outcomes came before this trial;
    - `side`: 1 for a high outcome, -1 for a low one, and otherwise 0.
    """
    labels = risky_options(trials)
    table = pd.concat([_offers_of(trials, label) for label in labels], ignore_index=True)
    table["gamble"] = table["problem"] * len(trials.options) + table["option"]
    history = table["block"] * (table["gamble"].max() + 1) + table["gamble"]
    table = table.assign(history=pd.factorize(history)[0])
    table = table.sort_values("history", kind="stable", ignore_index=True)
    histories = table.groupby("history")
    table["position"] = histories.cumcount() + 1
    table["draws"] = histories["chosen"].cumsum() - table["chosen"]
    table["side"] = _sides(trials, table)
    if "problem" not in trials.frame and first_predicts_later(table):
        raise DesignError(
            "An option's first payoff predicts its later ones, so the blocks are not all the same "
            "problem, and pooling them would mistake a better option for a first impression. "
            "Name the columns that identify a problem with --problem."
        )
    return table


def side_of_outcome(table: pd.DataFrame, number: int) -> NDArray[np.int8]:
    """For each row of `offers`, the side of its history's `number`-th outcome, or 0 before it."""
    history, draws = table["history"].to_numpy(), table["draws"].to_numpy()
    drawn = table["chosen"].to_numpy() & (draws == number - 1)
    sides = np.zeros(history[-1] + 1, dtype=np.int8)
    sides[history[drawn]] = table["side"].to_numpy()[drawn]
    return sides[history] * (draws >= number)


def first_predicts_later(table: pd.DataFrame) -> bool:
    """Whether, within a gamble, the first outcome is correlated with the later ones."""
    first = side_of_outcome(table, 1)
    later = table["chosen"].to_numpy() & (first != 0)
    sides = pd.DataFrame({"first": first[later], "later": table["side"][later]}, dtype=float)
    by_gamble = sides.groupby(table["gamble"][later])
    centred = sides - by_gamble.transform("mean")
    variance = (centred["first"] ** 2 * by_gamble["later"].transform("var")).sum()
    return bool((centred["first"] * centred["later"]).sum() ** 2 > _TWO_SIDED_Z**2 * variance > 0)


def _offers_of(trials: Trials, label: str) -> pd.DataFrame:
    frame, option = trials.frame, trials.options.index(label)
    always = np.ones(len(frame), dtype=bool)
    offered = [np.asarray(frame.get(f"offered_{each}", always)) for each in trials.options]
    table = clusters(trials).assign(
        row=np.arange(len(frame)),
        option=option,
        free=(trials.choice_codes >= 0) & (np.sum(offered, axis=0) > 1),
        chosen=trials.choice_codes == option,
    )
    return table[offered[option]]


def _sides(trials: Trials, table: pd.DataFrame) -> NDArray[np.int8]:
    """An outcome is high if it beats its gamble's mean: of two payoffs, that is the larger."""
    rows = table["row"].to_numpy()
    payoff = pd.Series(trials.frame["reward"].to_numpy()[rows]).where(table["chosen"])
    by_gamble = payoff.groupby(table["gamble"])
    spread = by_gamble.transform("max") - by_gamble.transform("min")
    side = np.sign(((payoff - by_gamble.transform("mean")) / spread.where(spread > 0)).round(9))
    if "p_high" in trials.frame:
        # Where only one payoff ever came up, it is taken to be the likelier one.
        likelier = np.sign(trials.frame["p_high"].to_numpy(dtype=float)[rows] - 0.5)
        side = side.mask(table["chosen"] & (spread == 0), likelier)
    return side.fillna(0).to_numpy(dtype=np.int8)
