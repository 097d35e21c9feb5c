"""The trials, laid out so that everyone's likelihood is a function of their own coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from primacy.choice.hierarchy.adjoint import Passage, Steps
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.priors import Link
from primacy.choice.inference.history import History
from primacy.choice.models.model import Values
from primacy.choice.models.probabilities import total
from primacy.choice.models.stepping import Stepper, pick

# Up to this many cells a person, links are applied once a cell. Beyond it, on every trial.
_MOST_CELLS = 8
# Vector instructions take this many numbers at once, and a remainder is slow.
_WIDTH = 8


class Batch(NamedTuple):
    """Participants of like lengths. Each array has them last, and the last of them may repeat.

    Attributes:
        random: By parameter, the columns of `Terms.random` as (cells, R, participants).
    """

    people: Any
    steps: Steps
    fixed: Mapping[str, Any]
    random: Mapping[str, Any]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Observations:
    """A person's coefficients are those of every free parameter's `Terms.random`, end to end."""

    batches: list[Batch]
    lane_of: Any
    links: dict[str, Link]
    stepper: Stepper = field(metadata={"static": True})
    widths: tuple[tuple[str, int], ...] = field(metadata={"static": True})

    @classmethod
    def of(
        cls,
        history: History,
        design: Design,
        links: Mapping[str, Link],
        fixed: Mapping[str, np.ndarray],
        counted: np.ndarray | None = None,
    ) -> "Observations":
        """`fixed` is by participant, and `counted` by row of the frame."""
        if not history.rows.new_block.any():
            history = replace(history, rows=history.rows._replace(new_block=None))
        counted = np.ones(len(history.order), bool) if counted is None else counted
        batches = [_batch(history, design, fixed, counted, each) for each in history.by_length()]
        widths = tuple((name, terms.random.shape[1]) for name, terms in design.terms.items())
        lane_of = np.unique(np.concatenate([b.people for b in batches]), return_index=True)[1]
        return cls(batches, lane_of, dict(links), history.stepper, widths)

    def split(self, coefficients: Any) -> dict[str, Any]:
        """By parameter, along the first axis."""
        ends = np.cumsum([width for _, width in self.widths])
        return {
            name: coefficients[end - width : end]
            for (name, width), end in zip(self.widths, ends, strict=True)
        }

    def log_likelihood(self, coefficients: Array) -> Array:
        """By participant, from (coefficients, participants)."""
        parts = [
            self._passage(batch).forward(self._free(batch, coefficients), batch.fixed, batch.steps)
            for batch in self.batches
        ]
        return jnp.concatenate(parts)[self.lane_of]

    @jax.jit
    def with_gradient(self, coefficients: Array) -> tuple[Array, Array]:
        """The sum of that, and its gradient."""
        total, gradient = jnp.zeros(()), jnp.zeros_like(coefficients)
        for batch in self.batches:
            free, back = jax.vjp(partial(self._free, batch), coefficients)
            sums, by_free = self._passage(batch).there_and_back(free, batch.fixed, batch.steps)
            total, gradient = total + sums.sum(), gradient + back(by_free)[0]
        return total, gradient

    def _free(self, batch: Batch, coefficients: Array) -> dict[str, Array]:
        """A parameter's values by cell where it has few, and otherwise its coefficients."""
        own = self.split(coefficients[:, batch.people])
        return own | {
            name: self.links[name].value((random * own[name]).sum(axis=1))
            for name, random in batch.random.items()
        }

    def _passage(self, batch: Batch) -> Passage:
        def values(free: Any, fixed: Any, conditions: Any) -> Values:
            cell, columns = conditions
            by_cell = {
                name: pick(free[name], cell) if len(free[name]) > 1 else free[name][0]
                for name in batch.random
            }
            by_trial = {n: self.links[n].value(total(x * free[n])) for n, x in columns.items()}
            return fixed | by_cell | by_trial

        return Passage(self.stepper, values)


def _batch(
    history: History,
    design: Design,
    fixed: Mapping[str, np.ndarray],
    counted: np.ndarray,
    people: np.ndarray,
) -> Batch:
    padded = np.pad(people, (0, -len(people) % _WIDTH), "edge")
    lengths, time = history.lengths[padded], np.arange(history.lengths[people].max())[:, None]
    row = history.first_row[padded] + np.minimum(time, lengths - 1)
    counts = counted[history.order[row]] & (time < lengths) & (np.arange(len(padded)) < len(people))
    cell = design.cell_of_row[history.order[row]]
    first_cell = np.searchsorted(design.participant_of_cell, padded)
    cells = np.bincount(design.participant_of_cell)[padded]
    by_cell, by_trial = {}, {}
    for name, terms in design.terms.items():
        most = cells.max() if terms.random.shape[1] > 1 else 1
        if most > _MOST_CELLS:
            by_trial[name] = terms.random[cell].swapaxes(1, 2)
        else:
            own = first_cell + np.minimum(np.arange(most)[:, None], cells - 1)
            by_cell[name] = terms.random[own].swapaxes(1, 2)
    rows = jax.tree.map(lambda a: np.moveaxis(a[row], 1, -1), history.rows)
    steps = Steps(rows, counts, ((cell - first_cell).astype(np.int32), by_trial))
    return Batch(padded, steps, {name: each[padded] for name, each in fixed.items()}, by_cell)
