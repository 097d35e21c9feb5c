"""`Bandit`: who plays which problems for how long, and what each option pays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.models.stepping import by_option, spans
from primacy.choice.simulation.observed import observed_payoffs
from primacy.choice.simulation.payoffs import Payoffs
from primacy.choice.simulation.problems import Problems
from primacy.choice.tournament import FILES, tournament_problems
from primacy.choice.trials import Trials, as_label, as_labels
from primacy.errors import InputError, unknown_name

MOST_TRIALS = 20_000_000
_CARRIED = ["participant", "block", "trial", "problem", "condition", "set", "p_high"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Bandit:
    """An experiment without its choices. Build one with `from_problems` or `from_trials`.

    Attributes:
        design: One row a trial in playing order: `participant`, `block`, `trial`, and `problem`,
            `condition`, `p_high` and `offered_LABEL` where the design has them.
        distribution: For each row and option, its distribution in `payoffs`.
        shown: For each row and option, whether its payoff is shown even if it is not chosen.
        missed: For each row, whether the trial passes without a choice.
        problems: The table of problems, if the payoffs come from one.
        payoff_description: Where the payoffs come from, for the methods paragraph of a report.
    """

    design: pd.DataFrame = field(repr=False)
    options: tuple[str, ...]
    risky: str | None
    payoffs: Payoffs = field(repr=False)
    distribution: np.ndarray = field(repr=False)
    shown: np.ndarray = field(repr=False)
    missed: np.ndarray = field(repr=False)
    problems: pd.DataFrame | None = field(repr=False)
    payoff_description: str

    @classmethod
    def from_problems(
        cls,
        problems: pd.DataFrame,
        *,
        participants: int | Sequence[str] = 20,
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
        people = participants if isinstance(participants, Integral) else len(participants)  # type: ignore[arg-type]
        for name, count in {"participants": people, "trials": trials, "blocks": blocks}.items():
            check_count(name, count, 1, MOST_TRIALS)
        _check_size(int(people) * blocks * trials)
        labels = range(1, int(people) + 1) if people is participants else participants
        names = pd.Index([as_label(label) for label in labels])  # type: ignore[union-attr]
        if names.has_duplicates:
            raise InputError("Two participants share a name. Name each one once.")
        person, block, trial = np.indices((len(names), blocks, trials)).reshape(3, -1)
        design = {
            "participant": names[person],
            "block": as_labels(pd.Series(block + 1)),
            "trial": trial + 1,
            "problem": checked.names[(person * blocks + block) % len(checked.names)],
        }
        risky = "risky" if "risky" in checked.options else None
        return cls._on(checked, pd.DataFrame(design), checked.options, risky)

    @classmethod
    def from_trials(cls, trials: Trials, *, problems: pd.DataFrame | None = None) -> "Bandit":
        """The experiment that gave `trials`: the same people, blocks, offers, feedback and misses.

        Payoffs follow the table of `problems`, matched by the column `problem`. The tournament has
        its own. Otherwise they are redrawn from those that were seen, and `payoff_description`
        says how.
        """
        frame, options = trials.frame, trials.options
        if problems is None and trials.source.files == tuple(f.name for f in FILES.values()):
            problems = tournament_problems()
        design = frame.filter([*_CARRIED, *(f"offered_{label}" for label in options)])
        forgone = by_option(frame, "forgone", options, np.nan)
        shown = np.zeros((len(frame), len(options)), bool)
        if forgone is not None:
            unchosen = trials.choice_codes[:, None] != np.arange(len(options))
            known = np.isfinite(forgone)
            shown = (known | ~unchosen) & (known & unchosen).any(axis=1, keepdims=True)
        missed = trials.choice_codes < 0
        if problems is not None:
            bandit = cls._on(Problems.of(problems), design, options, trials.risky)
            return replace(bandit, shown=shown, missed=missed)
        payoffs, distribution, method = observed_payoffs(trials)
        return cls(
            design=design,
            options=options,
            risky=trials.risky,
            payoffs=payoffs,
            distribution=distribution,
            shown=shown,
            missed=missed,
            problems=None,
            payoff_description=method,
        )

    @property
    def participants(self) -> tuple[str, ...]:
        """Their names, in playing order."""
        return tuple(self.design["participant"].unique())

    @property
    def offered(self) -> np.ndarray:
        """For each row and option, whether it can be chosen."""
        offered = by_option(self.design, "offered", self.options, True)
        return np.ones_like(self.shown) if offered is None else offered

    @property
    def most_offered(self) -> int:
        """The largest number of options that any one trial offers."""
        return int(self.offered.sum(axis=1).max())

    def with_forgone_payoffs(self) -> "Bandit":
        """The same experiment, showing the payoff of every offered option after each choice."""
        return replace(self, shown=self.offered)

    def recast(self, roles: Sequence[str], *, names: Sequence[str] | None = None) -> "Bandit":
        """The experiment of the participants in `roles`. One may be repeated, under new `names`."""
        who = pd.Index(self.participants).get_indexer(pd.Index(roles))
        if (who < 0).any():
            raise unknown_name("participant", str(roles[who.argmin()]), self.participants)
        first_row, lengths = (each[who] for each in spans(self.design["participant"]))
        _check_size(lengths.sum())
        rows = np.arange(lengths.sum()) + (first_row - lengths.cumsum() + lengths).repeat(lengths)
        cast = pd.Index(roles if names is None else names).repeat(lengths)
        design = self.design.iloc[rows].assign(participant=cast.array)
        design = design if names is None else design.reset_index(drop=True)
        by_row = {name: getattr(self, name)[rows] for name in ("distribution", "shown", "missed")}
        return replace(self, design=design, **by_row)

    @classmethod
    def _on(
        cls, problems: Problems, design: pd.DataFrame, options: tuple[str, ...], risky: str | None
    ) -> "Bandit":
        if "problem" not in design and len(problems.names) > 1:
            raise InputError("The trials have no problem column to match the problems by.")
        names = design.get("problem", pd.Series(problems.names[0], design.index))
        codes, played = pd.factorize(names)
        for kind, labels, known in (
            ("problem", played, problems.names),
            ("option", options, problems.options),
        ):
            for label in sorted(set(labels) - set(known)):
                raise InputError(f"The table of problems has no {kind} {label!r}. Add it there.")
        problem = problems.names.get_indexer(played)[codes]
        distribution = problems.distribution[:, [*map(problems.options.index, options)]][problem]
        for label, exists in zip(options, (distribution >= 0).T, strict=True):
            if not exists.all():
                design = design.assign(
                    **{f"offered_{label}": exists & design.get(f"offered_{label}", True)}
                )
        if problems.p_high is not None:
            design = design.assign(p_high=problems.p_high[problem])
        shown, missed = np.zeros(distribution.shape, bool), np.zeros(len(design), bool)
        method = "Payoffs are drawn from the table of problems."
        return cls(
            design=design,
            options=options,
            risky=risky,
            payoffs=problems.payoffs,
            distribution=distribution.clip(0),
            shown=shown,
            missed=missed,
            problems=problems.table,
            payoff_description=method,
        )


def _check_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(
            f"That design has {trials:,} trials, and the limit is {MOST_TRIALS:,}. Use fewer "
            "participants, problems or trials."
        )
