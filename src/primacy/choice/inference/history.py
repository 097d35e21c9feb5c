"""Trials as flat arrays, and a learner taken through what a participant really saw."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.models.columns import read_columns
from primacy.choice.models.model import Model, State, Trial, Values
from primacy.choice.models.parameters import reward_scale
from primacy.choice.models.stepping import Response, Stepper, by_option, pick, spans
from primacy.choice.models.structure import check_transitions, common_states, layout_of
from primacy.choice.trials import Trials
from primacy.errors import InputError


class Rows(NamedTuple):
    """Arrays with one entry a trial, or one trial's entries. What a design lacks is None."""

    new_block: Any
    new_context: Any
    choice: Any
    reward: Any  # 0 where none was shown.
    offered: Any
    forgone: Any  # The payoffs that were shown, and NaN for the others.
    feedback: Any
    forced: Any
    number: Any
    context: Any
    columns: Any
    common: Any
    reached: Any
    second_choice: Any


class Step(NamedTuple):
    """One recorded trial. Its `log_likelihood` covers both stages, and is 0 if none is scored."""

    before: State
    log_policy: Array
    second_log_policy: Any
    log_likelihood: Array
    after: State
    response: Response
    trial: Trial


@dataclass(frozen=True, eq=False)
class History:
    """Everyone's trials end to end, as one model meets them. Unequal lengths need no padding.

    Contexts with states of their own cannot affect each other. So a participant's rows are sorted
    by context, and one state at a time is enough however many contexts there are.

    Attributes:
        order: For each of `rows`, its position in the frame of the trials.
        choices: How many choices are scored, by position in the frame: 0, 1 or 2.
        payoffs: The reward and any forgone payoffs, by position in the frame; NaN if not shown.
    """

    rows: Rows
    order: np.ndarray
    first_row: np.ndarray
    lengths: np.ndarray
    choices: np.ndarray
    payoffs: np.ndarray
    stepper: Stepper

    @classmethod
    def of(cls, trials: Trials, model: Model) -> "History":
        if not isinstance(trials, Trials):
            raise InputError(f"Expected Trials, got {type(trials).__name__}. Use read_trials.")
        if model.policy is None:
            raise InputError(
                f"{model.name} is a sampling model: it has no likelihood, so it can only be "
                "simulated."
            )
        stepper, rows = Stepper.of(model, layout_of(trials)), _rows(trials, model)
        # A model that does not suit the design says so when it starts.
        jax.eval_shape(stepper.first, dict.fromkeys(model.bounds, 1.0))
        check_transitions(trials, model)
        first_row, lengths = spans(trials.frame["participant"])
        context = trials.context_codes * stepper.separates
        order = np.lexsort((context, np.repeat(first_row, lengths)))
        starts = np.diff([trials.block_codes[order], context[order]], prepend=0) != 0
        starts[:, first_row] = False
        new_block, new_context = starts
        reward = trials.frame["reward"].to_numpy()
        return cls(
            jax.tree.map(lambda a: a[order], rows)._replace(
                new_block=new_block, new_context=new_context if stepper.separates else None
            ),
            order,
            first_row,
            lengths,
            trials.scored.astype(int) + (trials.second_choice_codes >= 0),
            np.column_stack([reward] if rows.forgone is None else [reward, rows.forgone]),
            stepper,
        )

    @property
    def options(self) -> int:
        return self.stepper.options

    @property
    def reward_scale(self) -> float:
        return reward_scale(np.nan_to_num(self.payoffs))

    @property
    def most_offered(self) -> int:
        offered = self.rows.offered
        first = self.options if offered is None else int(offered.sum(axis=1).max())
        return max(first, self.stepper.layout.second_options)

    def by_length(self) -> list[np.ndarray]:
        """Participants in groups of like lengths, where padding stays below the data's size."""
        size_class = np.log2(self.lengths.max() / self.lengths).astype(int)
        return [np.flatnonzero(size_class == each) for each in np.unique(size_class)]

    def sum_by_participant(self, numbers: np.ndarray) -> np.ndarray:
        """`numbers` may be in the order of the frame or of `rows`."""
        return np.add.reduceat(numbers + 0, self.first_row)

    def in_playing_order(self, numbers: np.ndarray) -> np.ndarray:
        """Numbers for each of `rows`, in the order of the frame."""
        return numbers[np.argsort(self.order)]


def follow(stepper: Stepper, p: Values, state: State, row: Rows) -> Step:
    """Take a learner through one recorded trial."""
    trial = Trial(
        row.number,
        jnp.ones(stepper.options, bool) if row.offered is None else row.offered,
        jnp.int32(0) if row.context is None else row.context,
        jnp.bool(False) if row.forced is None else row.forced,
        row.columns,
        row.common,
    )
    before = stepper.enter(p, state, trial, row.new_block, row.new_context)
    log_policy, second_log_policy = stepper.policy(p, before, trial.offered), None
    scored = row.choice if row.forced is None else jnp.where(row.forced, -1, row.choice)
    log_likelihood = pick(log_policy, scored)
    if row.reached is not None:
        second_log_policy = stepper.second_policy(p, before, jnp.maximum(row.reached, 0))
        log_likelihood += pick(second_log_policy, row.second_choice)
    payoffs, shown = row.reward, None
    if row.forgone is not None:
        chosen = jnp.arange(stepper.options) == row.choice
        payoffs, shown = jnp.where(chosen, row.reward, row.forgone), ~jnp.isnan(row.forgone)
    response = Response(row.choice, payoffs, shown, row.feedback, row.reached, row.second_choice)
    after = stepper.update(p, before, response, trial)
    return Step(before, log_policy, second_log_policy, log_likelihood, after, response, trial)


def _rows(trials: Trials, model: Model) -> Rows:
    """In the order of the frame, and without the starts of blocks and contexts."""
    frame, two_stages = trials.frame, bool(trials.states)
    feedback = frame["reward"].notna().to_numpy()
    return Rows(
        new_block=None,
        new_context=None,
        choice=trials.choice_codes.astype(np.int32),
        reward=frame["reward"].fillna(0).to_numpy(),
        offered=by_option(frame, "offered", trials.options, True),
        forgone=by_option(frame, "forgone", trials.options, np.nan),
        feedback=None if feedback[trials.choice_codes >= 0].all() else feedback,
        forced=frame["forced"].to_numpy() if "forced" in frame else None,
        number=frame["trial"].to_numpy(np.int32),
        context=trials.context_codes.astype(np.int32) if trials.contexts else None,
        columns=read_columns(model, frame, trials.covariates),
        common=common_states(trials) if two_stages else None,
        reached=trials.state_codes.astype(np.int32) if two_stages else None,
        second_choice=trials.second_choice_codes.astype(np.int32) if two_stages else None,
    )
