"""`Trials`: the checked table of choices that people, models and networks all produce."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from primacy.errors import InputError, unknown_name

_LABELS: tuple[str, ...] = ("participant", "block", "problem", "condition", "context", "choice")
_LABELS += ("state", "second_choice", "better")
_NUMBERS = ("reward", "trial", "gain", "loss")
_FIRST = ("participant", "block", "trial", "choice", "reward")


@dataclass(frozen=True)
class Source:
    """How a table was read: the files, the column behind each role, and what to look out for."""

    files: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    keep_case: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Trial-by-trial choices, one row a trial, in playing order.

    `frame` needs `participant`, `choice` (missing on a missed trial) and `reward` (missing where
    no feedback was given: the choice is scored, and teaches nothing). It may have:

    - `block`, `trial`, `problem` and `condition`.
    - `context`, the stimulus or pair. Each has values of its own within a block.
    - `forced`, true where the choice was imposed: it teaches, and is not scored.
    - `state` and `second_choice`, for two stages. Every state has the same second options.
    - `offered_LABEL`, whether that option was on offer, and `forgone_LABEL`, its payoff where that
      was shown (if it was chosen, the reward).
    - The schedule, shown or not: `payoff_LABEL`, what that option would have paid;
      `probability_LABEL`, its chance of the high payoff; and `better`, the better option's label.
    - `p_high`, the chance of the risky option's high payoff.
    - `gain` and `loss`, the sizes of the reward's parts. Other columns are carried along.

    `covariates` has a row for each participant. `read_trials` fills it with the table of
    participants, the other columns that differ only between them, and `file` where files hold
    several each. `task` names the kind of task.

    Participants and blocks keep the order in which they first appear. Rows are sorted by `trial`
    within a block, which then counts from 1, and each row keeps its index label.

    >>> table = pd.DataFrame({"participant": 7, "choice": ["b", None, "a"], "reward": [1, None, 0]})
    >>> Trials(table, risky="b")
    Trials(1 participant, 1 block, 2 choices, 1 missed, options ('a', 'b'))
    """

    frame: pd.DataFrame
    _: KW_ONLY
    options: tuple[str, ...] = ()
    risky: str | None = None
    task: str | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        frame = _in_playing_order(_typed(self.frame))
        options = tuple(map(as_label, self.options)) or natural_order(frame["choice"].dropna())
        risky = None if self.risky is None else as_label(self.risky)
        _check_options(frame, options, risky)
        _check_stages(frame)
        checked = {
            "frame": _with_schedule(frame, options),
            "options": options,
            "risky": risky,
            "covariates": _by_participant(self.covariates, frame["participant"]),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"Trials({self.describe()})"

    def describe(self) -> str:
        """The counts of participants, blocks, choices and misses, and the options."""
        missed = int((self.choice_codes < 0).sum())
        counts = {
            "participant": len(self.participants),
            "block": int(self.block_codes[-1]) + 1,
            "choice": len(self) - missed,
        }
        sizes = ", ".join(f"{n:,} {name}{'s' * (n != 1)}" for name, n in counts.items())
        special = self.special_counts()
        special |= {"contexts": len(self.contexts) * (len(self.contexts) > 1)}
        more = "".join(f"{n:,} {name}, " for name, n in special.items() if n)
        shown = self.options if len(self.options) <= 12 else (*self.options[:12], "...")
        return f"{sizes}, {missed:,} missed, {more}options {shown}"

    def special_counts(self) -> dict[str, int]:
        """How many choices were `forced`, and how many had an outcome that was `unseen`."""
        made = self.choice_codes >= 0
        finished = self.second_choice_codes >= 0 if self.states else made
        unseen = finished & self.frame["reward"].isna().to_numpy()
        return {"forced": int((made & ~self.scored).sum()), "unseen": int(unseen.sum())}

    @cached_property
    def participants(self) -> tuple[str, ...]:
        """Their names, in playing order."""
        return tuple(self.frame["participant"].unique())

    @cached_property
    def block_codes(self) -> NDArray[np.intp]:
        """Each row's block, counted from 0 through the whole table."""
        return np.cumsum(self.frame["trial"].to_numpy() == 1) - 1

    @cached_property
    def choice_codes(self) -> NDArray[np.intp]:
        """Each row's choice as a position in `options`, or -1 on a missed trial."""
        return self._codes("choice", self.options)

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        """The rows on which a choice was made and was not forced."""
        made = self.choice_codes >= 0
        return made & ~self.frame["forced"].to_numpy() if "forced" in self.frame else made

    @cached_property
    def contexts(self) -> tuple[str, ...]:
        """The labels in `context`; none without that column."""
        return self._labels("context")

    @cached_property
    def context_codes(self) -> NDArray[np.intp]:
        """Each row's context as a position in `contexts`; 0 throughout where there are none."""
        return np.maximum(self._codes("context", self.contexts), 0)

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The labels of the second stage's states; none where trials have one stage."""
        return self._labels("state") if "second_choice" in self.frame else ()

    @cached_property
    def state_codes(self) -> NDArray[np.intp]:
        """Each row's state as a position in `states`, or -1 where none was reached."""
        return self._codes("state", self.states)

    @cached_property
    def second_options(self) -> tuple[str, ...]:
        """The labels in `second_choice`; none where trials have one stage."""
        return self._labels("second_choice")

    @cached_property
    def second_choice_codes(self) -> NDArray[np.intp]:
        """Each row's second choice as a position in `second_options`, or -1 for none."""
        return self._codes("second_choice", self.second_options)

    def select(self, mask: ArrayLike) -> Trials:
        """The rows where `mask` holds, with the same options. Trials count from 1 again."""
        return replace(self, frame=self.frame.loc[mask])

    def _labels(self, column: str) -> tuple[str, ...]:
        return natural_order(self.frame[column].dropna()) if column in self.frame else ()

    def _codes(self, column: str, labels: tuple[str, ...]) -> NDArray[np.intp]:
        if not labels:
            return np.full(len(self), -1)
        codes, found = pd.factorize(self.frame[column])
        return np.array([*map(labels.index, found), -1])[codes]


def has_meaning(column: str, options: Iterable[str]) -> bool:
    """Whether `Trials` with these options gives a column of this name a role."""
    kind, _, label = column.partition("_")
    by_option = kind in ("offered", "payoff", "probability") and label in options
    return (
        by_option
        or column.startswith("forgone_")
        or column in (*_LABELS, *_NUMBERS, "forced", "p_high")
    )


def as_label(value: Any) -> str:
    """The text of an identifier. A number that is whole has no decimals: 1.0 is `1`."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if whole else str(value)


def as_labels(column: pd.Series) -> pd.Series:
    """`as_label` of every cell. Missing cells stay missing."""
    if column.dtype == "str":
        return column
    codes, values = pd.factorize(column)
    labels = pd.array([as_label(value) for value in values], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), index=column.index)


def natural_order(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct labels, with the numbers in them sorted by value.

    >>> natural_order(["run10", "run2", "run2"]), natural_order(["1", "-1", "0.5"])
    (('run2', 'run10'), ('-1', '0.5', '1'))
    """
    distinct = labels.unique() if isinstance(labels, pd.Series) else set(labels)
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label) for label in distinct):
        return tuple(sorted(distinct, key=lambda label: (float(label), label)))

    def padded(label: str) -> tuple[str, str]:
        return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label), label

    return tuple(sorted(distinct, key=padded))


