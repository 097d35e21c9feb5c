"""Two-step learning (Daw et al. 2011).

The model-based value of a first choice is MB(a) = Σ P(s | a) max Q₂(s, ·). The first choice is
softmax(β (w MB + (1 - w) Q₁) + π [a repeats]), and the second softmax(β₂ Q₂). Then
Q₁ ⇐η Q₂ + λ (r - Q₂) and Q₂ ⇐η₂ r. Here w is `model_based_weight`, λ is `eligibility` and π is
`perseveration`. An option's common state is the one that it usually led that participant to, with
the chance `common_probability`. Where the transitions deny its 0.7, a fit asks you to set it.

- `hybrid` (`ts_par7`) has all of these. hBayesDM updates Q₂ before it applies the trace, so its λ
  corresponds to λ (1 - η₂) here.
- `model-free` has w = 0.
- `model-based` has w = 1, and so no λ and one learning rate.
- `hybrid-betas` (Nussenbaum et al. 2020) has one learning rate, and `model_based_beta` and
  `model_free_beta` in place of β w and β (1 - w).

Each stage is a learner made of the same parts, so `hybrid+constant-rate` has one learning rate. The
second stage's options are those of all states, side by side. It reads `second_NAME` in place of a
parameter NAME where the model has one, and its entries of the state have that prefix too.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from primacy.choice.models.composition import Learner, Part
from primacy.choice.models.model import Block, Outcome, State, Trial, Values
from primacy.choice.models.parameters import Parameter, rate
from primacy.choice.models.parts import INVERSE_TEMPERATURE, PARTS
from primacy.choice.models.probabilities import largest, log_softmax, total
from primacy.choice.models.structure import COMMON_PROBABILITY
from primacy.errors import InputError

_SECOND = "second_"


@dataclass(frozen=True)
class _TwoStages:
    first: Learner
    second: Learner

    @classmethod
    def of(cls, parts: tuple[Part, ...]) -> "_TwoStages":
        """Plans, habits and biases concern the first choice alone."""
        later = [part for part in parts if not part.bonus and part.slot not in ("planning", "bias")]
        return cls(Learner(parts), Learner(tuple(later)))

    def functions(self) -> Mapping[str, Any]:
        return {name: getattr(self, name) for name in (*self.first.functions(), "second_policy")}

    def start(self, p: Values, block: Block) -> State:
        if block.states < 2:
            raise InputError(
                "A two-step model needs trials with a second choice in one of several states. "
                "Read them with --task two-step, --second-choice and --state."
            )
        first, second = (None, None) if block.previous is None else _split(block.previous)
        later = block._replace(options=block.states * block.second_options, previous=second)
        state = self.first.start(p, block._replace(previous=first)) | {
            "model_based_values": jnp.zeros(block.options),
            "best_by_state": jnp.zeros((block.states, 1)),
        }
        return _join(state, self.second.start(_at_second(p), later))

    def observe(self, p: Values, state: State, trial: Trial) -> State:
        """MB(a) = Σ P(s | a) max Q(s, ·). Rare states share what the common one leaves."""
        first, second = _split(state)
        states, offered = len(first["best_by_state"]), jnp.ones(len(second["values"]), bool)
        second = self.second.observe(_at_second(p), second, trial._replace(offered=offered))
        values = self.second.appraise(_at_second(p), second).reshape(states, -1)
        first["best_by_state"] = largest(values.T)[:, None]
        common = p.get("common_probability", 1.0)
        is_common = trial.common == jnp.arange(states)[:, None]
        chances = jnp.where(is_common, common, (1 - common) / (states - 1))
        first["model_based_values"] = total(chances * first["best_by_state"])
        return _join(self.first.observe(p, first, trial), second)

    def policy(self, p: Values, state: State, offered: Array) -> Array:
        return self.first.policy(p, _split(state)[0], offered)

    def second_policy(self, p: Values, state: State, reached: Array) -> Array:
        offered = reached.repeat(len(state["second_values"]) // len(reached))
        logs = self.second.policy(_at_second(p), _split(state)[1], offered)
        return total(jnp.where(offered, logs, 0).reshape(len(reached), -1))

    def learn(self, p: Values, state: State, outcome: Outcome) -> State:
        """The first stage learns Q₂ + λ (r - Q₂), with Q₂ as it stood before its own update."""
        first, second = _split(state)
        error = self.prediction_error(p, state, outcome)
        target = outcome.reward - (1 - p.get("eligibility", 1.0)) * error
        early = outcome._replace(seen=outcome.chosen, payoffs=outcome.chosen * target)
        second = self.second.learn(_at_second(p), second, _at_state(outcome))
        return _join(self.first.learn(p, first, early), second)

    def after_trial(self, p: Values, state: State, outcome: Outcome) -> State:
        first, second = _split(state)
        second = self.second.after_trial(_at_second(p), second, _at_state(outcome))
        return _join(self.first.after_trial(p, first, outcome), second)

    def prediction_error(self, p: Values, state: State, outcome: Outcome) -> Array:
        return outcome.reward - total(_at_state(outcome).chosen * state["second_values"])


def _at_second(p: Values) -> Values:
    return {**p, **_split(dict(p))[1]}


def _at_state(outcome: Outcome) -> Outcome:
    """The outcome of the second choice, over the options of all states."""
    chosen = (outcome.reached[:, None] & outcome.second_chosen).ravel()
    seen = chosen & (total(outcome.seen) > 0)
    trial = outcome.trial._replace(offered=outcome.reached.repeat(len(outcome.second_chosen)))
    return Outcome(chosen, outcome.reward, seen, seen * outcome.reward, trial)


def _split(entries: State) -> tuple[State, State]:
    first = {name: x for name, x in entries.items() if not name.startswith(_SECOND)}
    second = {name.removeprefix(_SECOND): x for name, x in entries.items() if name not in first}
    return first, second


def _join(first: State, second: State) -> State:
    return first | {_SECOND + name: x for name, x in second.items()}


def _mix(p: Values, state: State, values: Array) -> Array:
    weight = p["model_based_weight"]
    return weight * state["model_based_values"] + (1 - weight) * values


def _weigh_both(p: Values, state: State, values: Array) -> Array:
    return p["model_based_beta"] * state["model_based_values"] + p["model_free_beta"] * values


def _second_stage_softmax(
    p: Values, values: Array, bonus: Array, shortlist: Array, offered: Array
) -> Array:
    return log_softmax(p.get("inverse_temperature", 1.0) * values + bonus, shortlist)


def _beta(name: str) -> Parameter:
    return Parameter(name, 0, 100, scale="logit", unit="1/reward", domain=(-math.inf, math.inf))


_PLAIN_PAYOFFS = "a first choice has no payoff of its own to recode or to compare"
_STAGES = Part(
    "two stages",
    slot="stages",
    excludes=[
        (name, _PLAIN_PAYOFFS)
        for name in ("reference", "utility", "counterfactual", "forgone_learning_rate")
    ],
    learner=_TwoStages.of,
)
_ELIGIBILITY = Part("an eligibility trace", [rate("eligibility")])
_SECOND_TEMPERATURE = replace(INVERSE_TEMPERATURE, name="second_inverse_temperature")
_STAGE_RATES = replace(
    PARTS["constant-rate"],
    description="a learning rate for each stage",
    parameters=[rate("learning_rate"), rate("second_learning_rate")],
)
_STAGE_SOFTMAX = replace(
    PARTS["softmax"],
    description="softmax choice with a temperature for each stage",
    parameters=[INVERSE_TEMPERATURE, _SECOND_TEMPERATURE],
)
_PLANNING = Part(
    "first choices by planning alone",
    [COMMON_PROBABILITY],
    slot="planning",
    excludes=[("eligibility", "the trace teaches only model-free values")],
    appraise=lambda p, state, values: state["model_based_values"],
)
_MIXING = Part(
    "a weighted mean of model-based and model-free values",
    [rate("model_based_weight"), COMMON_PROBABILITY],
    slot="planning",
    appraise=_mix,
)
_TWO_WEIGHTS = Part(
    "separate weights for model-based and model-free values",
    [_beta("model_based_beta"), _beta("model_free_beta"), COMMON_PROBABILITY],
    slot="planning",
    excludes=[("inverse_temperature", "the two weights are inverse temperatures already")],
    appraise=_weigh_both,
)
_SECOND_SOFTMAX = Part(
    "softmax choice", [_SECOND_TEMPERATURE], slot="rule", rule=_second_stage_softmax
)

TWO_STAGE_RECIPES: dict[str, tuple[str | Part, ...]] = {
    "model-free": (_STAGES, _STAGE_RATES, _STAGE_SOFTMAX, _ELIGIBILITY, "perseveration"),
    "model-based": (_STAGES, _STAGE_SOFTMAX, _PLANNING, "perseveration"),
    "hybrid": ("model-free", _MIXING),
    "hybrid-betas": (_STAGES, _SECOND_SOFTMAX, _ELIGIBILITY, _TWO_WEIGHTS, "perseveration"),
}
