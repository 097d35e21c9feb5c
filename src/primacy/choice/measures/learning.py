"""How choices change with trials and outcomes: the plots that each kind of task is known by."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.measures.intervals import share_interval
from primacy.choice.measures.offers import DesignError, clusters, free_choices, has_offers, on_offer
from primacy.choice.trials import Trials, natural_order

KEYS = ["measure", "series", "trial", "after"]
MOST_SERIES, MOST_POINTS = 8, 20
BEFORE_REVERSAL, AFTER_REVERSAL = 5, 10
# Options that trade places more often than this drift, and do not reverse.
_SHORTEST_USUAL_RUN = 5
_LEAST_TRANSFER_CHOICES = 20
_THINNEST_STRETCH = 0.2  # Of the choices in the fullest.


def learning_curves(trials: Trials) -> pd.DataFrame:
    """The shares of choices that describe learning in this task, as one long table.

    A row has a `measure`, a `series`, and either a `trial` or the outcome that it comes `after`;
    then the `share` of `choices`, with its clustered 95% interval (`low`, `high`). The measures,
    as far as the data support them and with the most telling first:

    - `two_step_stay`: repeating the first choice, by the last transition and outcome.
    - `reversal`: choosing the better option, by trial from a reversal, which falls on trial 1.
    - `accuracy`: choosing the better option; `paid_more`, where only payoffs are known.
    - `preference`: choosing each option, or one option in each context.
    - `wins`: winning, in each context, where nothing says which option was better.
    - `transfer`: choosing each option where it was offered without feedback.
    - `stay`: repeating a choice after a win, which beats the mean reward, and after a loss.

    Trials count within a context, and are joined into at most 20 stretches, each named by its last
    `trial`. One with under a fifth of the fullest's choices is left out. Past 8 contexts, curves
    are split by condition, or pooled. `preference` needs at most 8 options, which do not reverse.

    >>> table = {"participant": 1, "choice": list("aabbb"), "reward": [1, 0, 0, 1, 1]}
    >>> curves = learning_curves(Trials(pd.DataFrame(table)))
    >>> curves.query("measure == 'stay'")[["after", "share", "choices"]].to_numpy().tolist()
    [['win', 1.0, 2], ['loss', 0.5, 2]]
    """
    rows = [
        (name, *key, each["event"].mean(), *share_interval(each, each["event"])[1:], len(each))
        for name, events in events_of(trials)
        for key, each in events.groupby(KEYS[1:], dropna=False, observed=True)
    ]
    if not rows:
        raise DesignError("No free choice was made between two options.")
    return pd.DataFrame(rows, columns=[*KEYS, "share", "low", "high", "choices"])


def mean_curves(runs: Iterable[Trials]) -> pd.DataFrame:
    """The `share` of `learning_curves`, averaged over simulated experiments."""
    shares = [
        events.groupby(KEYS[1:], dropna=False, observed=True, as_index=False)
        .agg(share=("event", "mean"))
        .astype({"series": "str", "after": "str"})
        .assign(measure=name)
        for trials in runs
        for name, events in events_of(trials)
    ]
    return pd.concat(shares).groupby(KEYS, dropna=False, sort=False, as_index=False).mean()


@dataclass(frozen=True, eq=False)
class _Choices:
    """The trials, with what the measures share. An episode is one context in one block."""

    trials: Trials

    @cached_property
    def units(self) -> pd.DataFrame:
        return clusters(self.trials)

    @cached_property
    def free(self) -> NDArray[np.bool_]:
        return free_choices(self.trials)

    @cached_property
    def taught(self) -> NDArray[np.bool_]:
        """Free choices with feedback."""
        return self.free & self.trials.frame["reward"].notna().to_numpy()

    @cached_property
    def episode(self) -> NDArray[np.intp]:
        contexts = len(self.trials.contexts) + 1
        return self.trials.block_codes * contexts + self.trials.context_codes

    @cached_property
    def previous(self) -> NDArray[np.intp]:
        """The row before each in its episode, or -1."""
        rows = pd.Series(np.arange(len(self.trials)))
        return rows.groupby(self.episode).shift(fill_value=-1).to_numpy()

    @cached_property
    def stretch(self) -> NDArray[np.intp]:
        """The last trial of each row's stretch, counting the trials of its episode."""
        step = self.units.groupby(self.episode).cumcount().to_numpy()
        width = -(-(step[self.taught].max(initial=0) + 1) // MOST_POINTS)
        return (step // width + 1) * width

    @cached_property
    def charted(self) -> NDArray[np.bool_]:
        """`taught`, less the stretches that few episodes reach, as when cues come at random."""
        counts = np.bincount(self.stretch, self.taught)
        return self.taught & (counts >= _THINNEST_STRETCH * counts.max())[self.stretch]

    @cached_property
    def kinds(self) -> pd.Series | None:
        """The contexts or else the conditions, if they are few enough to draw."""
        for _, labels in self.trials.frame.filter(["context", "condition"]).items():
            if 1 < labels[self.taught].nunique() <= MOST_SERIES:
                return labels.fillna("none")
        return None

    @cached_property
    def better(self) -> NDArray[np.intp]:
        """The option with the better prospects, or -1 where that is not known."""
        if "better" in self.trials.frame:
            return pd.Index(self.trials.options).get_indexer(pd.Index(self.trials.frame["better"]))
        return self.largest("probability")

    @cached_property
    def reverses(self) -> NDArray[np.bool_]:
        """The rows whose better option is not that of the row before."""
        before = np.where(self.previous >= 0, self.better[self.previous], -1)
        return (self.better != before) & (np.minimum(self.better, before) >= 0)

    @cached_property
    def side(self) -> NDArray[np.float64]:
        """1 for a win, which beats the mean reward of its problem and context; -1 for a loss."""
        reward = self.trials.frame["reward"].reset_index(drop=True)
        usual = reward.groupby([self.units["problem"], self.trials.context_codes]).transform("mean")
        return np.sign((reward - usual).round(9)).to_numpy()

    @cached_property
    def last_outcome(self) -> pd.Categorical:
        """Whether the choice before won or lost; missing if it showed no reward."""
        side = self.side[self.previous]
        codes = np.select([self.previous < 0, side > 0, side < 0], [-1, 0, 1], -1)
        return pd.Categorical.from_codes(codes, ["win", "loss"])

    def largest(self, prefix: str) -> NDArray[np.intp]:
        """The offered option with the largest `PREFIX_LABEL`; -1 on a tie, or if one lacks it."""
        names = [f"{prefix}_{label}" for label in self.trials.options]
        if not set(names) <= set(self.trials.frame):
            return np.full(len(self.trials), -1)
        numbers = np.where(on_offer(self.trials), self.trials.frame[names].to_numpy().T, -np.inf)
        alone = (numbers == numbers.max(axis=0)).sum(axis=0) == 1
        return np.where(alone, numbers.argmax(axis=0), -1)

    def events(
        self, rows: np.ndarray, event: np.ndarray, series: Any, trial: Any = None, after: Any = None
    ) -> pd.DataFrame:
        """The rows that count, each with its `event` and its place in the plot."""
        if isinstance(series, pd.Series):
            series = pd.Categorical(series, natural_order(series))
        trial = np.nan if trial is None else trial * 1.0
        return self.units.assign(event=event, series=series, trial=trial, after=after)[rows]

    def accuracy(self, best: np.ndarray) -> pd.DataFrame:
        series = "all" if self.kinds is None else self.kinds
        correct = self.trials.choice_codes == best
        return self.events(self.charted & (best >= 0), correct, series, self.stretch)

    def staying(self, series: Any, rows: Any = True) -> pd.DataFrame:
        choice = self.trials.choice_codes
        before = choice[self.previous]
        possible = on_offer(self.trials)[before, np.arange(len(choice))]
        counted = rows & self.free & possible & ~pd.isna(self.last_outcome)
        return self.events(counted, choice == before, series, after=self.last_outcome)


def _two_step_stay(choices: _Choices) -> Iterator[pd.DataFrame]:
    """A transition is common if the option mostly led this participant to that state."""
    trials = choices.trials
    if trials.states:
        units = choices.units.assign(choice=trials.choice_codes, state=trials.state_codes)
        by_choice = units[units["state"] >= 0].groupby(["participant", "choice"])
        counts = units.groupby(["participant", "choice", "state"]).transform("size")
        share = counts / by_choice.transform("size")
        lead = (share - 1 / len(trials.states)).to_numpy()[choices.previous]
        kind = pd.Categorical.from_codes((lead < 0).astype(int), ["common", "rare"])
        yield choices.staying(kind, np.abs(lead) > 0)


def _reversal(choices: _Choices) -> Iterator[pd.DataFrame]:
    better, reverses = choices.better, choices.reverses
    if not reverses.any() or (has_offers(choices.trials) and not choices.trials.contexts):
        return
    run = pd.Series(reverses).groupby(choices.episode).cumsum()
    runs = run.groupby([choices.episode, run])
    if runs.size().median() < _SHORTEST_USUAL_RUN:
        return
    correct, counted = choices.trials.choice_codes == better, choices.free & (better >= 0)
    since, until = runs.cumcount().to_numpy() + 1, -runs.cumcount(ascending=False).to_numpy()
    ends = (run < run.groupby(choices.episode).transform("max")).to_numpy()
    yield choices.events(counted & ends & (until > -BEFORE_REVERSAL), correct, "all", until)
    follows = (run > 0).to_numpy() & (since <= AFTER_REVERSAL)
    yield choices.events(counted & follows, correct, "all", since)


def _accuracy(choices: _Choices) -> Iterator[pd.DataFrame]:
    yield choices.accuracy(choices.better)


def _paid_more(choices: _Choices) -> Iterator[pd.DataFrame]:
    if (choices.better < 0).all() and choices.trials.risky is None:
        yield choices.accuracy(np.maximum(choices.largest("payoff"), choices.largest("forgone")))


def _wins(choices: _Choices) -> Iterator[pd.DataFrame]:
    trials = choices.trials
    if len(trials.contexts) > 1 and trials.risky is None and (choices.better < 0).all():
        series = "all" if choices.kinds is None else choices.kinds
        yield choices.events(choices.charted, choices.side > 0, series, choices.stretch)


def _preference(choices: _Choices) -> Iterator[pd.DataFrame]:
    trials, kinds = choices.trials, choices.kinds
    if trials.states or len(trials.options) > MOST_SERIES or choices.reverses.any():
        return
    if len(trials.options) == 2 and not has_offers(trials):
        label = trials.risky or trials.options[-1]
        series = label if kinds is None else f"{label} in " + kinds
        chosen = trials.choice_codes == trials.options.index(label)
        yield choices.events(choices.charted, chosen, series, choices.stretch)
    # Over contexts that favour different options, the same options' shares would hide all learning.
    elif (choices.better < 0).all() if has_offers(trials) else len(trials.contexts) < 2:
        yield from _each_option(choices, choices.charted, choices.stretch)


def _transfer(choices: _Choices) -> Iterator[pd.DataFrame]:
    trials = choices.trials
    untaught = choices.free & trials.frame["reward"].isna().to_numpy()
    few = len(trials.options) <= MOST_POINTS
    if has_offers(trials) and few and untaught.sum() >= _LEAST_TRANSFER_CHOICES:
        yield from _each_option(choices, untaught, None)


def _stay(choices: _Choices) -> Iterator[pd.DataFrame]:
    if not choices.trials.states:
        yield choices.staying("all")


def _each_option(choices: _Choices, rows: np.ndarray, trial: Any) -> Iterator[pd.DataFrame]:
    labels = choices.trials.options
    for option, offered in enumerate(on_offer(choices.trials)):
        series = pd.Categorical.from_codes(np.full(len(rows), option), labels)
        yield choices.events(rows & offered, choices.trials.choice_codes == option, series, trial)


_MEASURES: dict[str, Callable[[_Choices], Iterator[pd.DataFrame]]] = {
    "two_step_stay": _two_step_stay,
    "reversal": _reversal,
    "accuracy": _accuracy,
    "paid_more": _paid_more,
    "preference": _preference,
    "wins": _wins,
    "transfer": _transfer,
    "stay": _stay,
}


def events_of(trials: Trials) -> Iterator[tuple[str, pd.DataFrame]]:
    """By measure, the rows that count, indexed by position, with their `event` and `KEYS`."""
    choices = _Choices(trials)
    for name, measure in _MEASURES.items():
        yield from ((name, events) for events in measure(choices) if len(events))
