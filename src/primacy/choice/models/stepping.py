"""One learner's passage through trials. Fitting and simulation share it, so they cannot differ."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.errors import InputError

MOST_OPTIONS = 100


@contextmanager
def double_precision() -> Iterator[None]:
    """float64 on the CPU, for this thread alone. Long chains of small steps do not suit a GPU."""
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


@dataclass(frozen=True)
class Stepper:
    """A model's functions on a design. Equal steppers share their compiled code."""

    start: Callable[..., State]
    learn: Callable[..., State]
    policy: Any
    choose: Any
    options: int
    longest: int

    @classmethod
    def of(cls, model: Model, options: int, longest: int) -> "Stepper":
        if not 2 <= options <= MOST_OPTIONS:
            raise InputError(
                f"A model needs from 2 to {MOST_OPTIONS} options, and there are {options}. "
                "Check which column holds the choices."
            )
        return cls(model.start, model.learn, model.policy, model.choose, options, longest)

    def first(self, p: Values, mean_payoff: Array | None = None, key: Array | None = None) -> State:
        """The state before a learner's first trial."""
        state = self.start(p, Block(self.options, self.longest, None, mean_payoff, key))
        return jax.tree.map(jnp.asarray, state)

    def enter(
        self,
        p: Values,
        state: State,
        new: Array,
        mean_payoff: Array | None = None,
        key: Array | None = None,
    ) -> State:
        """The state before a trial, which is the first of a later block if `new`."""
        fresh = self.start(p, Block(self.options, self.longest, state, mean_payoff, key))
        return _where(new, fresh, state)

    def observe(
        self, p: Values, state: State, choice: Array, payoffs: Array, shown: Array
    ) -> State:
        """The state after a trial. `choice` is -1 on a miss, which changes nothing."""
        chosen = jnp.arange(self.options) == choice
        seen = chosen | shown
        payoffs = jnp.broadcast_to(payoffs, self.options)
        outcome = Outcome(chosen, pick(payoffs, choice), seen, jnp.where(seen, payoffs, 0))
        return _where(choice >= 0, self.learn(p, state, outcome), state)


def pick(numbers: Array, index: Array) -> Array:
    """`numbers[index]`, or 0 for a negative index, in a form that vectorises well."""
    picked = jnp.zeros_like(numbers[0])
    for position, number in enumerate(numbers):
        picked = jnp.where(index == position, number, picked)
    return picked


def spans(participants: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the number of rows of each participant, in a table in playing order."""
    lengths = np.bincount(pd.factorize(participants)[0])
    return np.cumsum(lengths) - lengths, lengths


def by_option(frame: pd.DataFrame, prefix: str, options: tuple[str, ...], absent: Any) -> Any:
    """The columns `PREFIX_LABEL` as one array of rows by options; None if there are none."""
    names = [f"{prefix}_{label}" for label in options]
    if not frame.columns.isin(names).any():
        return None
    return frame.reindex(columns=names, fill_value=absent).to_numpy(type(absent))


def _where(condition: Array, then: State, otherwise: State) -> State:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), then, otherwise)
