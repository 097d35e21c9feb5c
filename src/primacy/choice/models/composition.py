"""Value learners put together from parts, around one delta rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.model import Block, Model, Outcome, State, Trial, Values
from primacy.choice.models.parameters import Parameter
from primacy.choice.models.probabilities import total
from primacy.choice.models.stepping import where
from primacy.errors import InputError


@dataclass(frozen=True)
class Part:
    """One idea about learning or choice, as the few hooks that it needs.

    Every hook first takes the parameters. The state always has "values" and "counts" (how
    many payoffs of each option were seen in this block), and a part may add entries. The hooks
    are listed in the order in which they run; those of one kind run in the order of the parts.
    Those from `recode` to `first_rate` run only after feedback.

    Attributes:
        description: A phrase for the methods paragraph of a report.
        slot: A later part with the same slot replaces this one. The built-in slots are "start",
            "first", "reference", "utility", "update", "rule" and "trace".
        excludes: Pairs of a slot or a parameter that no other part may have, and the reason.
        columns: The columns that the hooks read from a `Trial`, as for a `Model`.
        unitless: Whether `recode` takes the unit out of payoffs. The other parts' parameters then
            lose theirs too.
        start: `(p, state, block) -> entries` to set when a block starts.
        observe: `(p, state, trial) -> entries` to set before the choice.
        appraise: `(p, state, values) -> values`, as the choice rule should see them.
        scale: `(p, state) -> a number` by which the appraised values are divided.
        bonus: `(p, state) -> K log odds`, added after the inverse temperature has been applied.
        shortlist: `(p, state, flags) -> flags`: the options among which values decide.
        rule: `(p, values, bonus, shortlist, offered) -> K log probabilities`. The last one counts.
        adjust: `(p, state, offered, log_probabilities) -> log_probabilities`, as for inertia.
        recode: `(p, state, outcome) -> (entries, outcome)`, with the `payoffs` and `seen` from
            which later hooks should learn. `reward` stays as it was paid.
        learn: `(p, state, outcome) -> entries` to set. Values and counts are not yet updated.
        rate: `(p, state, outcome) -> learning rate`, one or K of them. The last one counts.
        decay: `(p, state) -> a factor` for the old value, one or K, in place of 1 - rate.
        first_rate: `(p) -> learning rate` for the first payoff seen of each option.
        note_choice: `(p, state, outcome) -> entries` to set after a choice, even without feedback.
        after_trial: `(p, state, outcome) -> entries` to set after every trial, even a missed one.
        learner: `(parts) -> a Learner` of another kind, such as one with two stages.
    """

    description: str
    parameters: Sequence[Parameter] = ()
    _: KW_ONLY
    slot: str | None = None
    excludes: Sequence[tuple[str, str]] = ()
    columns: Sequence[str] = ()
    unitless: bool = False
    start: Callable[[Values, State, Block], State] | None = None
    observe: Callable[[Values, State, Trial], State] | None = None
    appraise: Callable[[Values, State, Array], Array] | None = None
    scale: Callable[[Values, State], Array] | None = None
    bonus: Callable[[Values, State], Array] | None = None
    shortlist: Callable[[Values, State, Array], Array] | None = None
    rule: Callable[[Values, Array, Array, Array, Array], Array] | None = None
    adjust: Callable[[Values, State, Array, Array], Array] | None = None
    recode: Callable[[Values, State, Outcome], tuple[State, Outcome]] | None = None
    learn: Callable[[Values, State, Outcome], State] | None = None
    rate: Callable[[Values, State, Outcome], Array] | None = None
    decay: Callable[[Values, State], Array] | None = None
    first_rate: Callable[[Values], Array | float] | None = None
    note_choice: Callable[[Values, State, Outcome], State] | None = None
    after_trial: Callable[[Values, State, Outcome], State] | None = None
    learner: Callable[[tuple["Part", ...]], Any] | None = None

    def __post_init__(self) -> None:
        for name in ("parameters", "excludes", "columns"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))


def assemble(name: str, given: Sequence[Part]) -> Model:
    """The model made of these parts, among which are a learning rate and a choice rule."""
    parts = tuple({part.slot or part: part for part in given}.values())
    _check_compatible(name, parts)
    learner = next((part.learner for part in parts if part.learner), Learner)(parts)
    unitless = any(part.unitless for part in parts)
    parameters = dict.fromkeys(
        replace(each, unit="1") if unitless and not part.recode else each
        for part in parts
        for each in part.parameters
    )
    description = ", ".join(part.description for part in parts if part.description)
    return Model(
        name,
        list(parameters),
        **learner.functions(),
        columns=list(dict.fromkeys(column for part in parts for column in part.columns)),
        description=f"value learning with {description}",
    )


def _check_compatible(name: str, parts: Sequence[Part]) -> None:
    for part in parts:
        others = [other for other in parts if other is not part]
        present = {each.name: other for other in others for each in other.parameters}
        present |= {other.slot: other for other in others if other.slot}
        for excluded, reason in part.excludes:
            if excluded in present:
                raise InputError(
                    f"{name} makes no sense. It joins {part.description} with "
                    f"{present[excluded].description}, but {reason}. Leave one of them out."
                )


@dataclass(frozen=True)
class Learner:
    """The functions of a model, from the hooks of its parts."""

    parts: tuple[Part, ...]

    def functions(self) -> Mapping[str, Any]:
        """The keywords of a `Model`."""
        names = "start", "observe", "policy", "learn", "after_trial", "prediction_error"
        return {name: getattr(self, name) for name in names}

    def start(self, p: Values, block: Block) -> State:
        state = {"values": jnp.zeros(block.options), "counts": jnp.zeros(block.options)}
        return self._set("start", p, state, block)

    def observe(self, p: Values, state: State, trial: Trial) -> State:
        return self._set("observe", p, state, trial)

    def appraise(self, p: Values, state: State) -> Array:
        values = state["values"]
        for appraise in self._hooks("appraise"):
            values = appraise(p, state, values)
        return values

    def policy(self, p: Values, state: State, offered: Array) -> Array:
        values, shortlist = self.appraise(p, state), offered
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
        state, outcome = self._prepare(p, state, outcome)
        values, rate = state["values"], self._hooks("rate")[-1](p, state, outcome)
        error = outcome.payoffs - values
        change = rate * error
        for decay in self._hooks("decay"):
            change = rate * outcome.payoffs + (decay(p, state) - 1) * values
        for first_rate in self._hooks("first_rate"):
            change = jnp.where(state["counts"] == 0, first_rate(p) * error, change)
        return state | {
            "values": values + jnp.where(outcome.seen, change, 0),
            "counts": state["counts"] + outcome.seen,
        }

    def after_trial(self, p: Values, state: State, outcome: Outcome) -> State:
        if self._hooks("note_choice"):
            noted = self._set("note_choice", p, state, outcome)
            state = where(total(outcome.chosen) > 0, noted, state)
        return self._set("after_trial", p, state, outcome)

    def prediction_error(self, p: Values, state: State, outcome: Outcome) -> Array:
        payoffs = self._prepare(p, state, outcome)[1].payoffs
        return total(jnp.where(outcome.chosen, payoffs - state["values"], 0))

    def _prepare(self, p: Values, state: State, outcome: Outcome) -> tuple[State, Outcome]:
        for recode in self._hooks("recode"):
            entries, outcome = recode(p, state, outcome)
            state = state | entries
        return self._set("learn", p, state, outcome), outcome

    def _set(self, kind: str, p: Values, state: State, event: Any) -> State:
        for hook in self._hooks(kind):
            state = state | hook(p, state, event)
        return state

    def _hooks(self, kind: str) -> list[Any]:
        return [getattr(part, kind) for part in self.parts if getattr(part, kind)]
