"""`Task`: an experiment without its choices, which any model can play."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import by_option, spans
from primacy.choice.tasks.design import check_design, check_size
from primacy.choice.trials import as_label, natural_order
from primacy.errors import InputError, unknown_name

Columns = dict[str, Any]
"""Numbers by name, for one trial or for all. `NAME_LABEL` is one array `NAME`, by option."""

# Models number these labels as `Trials` does, so a simulation must too.
_SORTED = ("context", "state", "second_choice")
_MOST_DRAWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """Who plays for how long, and pure JAX functions for what happens on one trial.

    Each function takes `settings` first and `random` last: `draws` fresh uniform numbers in
    [0, 1). The columns that it returns become columns of the simulated trials. A model can
    read them, though those of `respond` only when it learns.

    Attributes:
        design: One row a trial in playing order, as `make_design` gives. A `row` holds its
            numbers, and its labels by position.
        start: `(settings, row, random) -> state`, when a block starts. Only a task that remembers
            something needs it. Without it the state is None.
        present: `(settings, state, row, random) -> columns`, before the choice: a stimulus,
            `context`, `offered`, or each option's `payoff`. `imposed` forces a choice unless it
            is -1, a false `feedback` hides the reward, and `shown` reveals forgone payoffs.
            `probability`, each option's chance of its high payoff, and `better` serve the reports.
        respond: `(settings, state, trial, choice, random) -> (state, columns)`, with a `reward`.
            `trial` is the row with the columns so far. Without it, a choice earns its `payoff`.
            With two stages, it returns a `state` where `trial["stage"]` is 1, and a `reward`
            where that is 2. A missed trial leaves the state as it was.
        settings: Any numbers or arrays, in a dict or a named tuple.
        labels: For each column that holds positions, their labels. With `state` and
            `second_choice`, trials have two stages. `better` names one of the options.
        models: The models that `compare` tries unless it is given others.
        payoff_description: Where the payoffs come from, for the methods paragraph of a report.
        doubt: Why simulating this task would misrepresent the experiment, and what to do about
            it. It is None if nothing is known against it, and only then can it be played.
        shown: For each row and option, whether its payoff is shown even if it is not chosen.
        missed: For each row, whether the trial passes without a choice.
        schedule: Further arrays for `row`, aligned with `design`, that simulated trials lack.
        withheld: The people's own columns in `design`, such as response times, which simulated
            trials get only if a model reads them. Each maps to the doubt that this raises, if any.
        covariates: Columns of the participants, as in `Trials`.
        fingerprints: By participant, a digest of the trials that are replayed. It enters their
            random stream, so that a replay never shares numbers with what made the trials.

    >>> from primacy.choice import make_design, simulate
    >>> def present(settings, state, row, random):
    ...     return {"payoff": 1.0 * (random < settings["chances"])}
    >>> coins = Task(
    ...     "coins", design=make_design(participants=3, trials=10), options=("fair", "bent"),
    ...     present=present, draws=2, settings={"chances": np.array([0.5, 0.8])},
    ... )
    >>> simulate("chance", coins)
    Trials(3 participants, 3 blocks, 30 choices, 0 missed, options ('fair', 'bent'))
    """

    name: str
    _: KW_ONLY
    design: pd.DataFrame
    options: tuple[str, ...]
    start: Callable[..., Any] | None = None
    present: Callable[..., Columns] | None = None
    respond: Callable[..., tuple[Any, Columns]] | None = None
    settings: Any = None
    draws: int = 1
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    models: Sequence[str | Model] = ("usual",)
    risky: str | None = None
    payoff_description: str = "Payoffs follow the task's own rules."
    doubt: str | None = None
    shown: np.ndarray = field(default_factory=lambda: np.zeros((), bool))
    missed: np.ndarray = field(default_factory=lambda: np.zeros((), bool))
    schedule: Mapping[str, np.ndarray] = field(default_factory=dict)
    withheld: Mapping[str, str | None] = field(default_factory=dict)
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    fingerprints: Mapping[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_count("draws", self.draws, 1, _MOST_DRAWS)
        design, options = check_design(self.design), tuple(map(as_label, self.options))
        labels = {name: tuple(map(as_label, each)) for name, each in self.labels.items()}
        if "context" in design and "context" not in labels:
            labels["context"] = natural_order(design["context"])
        for name in labels.keys() & _SORTED:
            if labels[name] != (ordered := natural_order(labels[name])):
                raise InputError(f"List the labels of {name!r} in this order: {ordered}.")
        checked = {
            "design": design,
            "options": options,
            "labels": labels,
            "shown": np.broadcast_to(self.shown, (len(design), len(options))),
            "missed": np.broadcast_to(self.missed, len(design)),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        sizes = f"{len(self.participants):,} participants, {len(self.design):,} trials"
        return f"{type(self).__name__}({self.name!r}, {sizes}, options {self.options})"

    @cached_property
    def participants(self) -> tuple[str, ...]:
        """Their names, in playing order."""
        return tuple(self.design["participant"].iloc[self.spans[0]])

    @cached_property
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Each participant's first row in `design`, and their number of rows."""
        return spans(self.design["participant"])

    @cached_property
    def offered(self) -> np.ndarray:
        """For each row and option, whether it can be chosen."""
        offered = by_option(self.design, "offered", self.options, True)
        return np.broadcast_to(True, self.shown.shape) if offered is None else offered

    @property
    def most_offered(self) -> int:
        """The largest number of options that any one trial offers."""
        return int(self.most_offered_each.max())

    @cached_property
    def most_offered_each(self) -> np.ndarray:
        """The same, for each participant."""
        first = np.maximum.reduceat(self.offered.sum(axis=1), self.spans[0])
        return np.maximum(first, len(self.labels.get("second_choice", ())))

    def with_forgone_payoffs(self) -> Self:
        """The same experiment, showing the payoff of every offered option after each choice."""
        return replace(self, shown=self.offered)

    def recast(self, roles: Sequence[str], *, names: Sequence[str] | None = None) -> Self:
        """The experiment of the participants in `roles`. One may be repeated, under new `names`."""
        who = pd.Index(self.participants).get_indexer(pd.Index(roles))
        if (who < 0).any():
            raise unknown_name("participant", str(roles[who.argmin()]), self.participants)
        first_row, lengths = (each[who] for each in self.spans)
        check_size(lengths.sum())
        rows = np.arange(lengths.sum()) + (first_row - lengths.cumsum() + lengths).repeat(lengths)
        cast = pd.Index(roles if names is None else names)
        design = self.design.iloc[rows].assign(participant=cast.repeat(lengths).array)
        return replace(
            self,
            design=design if names is None else design.reset_index(drop=True),
            covariates=self.covariates.reindex(pd.Index(roles)).set_axis(cast),
            fingerprints={
                name: self.fingerprints[role]
                for name, role in zip(cast, roles, strict=True)
                if role in self.fingerprints
            },
            **self._by_row(rows),
        )

    def for_models(self, models: Iterable[Model]) -> Self:
        """The same experiment, whose simulated trials keep the columns that these models read."""
        entries = [entry for model in models for entry in model.columns]
        return self.keeping([*entries, *(each.partition("=")[0] for each in entries)])

    def keeping(self, columns: Iterable[str]) -> Self:
        """The same experiment, whose simulated trials keep these of the people's own columns."""
        read = self.withheld.keys() & set(columns)
        if not read:
            return self
        doubts = [self.doubt, *(self.withheld[name] for name in sorted(read))]
        withheld = {name: doubt for name, doubt in self.withheld.items() if name not in read}
        return replace(self, withheld=withheld, doubt=next(filter(None, doubts), None))

    def check_playable(self) -> None:
        """Refuse a task that has a `doubt`."""
        if self.doubt:
            raise InputError(self.doubt)

    @property
    def arrays(self) -> Columns:
        """The arrays that a `row` takes from elsewhere than `design`."""
        return {**self.schedule, "missed": self.missed} | (
            {"shown": self.shown} if self.shown.any() else {}
        )

    def _by_row(self, rows: np.ndarray) -> dict[str, Any]:
        """The fields that are aligned with `design`, at these rows."""
        schedule = {name: array[rows] for name, array in self.schedule.items()}
        return {"shown": self.shown[rows], "missed": self.missed[rows], "schedule": schedule}
