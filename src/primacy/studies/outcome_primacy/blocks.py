"""The tournament as arrays of blocks by trials, so that a run is reduced in about a millisecond.

The public measures take any design and are a hundred times slower, which matters over thousands
of simulated experiments. Tests hold the two to the same numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from primacy.choice.inference.fitted import Fit
from primacy.choice.models.model import Model
from primacy.choice.simulation.playing import Given, replicate
from primacy.choice.tasks.bandit import Bandit

RISKY = 1


@dataclass(frozen=True, eq=False)
class Blocks:
    """One run of an experiment. Results have a row a problem, and NaN where no block counts.

    Attributes:
        problem: Each block's row in the table of problems.
        choices: By block and trial: 0 for safe, 1 for risky and -1 for a miss.
        high: By block and trial, whether a risky choice got the high payoff.
    """

    problem: np.ndarray
    choices: np.ndarray
    high: np.ndarray

    @cached_property
    def risky(self) -> np.ndarray:
        return self.choices == RISKY

    @cached_property
    def answered(self) -> np.ndarray:
        return self.choices >= 0

    def rates(self) -> np.ndarray:
        """Each block's share of risky choices; NaN if all its trials were missed."""
        with np.errstate(invalid="ignore"):
            return self._draws / self.answered.sum(axis=1)

    def by_problem(self, values: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
        """The mean over each problem's blocks of the `values` that exist and are `counted`."""
        counted = counted & ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return (self._members @ np.where(counted, values, 0)) / (self._members @ counted)

    def cells(self, number: int = 1) -> np.ndarray:
        """The rate after the `number`-th risky outcome, if that was low and if it was high."""
        trial, high = self._outcome(number)
        later = self._answers_to_come[np.arange(len(trial)), trial]
        rate = (self._draws - number) / later.clip(1)
        sides = np.column_stack([~high, high])
        return self.by_problem(np.column_stack([rate, rate]), sides & (later > 0)[:, None])

    def cells_by_trial(self) -> np.ndarray:
        """The share of risky choices by problem, first outcome and trial, after that outcome."""
        first, high = self._outcome(1)
        later = self.answered & (np.arange(self.choices.shape[1]) > first[:, None])
        sides = [self.by_problem(self.risky, later & side[:, None]) for side in (~high, high)]
        return np.stack(sides, axis=1)

    def first_switches(self) -> np.ndarray:
        """The share of blocks whose second choice differs from their first."""
        return self.by_problem(self.risky[:, 0] != self.risky[:, 1], self.answered[:, :2].all(1))

    def _outcome(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """When a risky outcome came, and whether it was high. One that never came is put last."""
        index = self._draws.cumsum() - self._draws + number - 1
        trial = np.where(self._draws >= number, self._risky_trials.take(index, mode="clip"), -1)
        trial %= self.choices.shape[1]
        return trial, self.high[np.arange(len(trial)), trial]

    @cached_property
    def _draws(self) -> np.ndarray:
        return self.risky.sum(axis=1)

    @cached_property
    def _risky_trials(self) -> np.ndarray:
        return np.flatnonzero(self.risky)

    @cached_property
    def _answers_to_come(self) -> np.ndarray:
        so_far = self.answered.cumsum(axis=1, dtype=np.int32)
        return so_far[:, -1:] - so_far

    @cached_property
    def _members(self) -> csr_array:
        return csr_array((np.ones(len(self.problem)), (self.problem, np.arange(len(self.problem)))))


def paired(cells: np.ndarray) -> np.ndarray:
    """The cells of those problems that have both."""
    return cells[~np.isnan(cells).any(axis=1)]


def gaps(cells: np.ndarray) -> np.ndarray:
    """A_H - A_L in each problem that has both cells."""
    return paired(cells) @ [-1, 1]


@dataclass(frozen=True, eq=False)
class Experiment:
    """A bandit of equally long blocks, and the table of its problems."""

    bandit: Bandit
    problems: pd.DataFrame

    def blocks(self, choices: np.ndarray, risky_payoffs: np.ndarray) -> Blocks:
        """The blocks of a run, from arrays that have an entry for each row of the design."""
        shape = len(self._problem), -1
        high = risky_payoffs.reshape(shape) == self.problems["high"].to_numpy()[self._problem, None]
        return Blocks(self._problem, choices.reshape(shape), high)

    def runs(
        self, model: str | Model | Fit, simulations: int, parameters: Given = None, seed: int = 0
    ) -> Iterator[Blocks]:
        for play in replicate(model, self.bandit, parameters, simulations=simulations, seed=seed):
            yield self.blocks(play.choices, play.payoffs[:, RISKY])

    def lasting(self, trials: int) -> "Experiment":
        """The same people on the same problems, in blocks of another length with no misses."""
        bandit, rows = self.bandit, self._first_rows.repeat(trials)
        design = bandit.design.iloc[rows].assign(trial=np.arange(len(rows)) % trials + 1)
        by_row = {name: getattr(bandit, name)[rows] for name in ("distribution", "shown")}
        longer = replace(bandit, design=design, missed=np.zeros(len(rows), bool), **by_row)
        return replace(self, bandit=longer)

    @cached_property
    def _first_rows(self) -> np.ndarray:
        return np.flatnonzero(self.bandit.design["trial"] == 1)

    @cached_property
    def _problem(self) -> np.ndarray:
        names = self.bandit.design["problem"].iloc[self._first_rows]
        return pd.Index(self.problems["problem"]).get_indexer(names)
