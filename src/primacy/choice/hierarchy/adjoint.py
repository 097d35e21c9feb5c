"""Everyone's log-likelihood with its gradient, by one pass forward in time and one back.

Participants lie along the last axis, where the processor's vector instructions reach them. Only
the learners' states are kept from the first pass, and each trial is redone on the way back. That
is faster than either mode of automatic differentiation applied to the whole loop.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from primacy.choice.inference.history import Rows, follow
from primacy.choice.models.lanes import across_lanes
from primacy.choice.models.model import Values
from primacy.choice.models.stepping import Stepper


class Steps(NamedTuple):
    """Arrays of (trials, ..., participants).

    Attributes:
        counted: False for a trial that is held out, or that only pads a short participant.
        conditions: What the trial's parameters depend on.
    """

    rows: Rows
    counted: Any
    conditions: Any


@dataclass(frozen=True)
class Passage:
    """A model's passage through `Steps`.

    Attributes:
        values: One participant's parameters on a trial, from what is `free`, what is `fixed`, and
            the trial's conditions.
    """

    stepper: Stepper
    values: Callable[[Any, Any, Any], Values]

    def forward(self, free: Any, fixed: Any, steps: Steps) -> Array:
        """Each participant's log-likelihood."""

        def add(free: Any, fixed: Any, carried: Any, step: Steps) -> Any:
            after, term = self._trial(free, fixed, carried[0], step)
            return after, carried[1] + term

        begun = self._begun(free, fixed, steps), jnp.zeros(steps.counted.shape[1])
        advance = partial(across_lanes(add), free, fixed)
        return lax.scan(lambda carried, step: (advance(carried, step), None), begun, steps)[0][1]

    def there_and_back(self, free: Any, fixed: Any, steps: Steps) -> tuple[Array, Any]:
        """That, and its gradient with respect to `free`."""
        begun, zeros = self._begun(free, fixed, steps), partial(jax.tree.map, jnp.zeros_like)
        advance = partial(across_lanes(lambda *given: self._trial(*given)[0]), free, fixed)
        states = lax.scan(lambda state, step: (advance(state, step), state), begun, steps)[1]
        (pull, total, gradient), _ = lax.scan(
            lambda carried, past: (across_lanes(self._undo)(free, fixed, carried, *past), None),
            (zeros(_reals(begun)), jnp.zeros(steps.counted.shape[1]), zeros(free)),
            (states, steps),
            reverse=True,
        )
        more = across_lanes(self._undo_begin)(free, fixed, _first(steps), pull)
        return total, jax.tree.map(jnp.add, gradient, more)

    def _begun(self, free: Any, fixed: Any, steps: Steps) -> Any:
        state = across_lanes(self._begin)(free, fixed, _first(steps))
        return jax.tree.map(lambda a: a.astype(a.dtype), state)

    def _begin(self, free: Any, fixed: Any, step: Steps) -> Any:
        return self.stepper.first(self.values(free, fixed, step.conditions))

    def _trial(self, free: Any, fixed: Any, state: Any, step: Steps) -> Any:
        row = step.rows._replace(new_block=False) if step.rows.new_block is None else step.rows
        taken = follow(self.stepper, self.values(free, fixed, step.conditions), state, row)
        return taken.after, jnp.where(step.counted, taken.log_likelihood, 0)

    def _undo(self, free: Any, fixed: Any, carried: Any, state: Any, step: Steps) -> Any:
        def smooth(free: Any, reals: Any) -> Any:
            after, term = self._trial(free, fixed, jax.tree.map(_either, state, reals), step)
            return _reals(after), term

        pull, total, gradient = carried
        (_, term), back = jax.vjp(smooth, free, _reals(state))
        more, pull = back((pull, jnp.ones(())))
        return pull, total + term, jax.tree.map(jnp.add, gradient, more)

    def _undo_begin(self, free: Any, fixed: Any, step: Steps, pull: Any) -> Any:
        return jax.vjp(lambda free: _reals(self._begin(free, fixed, step)), free)[1](pull)[0]


def _first(steps: Steps) -> Steps:
    return jax.tree.map(lambda a: a[0], steps)


def _reals(state: Any) -> Any:
    """Flags and whole numbers have no derivatives."""
    return jax.tree.map(lambda a: a if jnp.issubdtype(a.dtype, jnp.floating) else None, state)


def _either(whole: Any, real: Any) -> Any:
    return whole if real is None else real
