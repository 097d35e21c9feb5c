"""Interleaved pairs (Frank et al. 2004)."""

from dataclasses import replace
from itertools import combinations
from string import ascii_uppercase
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from primacy.choice.measures.offers import on_offer
from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants, make_design, shuffled
from primacy.choice.tasks.paradigm import Better, Count, Paradigm
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials

_Probabilities = Annotated[
    tuple[Better, ...],
    Field(min_length=1, max_length=len(ascii_uppercase) // 2),
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given),
]


class Pairs(Paradigm):
    """Pairs AB, CD and so on are learned side by side. Then every pairing comes, without feedback.

    Trials show this task if they interleave contexts of two options.

    Attributes:
        probabilities: For each pair, the first stimulus's chance of 1 rather than 0. The second
            has the rest.
        repeats: How often each pair is shown with feedback.
        transfer_repeats: How often the test shows each pairing.
    """

    name: ClassVar = "pairs"
    models: ClassVar = (
        "chance",
        "q-learning",
        "gain-loss",
        "relative",
        "range-adapted",
        "q-learning+free-first-rate",
    )

    probabilities: _Probabilities = 0.8, 0.7, 0.6
    repeats: Count = 60
    transfer_repeats: Annotated[int, Field(ge=0)] = 4
    blocks: Count = 1

    def plan(self, participants: Participants, seed: int) -> Task:
        chances = np.ravel([(each, round(1 - each, 12)) for each in self.probabilities])
        options = tuple(ascii_uppercase[: len(chances)])
        taught = np.arange(len(options)).reshape(-1, 2)
        mixed = np.array(list(combinations(range(len(options)), 2)))
        learning = len(taught) * self.repeats
        length = learning + len(mixed) * self.transfer_repeats
        design = make_design(participants=participants, trials=length, blocks=self.blocks)
        phases = (taught, self.repeats), (mixed, self.transfer_repeats)
        orders = [pairs[shuffled(design, seed, len(pairs), rounds)] for pairs, rounds in phases]
        first, second = np.concatenate(orders, axis=1).reshape(-1, 2).T
        feedback = design["trial"].to_numpy() <= learning
        design["context"] = np.char.add(np.array(options)[first], np.array(options)[second])
        design["phase"] = np.where(feedback, "learning", "transfer")
        offered = np.eye(len(options), dtype=bool)[[first, second]].any(axis=0)
        bandit = Bandit.from_chances(design, options, np.where(offered, chances, np.nan), 1, 0)
        return self.named(replace(bandit, schedule={"feedback": feedback}))

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        """Whether contexts are interleaved, each with two options."""
        changes = (np.diff(trials.context_codes) != 0) & (np.diff(trials.block_codes) == 0)
        return bool(changes.any() and on_offer(trials).sum(axis=0).max() == 2)
