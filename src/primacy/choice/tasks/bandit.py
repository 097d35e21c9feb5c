"""`Bandit`: the task whose payoffs do not depend on earlier choices."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.tasks.design import Participants, is_tournament, make_design, recorded
from primacy.choice.tasks.payoffs import Payoffs, draw
from primacy.choice.tasks.problems import Problems
from primacy.choice.tasks.schedules import schedule_of
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.tournament import tournament_problems
from primacy.choice.trials import Trials
from primacy.errors import InputError


def _present(payoffs: Payoffs, state: None, row: Columns, random: Any) -> Columns:
    return {"payoff": draw(payoffs, row["distribution"], random)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bandit(Task):
    """A `Task` that draws each option's payoff. Build one with `from_problems` or `from_trials`.

    Attributes:
        distribution: For each row and option, its distribution in `payoffs`.
        problems: The table of problems, if the payoffs come from one.
    """

    name: str = "bandit"
    present: Callable[..., Columns] | None = field(default=_present)
    payoffs: Payoffs
    distribution: np.ndarray
    problems: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "settings", self.payoffs)
        object.__setattr__(self, "draws", len(self.options))

    @classmethod
    def from_problems(
        cls,
        problems: pd.DataFrame,
        *,
        participants: Participants = 20,
        trials: int = 100,
        blocks: int | None = None,
    ) -> "Bandit":
        """Participants play one block of `trials` on each problem.

        Args:
            problems: A row a problem, with `high`, `p_high`, `low` and `medium`: the option
                "risky" pays high with probability p_high and otherwise low, and "safe" pays
                medium. Or a row an outcome, with `option`, `payoff`, and if needed `probability`
                and `sd` (of normal noise). A column `problem` names the problems.
            participants: How many there are, or their names.
            blocks: How many problems each one plays, dealt in turn. By default, all of them.

        >>> from primacy.choice import draw_problems
        >>> len(Bandit.from_problems(draw_problems(6), participants=4, trials=10, blocks=3).design)
        120
        """
        checked = Problems.of(problems)
        blocks = len(checked.names) if blocks is None else blocks
        design = make_design(participants=participants, trials=trials, blocks=blocks)
        design["problem"] = checked.names[np.arange(len(design)) // trials % len(checked.names)]
        risky = "risky" if "risky" in checked.options else None
        return cls._on(checked, design=design, options=checked.options, risky=risky)

    @classmethod
    def from_trials(cls, trials: Trials, *, problems: pd.DataFrame | None = None) -> "Bandit":
        """The experiment that gave `trials`: the same people, blocks, offers, feedback and misses.

        Payoffs follow the table of `problems`, matched by the column `problem`. The tournament has
        its own. Otherwise they follow the trials' columns of the schedule, or are estimated from
        those that were seen. `payoff_description` says how, and `doubt` whether the people's
        rewards contradict that. `task_of` also knows the tasks that respond to choices.
        """
        if trials.states:
            raise InputError(
                "These trials have two stages, which no bandit or table of problems describes. "
                "Leave out --problems, and in Python use task_of."
            )
        if problems is None and is_tournament(trials):
            problems = tournament_problems()
        fields = recorded(trials)
        if problems is not None:
            return cls._on(Problems.of(problems), **fields)
        schedule = schedule_of(trials)
        fields["withheld"] |= schedule.column_doubts
        return cls(
            **fields,
            payoffs=schedule.payoffs,
            distribution=schedule.distribution,
            payoff_description=schedule.description,
            doubt=schedule.doubt,
        )

    @classmethod
    def from_chances(
        cls, design: pd.DataFrame, options: tuple[str, ...], chance: Any, high: Any, low: Any
    ) -> "Bandit":
        """On each row of `design`, each option pays `high` with its `chance`, or else `low`.

        The three broadcast to rows by options. An option without a chance (NaN) is not offered.
        """
        cells = np.broadcast_arrays(high, low, chance, np.zeros((len(design), len(options))))
        high, low, chance = (each.astype(float) for each in cells[:3])
        offered = ~np.isnan(chance)
        better = np.nanargmax(chance * high + (1 - chance) * low, axis=1)
        columns = {f"probability_{label}": chance[:, k] for k, label in enumerate(options)}
        if not offered.all():
            columns |= {f"offered_{label}": offered[:, k] for k, label in enumerate(options)}
        return cls(
            design=design.assign(**columns, better=np.array(options)[better]),
            options=options,
            payoffs=Payoffs.two_valued(high.ravel(), low.ravel(), np.nan_to_num(chance).ravel()),
            distribution=np.arange(chance.size).reshape(chance.shape),
            payoff_description="Payoffs are drawn with each trial's probabilities.",
        )

    @cached_property
    def arrays(self) -> Columns:
        """The arrays that a `row` takes from elsewhere than `design`."""
        offered = self.offered
        total = (self.payoffs.means[self.distribution] * offered).sum(axis=1)
        by_row, starts = total / offered.sum(axis=1).clip(1), self.design["trial"].to_numpy() == 1
        block = starts.cumsum() - 1
        # Averaging the changes within a block leaves a constant exactly as it is.
        change = np.bincount(block, by_row - by_row[starts][block]) / np.bincount(block)
        mean_payoff = (by_row[starts] + change)[block]
        return super().arrays | {"distribution": self.distribution, "mean_payoff": mean_payoff}

    def _by_row(self, rows: np.ndarray) -> dict[str, Any]:
        return super()._by_row(rows) | {"distribution": self.distribution[rows]}

    @classmethod
    def _on(
        cls, problems: Problems, design: pd.DataFrame, options: tuple[str, ...], **fields: Any
    ) -> "Bandit":
        if "problem" not in design and len(problems.names) > 1:
            raise InputError("The trials have no problem column to match the problems by.")
        names = design.get("problem", pd.Series(problems.names[0], design.index))
        codes, played = pd.factorize(names)
        for kind, labels, known in (
            ("problem", played, problems.names),
            ("option", options, problems.options),
        ):
            if absent := set(labels) - set(known):
                raise InputError(
                    f"The table of problems has no {kind} {min(absent)!r}. Add it there."
                )
        problem = problems.names.get_indexer(played)[codes]
        distribution = problems.distribution[:, [*map(problems.options.index, options)]][problem]
        outdated = ["better", *(f"probability_{label}" for label in options)]
        design = design.drop(columns=outdated, errors="ignore")
        for label, exists in zip(options, (distribution >= 0).T, strict=True):
            if not exists.all():
                design[f"offered_{label}"] = exists & design.get(f"offered_{label}", True)
        if problems.p_high is not None:
            design["p_high"] = problems.p_high[problem]
        return cls(
            design=design,
            options=options,
            payoffs=problems.payoffs,
            distribution=distribution.clip(0),
            problems=problems.table,
            payoff_description="Payoffs are drawn from the table of problems.",
            **fields,
        )