def _typed(given: pd.DataFrame) -> pd.DataFrame:
    for name in ("participant", "choice", "reward"):
        if name not in given:
            raise InputError(f"Trials need a column {name!r}. read_trials finds it by other names.")
    if given.empty:
        raise InputError("There are no trials. Check the data and any selection of rows.")
    frame = given.assign(block=given.get("block", "1"))
    for name in frame.columns:
        if name in _LABELS:
            frame[name] = as_labels(frame[name])
        elif (name in _NUMBERS or str(name).startswith("forgone_")) and frame[name].dtype != float:
            frame[name] = _as_numbers(frame[name])
    if "loss" in frame:
        frame["loss"] = frame["loss"].abs()
    for name in frame.columns.intersection(["participant", "block", "trial", "problem", "context"]):
        _refuse(frame, frame[name].isna(), f"has no {name}. Fill it in, or drop the row")
    if "forced" in frame and frame["forced"].dtype != bool:
        raise InputError("The column 'forced' must hold True or False.")
    chosen = frame["choice"].notna()
    _refuse(frame, chosen & np.isinf(frame["reward"]), "has an infinite reward. Correct it")
    return frame.assign(reward=frame["reward"].where(chosen) + 0.0)  # Adding 0 turns -0.0 into 0.


def _as_numbers(column: pd.Series) -> pd.Series:
    try:
        return column.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers: {error}.") from error


