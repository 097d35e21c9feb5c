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

_LABELS = ("participant", "block", "problem", "condition", "choice")
_FIRST = ("participant", "block", "trial", "choice", "reward")


@dataclass(frozen=True)
class Source:
    """How a table was read: the files, the column behind each role, and what to look out for."""

    files: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Trial-by-trial choices, one row a trial, in playing order.

    `frame` needs `participant`, `choice` (missing on a missed trial) and `reward`. It may have
    `block`, `trial`, `problem`, `condition`, `offered_LABEL` (whether that option was on offer)
    and `forgone_LABEL` (its payoff, where that was shown; if it was chosen, the reward). Other
    columns are carried along.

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
    source: Source = field(default_factory=Source)

    def __post_init__(self) -> None:
        frame = _in_playing_order(_typed(self.frame))
        options = tuple(map(as_label, self.options)) or natural_order(frame["choice"].dropna())
        risky = None if self.risky is None else as_label(self.risky)
        _check_options(frame, options, risky)
        for name, value in (("frame", frame), ("options", options), ("risky", risky)):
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
        return f"{sizes}, {missed:,} missed, options {self.options}"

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
        codes, labels = pd.factorize(self.frame["choice"])
        return np.array([*map(self.options.index, labels), -1])[codes]

    def select(self, mask: ArrayLike) -> Trials:
        """The rows where `mask` holds, with the same options. Trials count from 1 again."""
        return replace(self, frame=self.frame.loc[mask])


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
        elif name in ("reward", "trial") or str(name).startswith("forgone_"):
            frame[name] = _as_numbers(frame[name])
    for name in frame.columns.intersection(["participant", "block", "trial", "problem"]):
        _refuse(frame, frame[name].isna(), f"has no {name}. Fill it in, or drop the row")
    chosen = frame["choice"].notna()
    _refuse(
        frame,
        chosen & ~np.isfinite(frame["reward"]),
        "has a choice but no finite reward. Fill it in, or make the choice missing too",
    )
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
    frame, block, trial = frame.iloc[order], block[order], trial[order]
    starts = np.diff(block, prepend=-1) != 0
    _refuse(
        frame,
        ~starts & (np.diff(trial, prepend=np.nan) == 0),
        "repeats a participant, block and trial. Drop it, or tell the blocks apart",
    )
    rows = np.arange(len(frame))
    frame = frame.assign(trial=rows - np.maximum.accumulate(rows * starts) + 1)
    return frame[[*_FIRST, *(name for name in frame.columns if name not in _FIRST)]]


def _check_options(frame: pd.DataFrame, options: tuple[str, ...], risky: str | None) -> None:
    if not options:
        raise InputError("No trial has a choice. Check which column holds the choices.")
    if len(set(options)) < len(options):
        raise InputError(f"The options {options} repeat a label. Name each option once.")
    for label in {*frame["choice"].dropna().unique(), risky or options[0]}.difference(options):
        raise unknown_name("option", label, options)
    for label in options:
        if (offered := frame.get(f"offered_{label}")) is not None:
            if offered.dtype != bool:
                raise InputError(f"The column {offered.name!r} must hold True or False.")
            absent = (frame["choice"] == label) & ~offered
            _refuse(frame, absent, f"chooses {label!r}, which was not offered. Check the offers")


def _refuse(frame: pd.DataFrame, faulty: ArrayLike, fault: str) -> None:
    if np.any(faulty):
        raise InputError(f"The row with index {frame.index[np.argmax(faulty)]} {fault}.")
