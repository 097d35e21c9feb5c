"""Value learners put together from parts, around one delta rule."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Values
from primacy.choice.models.parameters import Parameter


@dataclass(frozen=True)
class Part:
    """One idea about learning or choice, as the few hooks that it needs.

    Every hook first takes the parameters. The state always has "values" and "counts" (how
    many payoffs of each option were seen in this block), and a part may add entries. The hooks
    are listed in the order in which they run; those of one kind run in the order of the parts.

    Attributes:
        description: A phrase for the methods paragraph of a report.
        slot: A later part with the same slot replaces this one. The built-in slots are "start",
            "first", "update", "rule" and "trace".
        start: `(p, state, block) -> entries` to set when a block starts.
        appraise: `(p, state, values) -> values`, as the choice rule should see them.
        scale: `(p, state) -> a number` by which the appraised values are divided.
        bonus: `(p, state) -> K log odds`, added after the inverse temperature has been applied.
        shortlist: `(p, state, flags) -> flags`: the options among which values decide.
        rule: `(p, values, bonus, shortlist, offered) -> K log probabilities`. The last one counts.
        adjust: `(p, state, offered, log_probabilities) -> log_probabilities`, as for inertia.
        learn: `(p, state, outcome) -> entries` to set. Values and counts are not yet updated.
        rate: `(p, state, outcome) -> learning rate`, one or K of them. The last one counts.
        first_rate: `(p) -> learning rate` for the first payoff seen of each option.
    """

    description: str
    parameters: Sequence[Parameter] = ()
    _: KW_ONLY
    slot: str | None = None
    start: Callable[[Values, State, Block], State] | None = None
    appraise: Callable[[Values, State, Array], Array] | None = None
    scale: Callable[[Values, State], Array] | None = None
    bonus: Callable[[Values, State], Array] | None = None
    shortlist: Callable[[Values, State, Array], Array] | None = None
    rule: Callable[[Values, Array, Array, Array, Array], Array] | None = None
    adjust: Callable[[Values, State, Array, Array], Array] | None = None
    learn: Callable[[Values, State, Outcome], State] | None = None
    rate: Callable[[Values, State, Outcome], Array] | None = None
    first_rate: Callable[[Values], Array | float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))


def assemble(name: str, parts: Sequence[Part]) -> Model:
    """The model made of `parts`, among which are a learning rate and a choice rule."""
    learner = _Learner(tuple({part.slot or part: part for part in parts}.values()))
    parameters = dict.fromkeys(each for part in learner.parts for each in part.parameters)
    description = ", ".join(part.description for part in learner.parts if part.description)
    return Model(
        name,
        list(parameters),
        start=learner.start,
        learn=learner.learn,
        policy=learner.policy,
        description=f"value learning with {description}",
    )


@dataclass(frozen=True)
class _Learner:
    parts: tuple[Part, ...]

    def start(self, p: Values, block: Block) -> State:
        state = {"values": jnp.zeros(block.options), "counts": jnp.zeros(block.options)}
        for start in self._hooks("start"):
            state = state | start(p, state, block)
        return state

    def policy(self, p: Values, state: State, offered: Array) -> Array:
        values, shortlist = state["values"], offered
        for appraise in self._hooks("appraise"):
            values = appraise(p, state, values)
        for scale in self._hooks("scale"):
            values = values / scale(p, state)
        for narrow in self._hooks("shortlist"):
            shortlist = narrow(p, state, shortlist)
        bonus = sum(hook(p, state) for hook in self._hooks("bonus"))
        log_probabilities = self._hooks("rule")[-1](p, values, bonus, shortlist, offered)
        for adjust in self._hooks("adjust"):
            log_probabilities = adjust(p, state, offered, log_probabilities)
        return log_probabilities

    def learn(self, p: Values, state: State, outcome: Outcome) -> State:
        """Q ← Q + η (r - Q) for each payoff that was seen: Eq. 1 of Shteingart et al. (2013)."""
        for learn in self._hooks("learn"):
            state = state | learn(p, state, outcome)
        rate = self._hooks("rate")[-1](p, state, outcome)
        for first_rate in self._hooks("first_rate"):
            rate = jnp.where(state["counts"] == 0, first_rate(p), rate)
        change = jnp.where(outcome.seen, rate * (outcome.payoffs - state["values"]), 0)
        return state | {
            "values": state["values"] + change,
            "counts": state["counts"] + outcome.seen,
        }

    def _hooks(self, kind: str) -> list[Any]:
        return [getattr(part, kind) for part in self.parts if getattr(part, kind)]
