"""One learner's passage through trials. Fitting and simulation share it, so they cannot differ."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Trial, Values
from primacy.errors import InputError

MOST_OPTIONS = 100


@contextmanager
def double_precision() -> Iterator[None]:
    """float64 on the CPU, for this thread alone. Long chains of small steps do not suit a GPU."""
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


@dataclass(frozen=True)
class Layout:
    """The sizes and labels of a design. The fields mean what those of a `Block` do.

    Attributes:
        recombined: Whether contexts only name sets of options, which a test then mixes. What
            was learned must reach that test, so such contexts share one state.
    """

    options: tuple[str, ...]
    longest: int
    contexts: tuple[str, ...] = ()
    states: int = 0
    second_options: int = 0
    recombined: bool = False


class Response(NamedTuple):
    """What happened on a trial. What a design lacks is None, so that it costs nothing.

    Attributes:
        choice: A position among the options, or -1 on a missed trial.
        payoffs: What each option paid, or only the reward.
        shown: K flags for the payoffs that are shown whether chosen or not.
        feedback: Whether any payoff was shown.
        reached: The state that the choice led to, or -1.
        second_choice: A position among that state's options, or -1.
    """

    choice: Any
    payoffs: Any
    shown: Any = None
    feedback: Any = None
    reached: Any = None
    second_choice: Any = None


class Learner(NamedTuple):
    """A learner who meets contexts in any order.

    Attributes:
        state: The state for the context that is being played.
        stored: Every context's state, along a leading axis; None if there is only one.
        met: For each context, whether it has been played at all.
        current: For each context, whether it has been played in this block.
    """

    state: State
    stored: Any = None
    met: Any = None
    current: Any = None


@dataclass(frozen=True)
class Stepper:
    """A model's functions on a design. Equal steppers share their compiled code.

    `first`, `enter` and `update` step one state. `begin`, `present` and `respond` wrap them, and
    keep a state for each context.
    """

    model: Model
    layout: Layout

    @classmethod
    def of(cls, model: Model, layout: Layout) -> "Stepper":
        if not 2 <= len(layout.options) <= MOST_OPTIONS:
            raise InputError(
                f"A model needs from 2 to {MOST_OPTIONS} options, and there are "
                f"{len(layout.options)}. Check which column holds the choices."
            )
        if layout.states and model.second_policy is None:
            raise InputError(
                f"{model.name} makes one choice a trial, and these trials have two stages. Use "
                "hybrid, model-free or model-based, or give your own model a `second_policy`."
            )
        return cls(replace(model, name="", parameters=(), description=""), layout)

    @property
    def options(self) -> int:
        return len(self.layout.options)

    @property
    def policy(self) -> Any:
        return self.model.policy

    @property
    def choose(self) -> Any:
        return self.model.choose

    @property
    def separates(self) -> bool:
        """Whether there are several contexts, each with a state of its own."""
        wanted = self.model.separate_contexts and not self.layout.recombined
        return wanted and len(self.layout.contexts) > 1

    def second_policy(self, p: Values, state: State, reached: Array) -> Array:
        """The log probabilities of the second options in the state numbered `reached`."""
        assert self.model.second_policy is not None
        return self.model.second_policy(p, state, jnp.arange(self.layout.states) == reached)

    def block(self, previous: State | None, mean_payoff: Any = None, key: Any = None) -> Block:
        layout = self.layout
        labels = layout.options, layout.contexts, layout.states, layout.second_options
        return Block(self.options, layout.longest, previous, mean_payoff, key, *labels)

    def first(self, p: Values, mean_payoff: Any = None, key: Any = None) -> State:
        """The state before a learner's first trial."""
        return jax.tree.map(jnp.asarray, self.model.start(p, self.block(None, mean_payoff, key)))

    def enter(
        self,
        p: Values,
        state: State,
        trial: Trial,
        new_block: Any,
        new_context: Any = None,
        mean_payoff: Any = None,
        key: Any = None,
    ) -> State:
        """The state before a choice. A context that is new to the learner has no past."""
        state = where(new_block, self.model.start(p, self.block(state, mean_payoff, key)), state)
        if new_context is not None:
            state = where(new_context, self.first(p, mean_payoff, key), state)
        return self.model.observe(p, state, trial) if self.model.observe else state

    def update(self, p: Values, state: State, response: Response, trial: Any = None) -> State:
        """The state after a trial."""
        outcome, teaches = self.outcome(response, trial)
        state = where(teaches, self.model.learn(p, state, outcome), state)
        return self.model.after_trial(p, state, outcome) if self.model.after_trial else state

    def outcome(self, response: Response, trial: Any) -> tuple[Outcome, Array]:
        """What the learner sees of a response, and whether that includes a reward."""
        chosen, teaches = jnp.arange(self.options) == response.choice, response.choice >= 0
        reached = second_chosen = None
        if self.layout.states:
            reached = (jnp.arange(self.layout.states) == response.reached) & teaches
            second_chosen = jnp.arange(self.layout.second_options) == response.second_choice
            second_chosen, teaches = (
                second_chosen & teaches,
                teaches & (response.second_choice >= 0),
            )
        if response.feedback is not None:
            teaches = teaches & response.feedback
        seen = (chosen if response.shown is None else chosen | response.shown) & teaches
        payoffs = jnp.where(seen, response.payoffs, 0.0)
        reward = pick(payoffs, response.choice)
        return Outcome(chosen, reward, seen, payoffs, trial, reached, second_chosen), teaches

    def begin(self, p: Values, mean_payoff: Any = None, key: Any = None) -> Learner:
        """A learner before their first trial."""
        state, count = self.first(p, mean_payoff, key), len(self.layout.contexts)
        if not self.separates:
            return Learner(state)
        stored = jax.tree.map(lambda a: jnp.broadcast_to(a, (count, *a.shape)), state)
        return Learner(state, stored, jnp.zeros(count, bool), jnp.zeros(count, bool))

    def present(
        self,
        p: Values,
        learner: Learner,
        trial: Trial,
        new_block: Any,
        mean_payoff: Any = None,
        key: Any = None,
    ) -> Learner:
        """The learner before a choice. `new_block` is false throughout their first block."""
        if not self.separates:
            return Learner(self.enter(p, learner.state, trial, new_block, None, mean_payoff, key))
        context, current = trial.context, learner.current & jnp.logical_not(new_block)
        state = jax.tree.map(lambda a: a[context], learner.stored)
        state = self.enter(
            p, state, trial, ~current[context], ~learner.met[context], mean_payoff, key
        )
        here = jnp.arange(len(current)) == context
        return Learner(state, learner.stored, learner.met | here, current | here)

    def respond(self, p: Values, learner: Learner, response: Response, trial: Trial) -> Learner:
        """The learner after a trial."""
        state = self.update(p, learner.state, response, trial)
        if not self.separates:
            return Learner(state)
        stored = jax.tree.map(lambda a, b: a.at[trial.context].set(b), learner.stored, state)
        return learner._replace(state=state, stored=stored)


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


def where(condition: Array, then: State, otherwise: State) -> State:
    """One state or the other."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), then, otherwise)
