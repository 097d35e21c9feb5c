"""Two-step (Daw et al. 2011)."""

from itertools import product
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from pydantic import Field, model_validator

from primacy.choice.models.structure import common_states
from primacy.choice.tasks.design import Participants, make_design, recorded
from primacy.choice.tasks.misfit import Seen
from primacy.choice.tasks.paradigm import Count, Paradigm, Probability
from primacy.choice.tasks.payoffs import Payoffs, draw
from primacy.choice.tasks.schedules import schedule_of
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.tasks.walks import Walk, fit_walk
from primacy.choice.trials import Trials
from primacy.errors import InputError

_TRANSITIONS = {"transition": ("common", "rare")}


class TwoStep(Paradigm):
    """Option 1 usually leads to state A, and 2 to B. Each state has two options, which pay 1 or 0.

    Trials show this task if they have a second choice. In a replay, each participant keeps their
    usual transitions, at the rate seen over everyone. The second stage follows `--probabilities`,
    columns `probability_STATE_LABEL` or `payoff_STATE_LABEL`, or a schedule that people shared.
    Failing those, it gets new random walks, with the likeliest of 16 usual bounds and step sizes.

    Attributes:
        common: The chance of the usual transition.
        low, high, drift: The bounds of each chance of reward, and the SD of its steps.
    """

    name: ClassVar = "two-step"
    models: ClassVar = ("chance", "model-free", "model-based", "hybrid", "hybrid+free-first-rate")

    trials: Count = 200
    blocks: Count = 1
    common: Annotated[float, Field(gt=0.5, le=1)] = 0.7
    low: Probability = 0.25
    high: Probability = 0.75
    drift: Annotated[float, Field(ge=0)] = 0.025

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self

    def plan(self, participants: Participants, seed: int) -> Task:
        design = make_design(participants=participants, trials=self.trials, blocks=self.blocks)
        return _wandering(
            _Settings(self.common, np.arange(2), Walk(self.low, self.high, self.drift)),
            design=design,
            options=("1", "2"),
            labels={"state": ("A", "B"), "second_choice": ("1", "2"), **_TRANSITIONS},
            schedule={"common": np.tile(np.arange(2, dtype=np.int32), (len(design), 1))},
        )

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        return bool(trials.states)

    @classmethod
    def replay(cls, trials: Trials) -> Task:
        """With the second stage's own schedule if that can be told, or else with new walks."""
        if len(trials.states) < 2:
            raise InputError(
                "The two-step task needs a second choice in one of several states. Name their "
                "columns with --second-choice and --state."
            )
        arms, common, reached = _second_stage(trials), common_states(trials), trials.state_codes
        usual = common[np.arange(len(trials)), trials.choice_codes]
        settings = _Settings(
            np.mean((usual == reached)[reached >= 0]), np.arange(len(trials.states))
        )
        fields, schedule = recorded(trials), schedule_of(arms)
        fields["schedule"] |= {"common": common}
        fields["labels"] = {"state": trials.states, "second_choice": trials.second_options}
        fields["labels"] |= _TRANSITIONS
        if schedule.doubt or not schedule.by_trial:
            seen = Seen.of(arms)
            if not schedule.recorded and (found := fit_walk(seen)) and not found[1].contradicts:
                rewards = np.unique(seen.payoff)
                return _wandering(settings._replace(walk=found[0], rewards=rewards), **fields)
        shape = len(trials), len(trials.states), len(trials.second_options)
        fields["schedule"] |= {"distribution": schedule.distribution.reshape(shape)}
        fields["withheld"] |= schedule.column_doubts
        for label in arms.options:
            fields["withheld"].pop(f"probability_{label}", None)
        return Task(
            cls.name,
            **fields,
            respond=_respond_as_recorded,
            settings=settings._replace(payoffs=schedule.payoffs),
            models=cls.models,
            payoff_description=f"{_transitions(settings)} {schedule.description}",
            doubt=schedule.doubt,
        )


class _Settings(NamedTuple):
    """Rewards follow `walk`, and are the low or high one of `rewards`; or they follow `payoffs`."""

    common: Any
    states: Any
    walk: Walk | None = None
    rewards: Any = (0.0, 1.0)
    payoffs: Payoffs | None = None


def _transition(settings: _Settings, trial: Columns, choice: Any, random: Any) -> Columns:
    """The usual state, or any other with equal chances."""
    states, rare = len(settings.states), random >= settings.common
    other = 1 + (random - settings.common) / jnp.maximum(1 - settings.common, 1e-12) * (states - 1)
    state = (trial["common"][choice] + rare * other.astype(int)) % states
    return {"state": state, "transition": rare.astype(int)}


def _start(settings: Any, row: Columns, random: Any) -> Any:
    return settings.walk.begin(random[1:].reshape(len(settings.states), -1))


def _present(settings: _Settings, chances: Any, row: Columns, random: Any) -> Columns:
    return {"probability": chances}


def _respond(
    settings: Any, chances: Any, trial: Columns, choice: Any, random: Any
) -> tuple[Any, Columns]:
    if trial["stage"] == 1:
        return chances, _transition(settings, trial, choice, random[0])
    low, high = settings.rewards
    reward = jnp.where(random[0] < chances[trial["state"], choice], high, low)
    return settings.walk.step(chances, random[1:].reshape(chances.shape)), {"reward": reward}


def _respond_as_recorded(
    settings: Any, state: None, trial: Columns, choice: Any, random: Any
) -> tuple[None, Columns]:
    if trial["stage"] == 1:
        return state, _transition(settings, trial, choice, random[0])
    distribution = trial["distribution"][trial["state"], choice]
    return state, {"reward": draw(settings.payoffs, distribution, random[0])}


def _wandering(settings: _Settings, **fields: Any) -> Task:
    labels = fields["labels"]
    return Task(
        TwoStep.name,
        start=_start,
        present=_present,
        respond=_respond,
        settings=settings,
        draws=1 + len(labels["state"]) * len(labels["second_choice"]),
        models=TwoStep.models,
        payoff_description=f"{_transitions(settings)} Rewards follow new {settings.walk}.",
        **fields,
    )


def _transitions(settings: _Settings) -> str:
    return f"A first choice leads to its usual state with probability {settings.common:.2f}."


def _second_stage(trials: Trials) -> Trials:
    """The second choices as a bandit, with an option `STATE_LABEL` for each of every state's."""
    frame = trials.frame
    options = tuple(map("_".join, product(trials.states, trials.second_options)))
    first = [f"{kind}_{k}" for kind in ("offered", "forgone") for k in trials.options]
    arms = frame.drop(
        columns=["state", "second_choice", "better", "forced", *first], errors="ignore"
    )
    arms["choice"] = frame["state"] + "_" + frame["second_choice"]
    return Trials(arms, options=options)