def _in_playing_order(frame: pd.DataFrame) -> pd.DataFrame:
    person = pd.factorize(frame["participant"])[0]
    block = pd.factorize(person * len(frame) + pd.factorize(frame["block"])[0])[0]
    trial = frame["trial"].to_numpy() if "trial" in frame else np.arange(len(frame))
    order = np.lexsort((trial, block, person))
    if (np.diff(order) < 0).any():  # With many options, a needless copy takes much memory.
        frame, block, trial = frame.iloc[order], block[order], trial[order]
    starts = np.diff(block, prepend=-1) != 0
    _refuse(
        frame,
        ~starts & (np.diff(trial, prepend=np.nan) == 0),
        "repeats a participant, block and trial. Drop it, or tell the blocks apart",
    )
    rows = np.arange(len(frame))
    frame = frame.assign(trial=rows - np.maximum.accumulate(rows * starts) + 1)
    return pd.concat([frame[list(_FIRST)], frame.drop(columns=list(_FIRST))], axis=1)


def _check_options(frame: pd.DataFrame, options: tuple[str, ...], risky: str | None) -> None:
    if not options:
        raise InputError("No trial has a choice. Check which column holds the choices.")
    if len(set(options)) < len(options):
        raise InputError(f"The options {options} repeat a label. Name each option once.")
    named = {*frame["choice"].dropna().unique(), risky or options[0]}
    named.update(frame["better"].dropna().unique() if "better" in frame else ())
    if unknown := named.difference(options):
        raise unknown_name("option", min(unknown), options)
    for label in options:
        if (offered := frame.get(f"offered_{label}")) is not None:
            if offered.dtype != bool:
                raise InputError(f"The column {offered.name!r} must hold True or False.")
            absent = (frame["choice"] == label) & ~offered
            _refuse(frame, absent, f"chooses {label!r}, which was not offered. Check the offers")


def _check_stages(frame: pd.DataFrame) -> None:
    if "second_choice" not in frame:
        return
    if "state" not in frame:
        raise InputError("Trials with a 'second_choice' need a column 'state' too.")
    first, state, second = (frame[name].notna() for name in ("choice", "state", "second_choice"))
    _refuse(frame, state & ~first, "has a state but no first choice. Make the state missing too")
    _refuse(frame, second & ~state, "has a second choice but no state. Fill it in")
    unearned = frame["reward"].notna() & ~second
    _refuse(frame, unearned, "has a reward but no second choice. Make the reward missing too")


def _with_schedule(frame: pd.DataFrame, options: tuple[str, ...]) -> pd.DataFrame:
    names = [kind + label for kind in ("payoff_", "probability_") for label in options]
    for name in frame.columns.intersection(names):
        if frame[name].dtype != float:
            frame = frame.assign(**{name: _as_numbers(frame[name])})
        if name.startswith("probability_"):
            outside = (frame[name] < 0) | (frame[name] > 1)
            _refuse(frame, outside, f"has a {name} outside 0 to 1. Correct it")
    return frame


def _by_participant(covariates: pd.DataFrame, participants: pd.Series) -> pd.DataFrame:
    wanted = pd.Index(participants.unique(), name="participant")
    if "participant" in covariates:
        covariates = covariates.set_index("participant")
    if covariates.columns.empty:
        return pd.DataFrame(index=wanted)
    names = pd.Index([as_label(name) for name in covariates.index], dtype="str")
    if names.has_duplicates:
        raise InputError(f"The covariates list {names[names.duplicated()][0]!r} twice. Drop one.")
    if len(absent := wanted.difference(names)):
        raise InputError(f"The covariates have no row for participant {absent[0]!r}. Add one.")
    return covariates.set_axis(names).reindex(wanted)


def _refuse(frame: pd.DataFrame, faulty: ArrayLike, fault: str) -> None:
    if np.any(faulty):
        raise InputError(f"The row with index {frame.index[np.argmax(faulty)]} {fault}.")
