"""Trials with two stages: a first choice, the state that it led to, and a choice there."""

from dataclasses import dataclass

import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, matching, named
from primacy.choice.reading.labels import relabel
from primacy.choice.reading.options import Choices, choice_labeller
from primacy.choice.reading.settings import TWO_STEP, Settings
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables.table import Table

_NUMBERED_THROUGH = {"1": "A", "2": "A", "3": "B", "4": "B"}


@dataclass(frozen=True)
class Stages:
    """Each row's `state` and second `choice`, "" for none, and the column behind each role."""

    state: pd.Series
    choice: pd.Series
    roles: dict[str, str]


def read_stages(
    table: Table, columns: Columns, first: Choices, settings: Settings, notes: list[str]
) -> Stages | None:
    if not settings.two_stages:
        if settings.state is not None:
            raise InputError("--state needs --second-choice. With one stage, use --context.")
        return None
    second_column = _column(table, settings.second_choice, names.SECOND_CHOICES, "second-choice")
    if second_column in (None, columns.choice):
        raise InputError(f"{table.name}: name the second stage's column with --second-choice.")
    roles = {"second_choice": str(second_column)}
    label = choice_labeller(settings)
    second = relabel(table.cells[second_column], label)
    second = second if settings.keep_case else second.str.lower()
    if state_column := _column(table, settings.state, names.STATES, "state"):
        roles["state"], state = state_column, relabel(table.cells[state_column], label)
    elif set(second) - {""} == set(_NUMBERED_THROUGH):
        state = second.map(_NUMBERED_THROUGH).fillna("")
        notes.append("Second choices 1 and 2 count as made in state A, and 3 and 4 in state B.")
    else:
        raise InputError(f"{table.name}: name the second stage's state with --state.")
    state = state.where(first.codes >= 0, "")
    if (stray := (state == "") & (second != "")).any():
        notes.append(f"{stray.sum():,} second choices without a first or a state count as missed.")
    second = _within_states(second.mask(stray, ""), state)
    if settings.task in (None, TWO_STEP):
        _check_two_by_two(table, first.labels, state, second)
    return Stages(state, second, roles)


def _column(table: Table, given: str | None, usual: frozenset[str], flag: str) -> str | None:
    found = matching(table, usual) if given is None else list(named(table, given))
    if len(found) > 1:
        raise InputError(f"{table.name}: choose one of {listing(found)} with --{flag}.")
    return found[0] if found else None


def _within_states(second: pd.Series, state: pd.Series) -> pd.Series:
    """Options that each belong to one state are numbered within it."""
    made = second != ""
    states = state[made].groupby(second[made]).agg(["first", "nunique"])
    if states.empty or states["nunique"].max() > 1 or states["first"].value_counts().max() < 2:
        return second
    owners = states["first"].loc[list(natural_order(states.index))]
    return second.map((owners.groupby(owners).cumcount() + 1).astype("str")).fillna("")


def _check_two_by_two(
    table: Table, options: tuple[str, ...], state: pd.Series, second: pd.Series
) -> None:
    found = {"first choices": options}
    found["states"], found["second choices"] = (natural_order(c[c != ""]) for c in (state, second))
    for kind, labels in found.items():
        if len(labels) > 2:
            raise InputError(
                f"{table.name}: the two-step task has two {kind}, and these trials have "
                f"{listing(labels)}. If one marks a miss, name it, as in --missed={labels[0]}."
            )
