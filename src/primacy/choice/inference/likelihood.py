"""The negative log-likelihood of many participants at many points, with its derivatives."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from primacy.choice.inference.history import History, Rows, follow
from primacy.choice.models.lanes import across_lanes, in_groups
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import Stepper, double_precision


class Surface(NamedTuple):
    """A loss at N points: values (N), gradients (N, D) and a positive curvature (N, D, D)."""

    loss: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A model's negative log-likelihood, over positions in the unit cube of its free parameters.

    Every method takes N participants, by number, and their N positions. Where a loss is not a
    number, it is infinite.

    Attributes:
        model: A model with absolute bounds.
        counted: Which rows count; all by default. The learner lives through the others too.
    """

    model: Model
    history: History
    counted: np.ndarray | None = None

    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        (loss,) = self._evaluate(participants, positions, derivatives=False)
        return np.where(np.isfinite(loss), loss, np.inf)

    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface:
        """The curvature is the summed outer product of each trial's gradient (BHHH)."""
        loss, gradient, curvature = self._evaluate(participants, positions, derivatives=True)
        slopes = np.stack([p.slope_at(positions[:, i]) for i, p in enumerate(self.model.free)], 1)
        smooth = np.isfinite(loss) & np.isfinite(curvature).all(axis=(1, 2))
        return Surface(
            np.where(np.isfinite(loss), loss, np.inf),
            np.where(smooth[:, None], gradient, 0) * slopes,
            np.where(smooth[:, None, None], curvature, 0) * slopes[:, None] * slopes[:, :, None],
        )

    def values_at(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """Every parameter, fixed ones too, at each position."""
        free = {p.name: p.value_at(positions[:, i]) for i, p in enumerate(self.model.free)}
        return {
            name: free[name] if name in free else np.full(len(positions), float(low))
            for name, (low, _) in self.model.bounds.items()
        }

    @cached_property
    def _rows(self) -> tuple[Rows, Any]:
        """Padded to a power of two, so that data of similar sizes share compiled code."""
        size = max(2**12, 1 << (len(self.history.rows.choice) - 1).bit_length())
        order = self.history.order
        scored = np.ones(len(order), bool) if self.counted is None else self.counted[order]
        with double_precision():
            return jax.tree.map(
                lambda a: jax.device_put(np.resize(a, (size, *a.shape[1:]))),
                (self.history.rows, scored),
            )

    def _evaluate(self, participants: np.ndarray, positions: np.ndarray, derivatives: bool) -> Any:
        first_row, lengths = (
            self.history.first_row[participants],
            self.history.lengths[participants],
        )
        free = tuple(parameter.name for parameter in self.model.free) if derivatives else ()
        values, rows = self.values_at(positions), self._rows
        stepper = self.history.stepper

        def evaluate(lanes: np.ndarray) -> list[np.ndarray]:
            p = {name: value[lanes] for name, value in values.items()}
            with double_precision():
                sums = _sum_over_trials(stepper, free, p, *rows, first_row[lanes], lengths[lanes])
                return [np.asarray(each).T for each in sums]

        return in_groups(evaluate, lengths)


@partial(jax.jit, static_argnums=(0, 1))
def _sum_over_trials(
    stepper: Stepper,
    free: tuple[str, ...],
    p: Any,
    rows: Rows,
    scored: Any,
    first: Any,
    length: Any,
) -> Any:
    """Each lane's loss and, with respect to the `free` parameters, its gradient and curvature.

    Derivatives are carried forward with the state, so memory does not grow with the trials, and
    the loop stops with the longest lane.
    """

    def begin(p: Any, _: Any) -> Any:
        state, tangents = _with_tangents(lambda p, _: stepper.first(p), free, p, (), ())
        shapes = [(), (len(free),), (len(free),) * 2] if free else [()]
        return state, tangents, [jnp.zeros(shape) for shape in shapes]

    def advance(p: Any, carried: Any, row: Rows, counts: Any) -> Any:
        def trial(p: Any, state: Any) -> Any:
            step = follow(stepper, p, state, row)
            return step.after, jnp.where(counts, -step.log_likelihood, 0)

        state, tangents, sums = carried
        (state, loss), (tangents, score) = _with_tangents(trial, free, p, state, tangents)
        terms = [loss, score, score[:, None] * score] if free else [loss]
        return state, tangents, [a + b for a, b in zip(sums, terms, strict=True)]

    def step(t: Any, carried: Any) -> Any:
        row, counts = jax.tree.map(lambda a: a.at[first + t].get(mode="clip").T, (rows, scored))
        return across_lanes(advance)(p, carried, row, counts & (t < length))

    return jax.lax.fori_loop(0, length.max(), step, across_lanes(begin)(p, first))[2]


def _with_tangents(function: Any, free: tuple[str, ...], p: Any, state: Any, tangents: Any) -> Any:
    """`function(p, state)`, and its derivatives by each free parameter along a leading axis."""
    if not free:
        result = function(p, state)
        return result, jax.tree.map(lambda _: None, result)
    result, linear = jax.linearize(
        lambda x, state: function(p | x, state), {name: p[name] for name in free}, state
    )

    def along(direction: Any, moved: Any) -> Any:
        # Flags and whole numbers have no tangents to carry.
        filled = jax.tree.map(_tangent_of, state, moved)
        return jax.tree.map(_if_real, linear(direction, filled))

    directions = dict(zip(free, np.eye(len(free)), strict=True))
    return result, jax.vmap(along)(directions, tangents)


def _tangent_of(primal: Any, tangent: Any) -> Any:
    return np.zeros(primal.shape, jax.dtypes.float0) if tangent is None else tangent


def _if_real(tangent: Any) -> Any:
    return None if tangent.dtype == jax.dtypes.float0 else tangent
