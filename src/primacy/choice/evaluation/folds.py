"""Dealing each participant's trials to folds that are alike in their conditions."""

import numpy as np
import pandas as pd

from primacy.choice.trials import Trials

_NOT_OF_THE_DESIGN = ["participant", "block", "trial", "choice", "reward"]


def deal(trials: Trials, folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's fold, and for each participant whether whole blocks were dealt.

    They are if each of the participant's conditions has at least two blocks, so that no fold has
    a condition to itself. Otherwise every block is cut into stretches.
    """
    cells = _Cells(trials)
    by_block = cells.peers.mask(cells.empty).groupby(cells.person).min().to_numpy() > 1
    in_turn = cells.rank_within([cells.person, cells.empty]) % folds
    whole = by_block[cells.person]
    return np.where(whole[cells.of_row], in_turn[cells.of_row], cells.stretches(folds)), by_block


def halves(trials: Trials) -> np.ndarray:
    """Each row's half. A condition's blocks go to each in turn, and an odd one out is cut."""
    cells = _Cells(trials)
    rank, peers = cells.rank_within([cells.person, cells.condition]), cells.peers.to_numpy()
    whole = rank < peers - peers % 2
    return np.where(whole[cells.of_row], rank[cells.of_row] % 2, cells.stretches(2))


class _Cells:
    """The parts of blocks that each have one condition: usually, the blocks themselves."""

    def __init__(self, trials: Trials) -> None:
        frame, self.scored = trials.frame, pd.Series(trials.scored)
        condition = (
            _codes(frame["condition"]) if "condition" in frame else np.zeros(len(frame), int)
        )
        self.of_row = _codes(trials.block_codes * (condition.max() + 1) + condition)
        first = np.unique(self.of_row, return_index=True)[1]
        self.person, self.condition = _codes(frame["participant"])[first], condition[first]
        # A cell without a scored choice takes no turn, as though it had a condition of its own.
        self.empty = np.bincount(self.of_row, trials.scored) == 0
        self.condition = np.where(self.empty, condition.max() + 1, self.condition)
        self.peers = _counts(self.person, self.condition)
        # Any other label that blocks share, such as a problem, may be a condition by another name.
        others = frame.columns.drop(_NOT_OF_THE_DESIGN)
        self.labels = [self.condition, *(self._shared(frame[name], first) for name in others)]

    def _shared(self, column: pd.Series, first: np.ndarray) -> np.ndarray:
        """A column's labels, for each participant where it is constant in cells and repeats."""
        codes = _codes(column)
        changes = np.bincount(self.person[self.of_row], codes != codes[first][self.of_row])
        own = _codes(self.person * (codes.max() + 1) + codes[first])
        return np.where((changes[self.person] == 0) & (_counts(own) > 1), own, -1)

    def rank_within(self, groups: list[np.ndarray]) -> np.ndarray:
        """Each cell's place in its group, where cells with the same labels follow each other."""
        by_person = _codes(self.person * (self.condition.max() + 1) + self.condition)
        order = np.lexsort([*self.labels[:0:-1], by_person])
        ranks = pd.Series(order).groupby([each[order] for each in groups]).cumcount()
        return ranks.to_numpy()[np.argsort(order)]

    def stretches(self, folds: int) -> np.ndarray:
        """Each row's stretch of its cell. Stretches have equal numbers of scored choices."""
        by_cell = self.scored.groupby(self.of_row)
        before, total = by_cell.cumsum() - self.scored, by_cell.transform("sum")
        return (before * folds // total.clip(lower=1)).clip(upper=folds - 1).to_numpy()


def _codes(labels: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(labels, use_na_sentinel=False)[0]


def _counts(*keys: np.ndarray) -> pd.Series:
    return pd.Series(keys[0]).groupby(list(keys)).transform("size")
