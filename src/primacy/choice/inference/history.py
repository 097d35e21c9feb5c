"""Trials as flat arrays, and a learner taken through what a participant really saw."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.models.model import Model, State, Values
from primacy.choice.models.parameters import reward_scale
from primacy.choice.models.stepping import Stepper, by_option, spans
from primacy.choice.trials import Trials
from primacy.errors import InputError


class Rows(NamedTuple):
    """Arrays with one entry a trial, or one trial's entries. What a design lacks is None."""

    new_block: Any
    choice: Any
    reward: Any
    offered: Any
    forgone: Any  # The payoffs that were shown, and NaN for the others.


@dataclass(frozen=True, eq=False)
class History:
    """Everyone's trials end to end, so that unequal lengths need no padding."""

    rows: Rows
    first_row: np.ndarray
    lengths: np.ndarray
    options: int
    longest: int

    @classmethod
    def of(cls, trials: Trials) -> "History":
        if not isinstance(trials, Trials):
            raise InputError(f"Expected Trials, got {type(trials).__name__}. Use read_trials.")
        frame = trials.frame
        first_row, lengths = spans(frame["participant"])
        new_block = frame["trial"].to_numpy() == 1
        new_block[first_row] = False
        rows = Rows(
            new_block,
            trials.choice_codes.astype(np.int32),
            frame["reward"].fillna(0).to_numpy(),
            by_option(frame, "offered", trials.options, True),
            by_option(frame, "forgone", trials.options, np.nan),
        )
        return cls(rows, first_row, lengths, len(trials.options), int(frame["trial"].max()))

    @property
    def reward_scale(self) -> float:
        shown = [] if self.rows.forgone is None else np.nan_to_num(self.rows.forgone)
        return reward_scale(np.append(self.rows.reward, shown))

    @property
    def most_offered(self) -> int:
        offered = self.rows.offered
        return self.options if offered is None else int(offered.sum(axis=1).max())

    def stepper(self, model: Model) -> Stepper:
        if model.policy is None:
            raise InputError(
                f"{model.name} is a sampling model: it has no likelihood, so it can only be "
                "simulated."
            )
        return Stepper.of(model, self.options, self.longest)

    def sum_by_participant(self, numbers: np.ndarray) -> np.ndarray:
        return np.add.reduceat(numbers + 0, self.first_row)


def follow(stepper: Stepper, p: Values, state: State, row: Rows) -> tuple[State, Array, State]:
    """One recorded trial: the state before the choice, the log policy, and the state after."""
    before = stepper.enter(p, state, row.new_block)
    offered = jnp.ones(stepper.options, bool) if row.offered is None else row.offered
    if row.forgone is None:
        payoffs, shown = row.reward, jnp.zeros(stepper.options, bool)
    else:
        chosen = jnp.arange(stepper.options) == row.choice
        payoffs, shown = jnp.where(chosen, row.reward, row.forgone), ~jnp.isnan(row.forgone)
    after = stepper.observe(p, before, row.choice, payoffs, shown)
    return before, stepper.policy(p, before, offered), after
