"""Each risky option's history in each block: what the measures of outcome primacy read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.measures.offers import (
    DesignError,
    clusters,
    free_choices,
    problem_codes,
    risky_options,
    value_contexts,
)
from primacy.choice.trials import Trials

KEYS = ["participant", "problem", "block", "gamble", "row"]
_CRITICAL_Z = 3.1  # One-sided p < .001.
_PREDICTS = "A first payoff predicts later ones, so the blocks are not all the same problem"


@dataclass(frozen=True, eq=False)
class Histories:
    """A gamble is one option in one problem and context, and a history is a gamble in one block.

    Only outcomes have rows, so the size follows the trials however many options are on offer.

    Attributes:
        draws: One row for each outcome of a risky option that was chosen, history by history.
            Beside the `clusters` columns and the `row` of `trials.frame`, it has the `option`,
            `gamble` and `history`; the outcome's `number` in its history, and its `side` (1 if
            high, -1 if low, and otherwise 0); the `position` of its trial among the history's
            `offers`, which are the rows `offered[start : start + offers]`; and how many `later`
            offers were free choices, of which the option took `later_chosen`.
        free: For each row, whether it counts as a free choice.
    """

    draws: pd.DataFrame
    offered: NDArray[np.int32]
    free: NDArray[np.bool_]
    choices: NDArray[np.intp]

    @classmethod
    def of(cls, trials: Trials, counted: NDArray[np.bool_] | None = None) -> "Histories":
        """Only the `counted` rows count as free choices, though all give outcomes."""
        free = free_choices(trials) & (True if counted is None else counted)
        rows = clusters(trials).assign(row=np.arange(len(trials)), context=value_contexts(trials))
        setting = rows["problem"] * (rows["context"].max() + 1) + rows["context"]
        episode = pd.factorize(rows["block"] * (setting.max() + 1) + setting)[0]
        in_order = np.argsort(episode, kind="stable").astype(np.int32)
        parts, offered = [], [in_order]
        for label in risky_options(trials):
            own, start = in_order, 0
            if f"offered_{label}" in trials.frame:
                own = in_order[trials.frame[f"offered_{label}"].to_numpy()[in_order]]
                start = sum(map(len, offered))
                offered.append(own)
            parts.append(_draws(trials, trials.options.index(label), own, start, episode, free))
        draws = pd.concat(parts, ignore_index=True)
        if draws.empty:
            raise DesignError("Nobody chose a risky option and saw its payoff.")
        draws = draws.join(rows.drop(columns="row"), on="row")
        draws["gamble"] = setting.to_numpy()[draws["row"]] * len(trials.options) + draws["option"]
        draws["history"] = (draws["number"] == 1).cumsum() - 1
        draws["side"] = _sides(trials, draws)
        found = cls(draws, np.concatenate(offered), free, trials.choice_codes)
        _refuse_telling_outcomes(trials, found)
        return found

    def rates_after(self, number: int = 1) -> pd.DataFrame:
        """For each history: whether its `number`-th outcome was `high`, and the `rate` after it."""
        draws = self._numbered(number)
        draws = draws[draws["later"] > 0]
        rate = draws["later_chosen"] / draws["later"]
        return draws[KEYS].assign(high=draws["side"] > 0, rate=rate)

    def first_outcomes(self) -> pd.DataFrame:
        """The draws that opened a history with a high or a low outcome."""
        return self._numbered(1)

    def choices_at(self, first: pd.DataFrame, position: int) -> pd.DataFrame:
        """As `rates_after`, for the one offer at `position`, among the `first_outcomes` before."""
        first = first[(first["position"] < position) & (position <= first["offers"])]
        row = self.offered[first["start"] + position - 1]
        chosen = self.choices[row] == first["option"]
        return first[KEYS].assign(high=first["side"] > 0, rate=chosen.astype(float))[self.free[row]]

    def first_predicts_later(self) -> bool:
        draws = self.draws
        first = draws.loc[draws["number"] == 1, "side"].to_numpy()[draws["history"]]
        return _predicts(first * (draws["number"] > 1), draws)

    def last_predicts_next(self) -> bool:
        last = self.draws["side"].shift().where(self.draws["number"] > 1, 0)
        return _predicts(last, self.draws)

    def _numbered(self, number: int) -> pd.DataFrame:
        return self.draws[(self.draws["number"] == number) & (self.draws["side"] != 0)]


def refuse_pooled_levels(trials: Trials, levels: pd.Series) -> None:
    """Test all levels together: in one alone, there may be too few blocks for pooling to show."""
    if "problem" not in trials.frame:
        frame = trials.frame.assign(problem=levels.fillna("").array)
        apart = replace(trials, frame=frame.drop(columns="p_high", errors="ignore"))
        Histories.of(apart)


def _draws(
    trials: Trials, option: int, own: np.ndarray, start: int, episode: np.ndarray, free: np.ndarray
) -> pd.DataFrame:
    """One option's outcomes. `own` has the rows that offered it, episode by episode."""
    episode, chosen = episode[own], trials.choice_codes[own] == option
    drawn = np.flatnonzero(chosen & trials.frame["reward"].notna().to_numpy()[own])
    first, end = (episode.searchsorted(episode[drawn], side) for side in ("left", "right"))
    later, taken = np.cumsum(free[own]), np.cumsum(free[own] & chosen)
    columns = {
        "row": own[drawn],
        "option": option,
        "number": np.arange(len(drawn)) - drawn.searchsorted(first) + 1,
        "position": drawn - first + 1,
        "start": start + first,
        "offers": end - first,
        "later": later[end - 1] - later[drawn],
        "later_chosen": taken[end - 1] - taken[drawn],
    }
    return pd.DataFrame(columns)


