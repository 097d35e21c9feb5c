"""Reversal.

The better of two options, A and B, changes without notice.
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from pydantic import model_validator

from primacy.choice.measures.offers import has_offers
from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants, make_design, recorded, shuffled
from primacy.choice.tasks.estimation import estimate
from primacy.choice.tasks.misfit import Seen
from primacy.choice.tasks.paradigm import Better, Count, Paradigm
from primacy.choice.tasks.payoffs import Payoffs, draw
from primacy.choice.tasks.reversal_timing import (
    LONGEST_WINDOW,
    Criterion,
    Reversals,
    better_options,
)
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials

_OPTIONS = ("A", "B")
_MOST_REVERSALS = 0.2  # A trial.


class Reversal(Paradigm):
    """Reversals come `every` so many trials, or once `criterion` choices have been correct.

    Trials show this task if the better option changes within a block: of two, or now and then of
    more that are always on offer.

    In a replay, models play under the criterion that explains every reversal, if there is one and
    there were at least three. That needs `--better` or `--probabilities`. Otherwise reversals fall
    where they fell for each participant. If they plainly waited for correct choices under some
    other rule, or with more options or contexts, the replay is refused.

    Attributes:
        probability: The better option's chance of `win`. The other wins as often as it loses.
        criterion: How many of the last `window` choices must be correct; by default, in a row.
        window: At most 30.
    """

    name: ClassVar = "reversal"
    models: ClassVar = (
        "chance",
        "win-stay",
        "q-learning",
        "fictitious",
        "reward-punishment",
        "ewa",
        "fictitious+free-first-rate",
    )
    changes: ClassVar = True

    trials: Count = 160
    blocks: Count = 1
    probability: Better = 0.8
    every: Count | None = 20
    criterion: Count | None = None
    window: Count | None = None
    win: float = 1
    loss: float = -1

    @model_validator(mode="before")
    @classmethod
    def _default_to_criterion(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"every": None} | given if given.get("criterion") else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.criterion) == bool(self.every):
            raise ValueError("give every or criterion, and not both")
        if self.window and not (self.criterion and self.criterion <= self.window):
            raise ValueError("a window needs a criterion that fits in it")
        if (self.window or self.criterion or 0) > LONGEST_WINDOW:
            raise ValueError(f"a criterion may span at most {LONGEST_WINDOW} choices")
        if self.win <= self.loss:
            raise ValueError("win must be above loss")
        return self

    def plan(self, participants: Participants, seed: int) -> Task:
        design = make_design(participants=participants, trials=self.trials, blocks=self.blocks)
        first = shuffled(design, seed, 2, 1)[:, 0].repeat(self.trials)
        chances = np.array([1 - self.probability, self.probability]).round(12)
        if self.every:
            better = (first + (design["trial"].to_numpy() - 1) // self.every) % 2
            chance = chances[(better[:, None] == np.arange(2)).astype(int)]
            return self.named(Bandit.from_chances(design, _OPTIONS, chance, self.win, self.loss))
        assert self.criterion
        payoffs = Payoffs.two_valued(np.full(2, self.win), np.full(2, self.loss), chances)
        return _by_criterion(
            Criterion(self.criterion, self.window or self.criterion),
            payoffs,
            design=design,
            options=_OPTIONS,
            schedule={"first_better": first, "by_role": np.tile([0, 1], (len(design), 1))},
            chances=chances,
        )

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        changes = Reversals.of(trials).after
        if len(trials.options) == 2 or not changes.any():
            return bool(changes.any())
        # Among more options, the better one also changes with the offer, and as payoffs drift.
        return not has_offers(trials) and bool(changes.mean() < _MOST_REVERSALS)

    @classmethod
    def replay(cls, trials: Trials) -> Task:
        """By the criterion that explains every reversal; if there is none, trial by trial."""
        reversals = Reversals.of(trials)
        if criterion := reversals.criterion():
            return _replay_criterion(trials, criterion)
        bandit = super().replay(trials)
        timing = "Reversals fall on the trials where they fell for each participant."
        if not reversals.after.any():
            timing = (
                "Nothing marks a reversal in these trials, so none can follow a criterion. If they "
                "did, name the column of the better option with --better."
            )
        waited = (
            "The reversals waited for correct choices. Such a rule can be replayed only if it is "
            "so many correct of the last so many, with two options and one context. On the "
            "people's trials they would come at the wrong time for a model. To simulate this "
            "experiment, give its rule as a Task in Python."
        )
        return replace(
            bandit,
            payoff_description=f"{bandit.payoff_description} {timing}",
            doubt=bandit.doubt or (waited if reversals.followed_correct_choices() else None),
        )


class _Settings(NamedTuple):
    """`payoffs` (through `row["by_role"]`) and `chances` are those of the worse and the better."""

    criterion: Any
    no_history: Any
    payoffs: Payoffs
    chances: Any


def _start(settings: _Settings, row: Columns, random: Any) -> Columns:
    return {"better": row["first_better"], "correct": settings.no_history}


def _present(settings: _Settings, state: Columns, row: Columns, random: Any) -> Columns:
    role = (jnp.arange(2) == state["better"]).astype(int)
    payoff = draw(settings.payoffs, row["by_role"][role], random)
    known = {} if settings.chances is None else {"probability": settings.chances[role]}
    return {"better": state["better"], "payoff": payoff, **known}


def _respond(
    settings: _Settings, state: Columns, trial: Columns, choice: Any, random: Any
) -> tuple[Columns, Columns]:
    correct = jnp.append(state["correct"][1:], choice == state["better"])
    reverses = correct.sum() >= settings.criterion
    state = {"better": (state["better"] + reverses) % 2, "correct": correct & ~reverses}
    return state, {"reward": trial["payoff"][choice]}


def _by_criterion(
    criterion: Criterion, payoffs: Payoffs, chances: Any, source: str = "", **fields: Any
) -> Task:
    correct, window = criterion
    rule = f"{correct} correct choices " + ("in a row" if correct == window else f"of {window}")
    task = Task(
        Reversal.name,
        start=_start,
        present=_present,
        respond=_respond,
        settings=_Settings(correct, np.zeros(window, bool), payoffs, chances),
        draws=2,
        payoff_description=f"The options reverse after {rule}. {source}".strip(),
        **fields,
    )
    return Reversal.named(task)


def _replay_criterion(trials: Trials, criterion: Criterion) -> Task:
    """Recorded payoffs belong to the people's reversals, so only their distributions are kept."""
    better, fields = better_options(trials), recorded(trials)
    schedule = [kind + label for kind in ("payoff_", "probability_") for label in trials.options]
    roles = (better[:, None] == np.arange(2)).astype(int)
    found = estimate(Seen.of(trials), roles)
    fields["design"] = fields["design"].drop(columns=["better", *schedule], errors="ignore")
    fields["schedule"] |= {
        "first_better": better,
        "by_role": np.take_along_axis(found.distribution, roles.argsort(), axis=1),
    }
    source = f"Payoffs are redrawn from those of the better or the worse option {found.phrase}."
    doubt = (
        f"The options reverse by a criterion, and that does not explain the rewards: {found.misfit}"
        ". To simulate this experiment, give its rule as a Task in Python."
    )
    fields["doubt"] = doubt if found.misfit.contradicts else None
    return _by_criterion(criterion, found.payoffs, None, source, **fields)
