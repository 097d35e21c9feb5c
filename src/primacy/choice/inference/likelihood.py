"""A model's likelihood: by trial as a pure JAX function, and summed for a search."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from primacy.choice.inference.history import History, Rows, follow
from primacy.choice.inference.sums import sum_for_one, sum_over_trials
from primacy.choice.models.lanes import in_groups, on_all_cores
from primacy.choice.models.model import Model
from primacy.choice.models.ranges import Range
from primacy.choice.models.stepping import Stepper, double_precision

SCREEN = 256
"""Multiples of this many points for one participant are the cheapest to evaluate."""


def log_likelihoods(
    history: History, parameters: Mapping[str, ArrayLike], cell_of_row: np.ndarray | None = None
) -> Array:
    """Each trial's log-likelihood under the history's model, in the order of the trials' frame.

    It is pure, and can be compiled and differentiated in either mode. A missed or forced trial
    gives 0. Call it within `double_precision()`.

    Args:
        parameters: Every parameter's value, for everyone or by participant; or else by cell.
        cell_of_row: Each row's cell, where parameters change within a person. All that happens on
            a trial, from the start of its block to the update, takes the values of its cell.
    """
    lengths = history.lengths
    count = len(lengths) if cell_of_row is None else cell_of_row.max() + 1
    values = {name: jnp.broadcast_to(x, count) for name, x in parameters.items()}
    terms, origins = [], []
    for people in history.by_length():
        steps = np.arange(lengths[people].max())[:, None]
        index = history.first_row[people] + np.minimum(steps, lengths[people] - 1)
        rows = jax.tree.map(lambda a, index=index: a[index], history.rows)
        cells = people if cell_of_row is None else cell_of_row[history.order[index]]
        by_step = _scan(history.stepper, {name: x[cells] for name, x in values.items()}, rows)
        terms.append(by_step.ravel())
        origins.append(np.where(steps < lengths[people], history.order[index], lengths.sum()))
    in_frame_order = np.argsort(np.concatenate(origins, axis=None))[: lengths.sum()]
    return jnp.concatenate(terms)[in_frame_order]


@partial(jax.jit, static_argnums=0)
def _scan(stepper: Stepper, values: Any, rows: Rows) -> Array:
    """Each of `values` is by participant, or by step and participant."""

    def participant(p: Any, rows: Rows) -> Array:
        def trial(state: Any, inputs: tuple[Any, Rows]) -> Any:
            step = follow(stepper, p | inputs[0], state, inputs[1])
            return step.after, step.log_likelihood

        changing = {name: x for name, x in p.items() if x.ndim}
        state = stepper.first(p | {name: x[0] for name, x in changing.items()})
        state = jax.tree.map(lambda a: a.astype(a.dtype), state)
        return jax.lax.scan(trial, state, (changing, rows))[1]

    return jax.vmap(participant, (-1, 1), 1, axis_size=rows.choice.shape[1])(values, rows)


class Surface(NamedTuple):
    """A loss at N points: values (N), gradients (N, D) and a positive curvature (N, D, D)."""

    loss: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A model's negative log-likelihood, over positions in the unit cube of its free parameters.

    The methods take N participants, by number, and their N positions. Where a loss is not a
    number, it is infinite.

    Attributes:
        model: The model, showing the widest of anyone's bounds.
        ranges: Every parameter's absolute bounds, by participant.
        counted: Which of the frame's rows count; all by default. The learner lives through the
            others too.
    """

    model: Model
    history: History
    ranges: Mapping[str, Range]
    counted: np.ndarray | None = None

    @classmethod
    def of(cls, model: Model, history: History) -> "Likelihood":
        """Each participant's bounds follow the payoffs and the offers that they alone saw."""
        payoffs = [own[~np.isnan(own)] for own in np.split(history.payoffs, history.first_row[1:])]
        most = np.full(len(payoffs), history.most_offered)
        if history.rows.offered is not None:
            most = np.maximum.reduceat(history.rows.offered.sum(axis=1), history.first_row)
            most = most.clip(max(2, history.stepper.layout.second_options))
        ranges = {each.name: each.ranges(payoffs, most) for each in model.parameters}
        spanning = [each.spanning(ranges[each.name]) for each in model.parameters]
        return cls(replace(model, parameters=spanning), history, ranges)

    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """`positions` may also hold several points for each participant, as (N, points, D)."""
        if positions.ndim == 2:
            (loss,) = self._evaluate(participants, positions, derivatives=False)
        elif positions.shape[1] % SCREEN:
            everyone = participants.repeat(positions.shape[1])
            loss = self.loss(everyone, positions.reshape(len(everyone), -1))
        else:
            loss = self._screen(participants, positions)
        return np.where(np.isfinite(loss), loss, np.inf).reshape(positions.shape[:-1])

    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface:
        """The curvature is the summed outer product of each trial's gradient (BHHH)."""
        loss, gradient, curvature = self._evaluate(participants, positions, derivatives=True)
        slopes = np.stack(
            [
                each.slope_at(x)
                for each, x in zip(self._free(participants), positions.T, strict=True)
            ],
            1,
        )
        smooth = np.isfinite(loss) & np.isfinite(curvature).all(axis=(1, 2))
        return Surface(
            np.where(np.isfinite(loss), loss, np.inf),
            np.where(smooth[:, None], gradient, 0) * slopes,
            np.where(smooth[:, None, None], curvature, 0) * slopes[:, None] * slopes[:, :, None],
        )

    def by_trial(self, positions: np.ndarray) -> np.ndarray:
        """`log_likelihoods`, at a position for every participant."""
        with double_precision():
            return np.asarray(log_likelihoods(self.history, self.values_at(positions)))

    def values_at(
        self, positions: np.ndarray, participants: np.ndarray | slice = slice(None)
    ) -> dict[str, np.ndarray]:
        """Every parameter, fixed ones too, at each position: by default, one a participant."""
        values = {name: each.low[participants] for name, each in self.ranges.items()}
        for each, own, x in zip(
            self.model.free, self._free(participants), positions.T, strict=True
        ):
            values[each.name] = own.value_at(x)
        return values

    def positions_of(self, values: Any, participants: np.ndarray) -> np.ndarray:
        """The inverse of `values_at`, for a table with a column a parameter."""
        columns = [
            own.position_of(np.asarray(values[each.name], float))
            for each, own in zip(self.model.free, self._free(participants), strict=True)
        ]
        return np.reshape(columns, (len(columns), len(participants))).T

    def _free(self, participants: np.ndarray | slice) -> list[Range]:
        return [self.ranges[each.name].of(participants) for each in self.model.free]

    @cached_property
    def _rows(self) -> tuple[Rows, Any]:
        """Padded to a power of two, so that data of similar sizes share compiled code."""
        order = self.history.order
        size = max(2**12, 1 << (len(order) - 1).bit_length())
        scored = np.ones(len(order), bool) if self.counted is None else self.counted[order]
        with double_precision():
            return jax.tree.map(
                lambda a: jax.device_put(np.resize(a, (size, *a.shape[1:]))),
                (self.history.rows, scored),
            )

    def _evaluate(self, participants: np.ndarray, positions: np.ndarray, derivatives: bool) -> Any:
        history, rows = self.history, self._rows
        first_row, lengths = history.first_row[participants], history.lengths[participants]
        free = tuple(parameter.name for parameter in self.model.free) if derivatives else ()
        values = self.values_at(positions, participants)

        def evaluate(lanes: np.ndarray) -> list[np.ndarray]:
            p = {name: value[lanes] for name, value in values.items()}
            span = first_row[lanes], lengths[lanes]
            with double_precision():
                sums = sum_over_trials(history.stepper, free, p, *rows, *span)
                return [np.asarray(each).T for each in sums]

        return in_groups(evaluate, lengths)

    def _screen(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        history, rows = self.history, self._rows
        everyone = participants.repeat(positions.shape[1])
        values = self.values_at(positions.reshape(len(everyone), -1), everyone)

        def evaluate(start: int) -> np.ndarray:
            p = {name: value[start : start + SCREEN] for name, value in values.items()}
            span = history.first_row[everyone[start]], history.lengths[everyone[start]]
            with double_precision():
                return np.asarray(sum_for_one(history.stepper, p, *rows, *span))

        return np.array(on_all_cores(evaluate, range(0, len(everyone), SCREEN)))