def _sides(trials: Trials, draws: pd.DataFrame) -> NDArray[np.int8]:
    """An outcome is high if it beats its gamble's mean: of two payoffs, that is the larger."""
    rows = draws["row"].to_numpy()
    payoff = pd.Series(trials.frame["reward"].to_numpy()[rows])
    by_gamble = payoff.groupby(draws["gamble"])
    spread = by_gamble.transform("max") - by_gamble.transform("min")
    side = np.sign(((payoff - by_gamble.transform("mean")) / spread.where(spread > 0)).round(9))
    if "p_high" in trials.frame:
        # Where only one payoff ever came up, it is taken to be the likelier one.
        likelier = np.sign(trials.frame["p_high"].to_numpy(dtype=float)[rows] - 0.5)
        side = side.mask(spread == 0, likelier)
    return side.fillna(0).to_numpy(dtype=np.int8)


def _predicts(earlier: Any, draws: pd.DataFrame) -> bool:
    """A test that holds however the earlier outcomes decided which later ones were drawn."""
    sides = draws[["side"]].assign(earlier=earlier)[earlier != 0].astype(float)
    by_gamble = sides.groupby(draws["gamble"])
    centred = sides - by_gamble.transform("mean")
    variance = (centred["earlier"] ** 2 * by_gamble["side"].transform("var")).sum()
    return bool((centred["earlier"] * centred["side"]).sum() > _CRITICAL_Z * variance**0.5 > 0)


def _refuse_telling_outcomes(trials: Trials, histories: Histories) -> None:
    """The contrast means something only if a first outcome says nothing of the later ones."""
    frame = trials.frame
    settings = [problem_codes(trials), trials.context_codes]
    if "p_high" in frame and frame["p_high"].groupby(settings).nunique().max() > 1:
        raise _pooled("The column p_high differs within what counts as one problem")
    if "problem" not in frame and histories.first_predicts_later():
        raise _pooled(_PREDICTS)
    if histories.first_predicts_later() or histories.last_predicts_next():
        raise DesignError(
            "Within a problem, an option's payoffs predict its later ones, as when they drift or "
            "reverse. A_H − A_L would mistake a better option for a first impression. If blocks "
            "differ in their payoffs, name all the columns that identify them with --problem."
        )


def _pooled(evidence: str) -> DesignError:
    return DesignError(
        f"{evidence}. Pooling them would mistake a better option for a first impression. "
        "Name all the columns that identify a problem with --problem."
    )
