"""Each risky option's history in each block: the one table behind the model-free measures."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.trials import Trials
from primacy.errors import InputError

LAST_CURVE_TRIAL = 2000
MAX_OFFERS = 30_000_000
_CRITICAL_Z = 3.1  # One-sided p < .001.
_PREDICTS = "A first payoff predicts later ones, so the blocks are not all the same problem"


class DesignError(InputError):
    """The design cannot support a measure. The message says why."""


def risky_options(trials: Trials) -> tuple[str, ...]:
    """`trials.risky`, or else the options whose payoff varies within a block and problem.

    A few faulty rows do not make a sure option risky: it must vary in at least a quarter as
    many blocks as the option that varies in most.
    """
    if trials.risky is not None:
        return (trials.risky,)
    keys = [trials.choice_codes, trials.block_codes, problem_codes(trials)]
    payoffs = trials.frame["reward"].groupby(keys)
    blocks = (payoffs.max() > payoffs.min()).groupby(level=0).sum()
    if not blocks.any():
        raise DesignError("No option's payoff varies within a block. If one is risky, use --risky.")
    return tuple(trials.options[code] for code in blocks.index[4 * blocks >= blocks.max()])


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


def on_offer(trials: Trials) -> NDArray[np.bool_]:
    """Options by rows."""
    always = np.ones(len(trials), dtype=bool)
    return np.array([trials.frame.get(f"offered_{label}", always) for label in trials.options])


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
    table = _rows_on_offer(trials, risky_options(trials))
    table = table.assign(gamble=table["problem"] * len(trials.options) + table["option"])
    history = table["block"] * (table["gamble"].max() + 1) + table["gamble"]
    table = table.assign(history=pd.factorize(history)[0])
    table = table.sort_values("history", kind="stable", ignore_index=True)
    histories = table.groupby("history")
    table["position"] = histories.cumcount() + 1
    table["draws"] = histories["chosen"].cumsum() - table["chosen"]
    table["side"] = _sides(trials, table)
    _refuse_pooled_problems(trials, table)
    return table


def side_of_outcome(table: pd.DataFrame, number: int) -> NDArray[np.int8]:
    """For each row of `offers`, the side of its history's `number`-th outcome, or 0 before it."""
    history, draws = table["history"].to_numpy(), table["draws"].to_numpy()
    drawn = table["chosen"].to_numpy() & (draws == number - 1)
    sides = np.zeros(history[-1] + 1, dtype=np.int8)
    sides[history[drawn]] = table["side"].to_numpy()[drawn]
    return sides[history] * (draws >= number)


def outcomes_depend(table: pd.DataFrame) -> bool:
    """Whether, within a gamble, an outcome tends to repeat the first or the last one."""
    drawn = table[table["chosen"]]
    last = drawn["side"].shift().where(drawn["draws"] > 0, 0).to_numpy()
    return _first_predicts_later(table) or _predicts(last, drawn)


def refuse_pooled_levels(trials: Trials, levels: pd.Series) -> None:
    """Test all levels together: in one alone, there may be too few blocks for pooling to show."""
    if "problem" not in trials.frame:
        frame = trials.frame.assign(problem=levels.fillna("").array)
        apart = replace(trials, frame=frame.drop(columns="p_high", errors="ignore"))
        if _first_predicts_later(offers(apart)):
            raise _pooled(_PREDICTS)


def _first_predicts_later(table: pd.DataFrame) -> bool:
    chosen = table["chosen"].to_numpy()
    return _predicts(side_of_outcome(table, 1)[chosen], table[chosen])


def _predicts(earlier: np.ndarray, drawn: pd.DataFrame) -> bool:
    """A test that holds however the earlier outcomes decided which later ones were drawn."""
    sides = drawn[["side"]].assign(earlier=earlier)[earlier != 0].astype(float)
    by_gamble = sides.groupby(drawn["gamble"])
    centred = sides - by_gamble.transform("mean")
    variance = (centred["earlier"] ** 2 * by_gamble["side"].transform("var")).sum()
    return bool((centred["earlier"] * centred["side"]).sum() > _CRITICAL_Z * variance**0.5 > 0)


def _refuse_pooled_problems(trials: Trials, table: pd.DataFrame) -> None:
    frame = trials.frame
    if "p_high" in frame and frame["p_high"].groupby(problem_codes(trials)).nunique().max() > 1:
        raise _pooled("The column p_high differs within what counts as one problem")
    if "problem" not in frame and _first_predicts_later(table):
        raise _pooled(_PREDICTS)


def _pooled(evidence: str) -> DesignError:
    return DesignError(
        f"{evidence}. Pooling them would mistake a better option for a first impression. "
        "Name all the columns that identify a problem with --problem."
    )


def _rows_on_offer(trials: Trials, labels: tuple[str, ...]) -> pd.DataFrame:
    offered = on_offer(trials)
    free = (trials.choice_codes >= 0) & (offered.sum(axis=0) > 1)
    risky = offered & np.isin(trials.options, labels)[:, None]
    if risky.sum() > MAX_OFFERS:
        raise DesignError(
            f"Risky options were offered over {MAX_OFFERS:,} times, the limit. Name one with "
            "--risky, or keep fewer rows with --where."
        )
    option, row = np.nonzero(risky)
    chosen = trials.choice_codes[row] == option
    return clusters(trials).iloc[row].assign(row=row, option=option, free=free[row], chosen=chosen)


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
