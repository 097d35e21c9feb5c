"""What each choice paid, and what the other options would have paid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns
from primacy.choice.reading.labels import plain
from primacy.choice.reading.options import Choices, labelled_columns
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError, unknown_name
from primacy.tables import numbers
from primacy.tables.table import Table, name_key

_OWN_FORMAT = {"participant", "block", "trial", "choice", "reward"}


def payoff_columns(
    table: Table, choices: Choices, settings: Settings, notes: list[str]
) -> tuple[str, str]:
    """The role of the options' payoffs, `payoffs` or `forgone`, and the list of their columns."""
    if settings.payoffs is not None and settings.forgone is not None:
        raise InputError("Give --payoffs if only the chosen one was shown, or else --forgone.")
    if settings.payoffs is not None:
        return "payoffs", settings.payoffs
    own = [f"forgone_{label}" for label in choices.labels]
    if settings.forgone is None and _OWN_FORMAT.union(own) <= set(table.columns):
        notes.append(
            f"The payoffs in {listing(own)} count as shown, even if not chosen. If they were not, "
            "pass --forgone none."
        )
        return "forgone", ",".join(own)
    return "forgone", settings.forgone or ""


def read_payoffs(
    table: Table, text: str, choices: Choices, offered: np.ndarray | None
) -> np.ndarray | None:
    """Rows by options, NaN where the table has no payoff."""
    if not (listed := labelled_columns(table, text)):
        return None
    payoffs = np.full((len(table), len(choices.labels) + 1), np.nan)  # The last is for -1.
    owners: list[np.ndarray | int]
    if len(listed) == 1 and not listed[0][0]:
        owners = [_not_chosen(choices, offered)]
    else:
        owners = _owners([label for label, _ in listed], choices)
    for (_, column), owner in zip(listed, owners, strict=True):
        payoffs[np.arange(len(table)), owner] = table.numbers(column)
    return payoffs[:, :-1]


def read_rewards(
    table: Table,
    columns: Columns,
    choice: np.ndarray,
    payoffs: np.ndarray | None,
    settings: Settings,
    notes: list[str],
) -> np.ndarray:
    """The reward of each row. It is NaN exactly on the trials that count as missed."""
    made = choice >= 0
    terms = [sign * _term(table, name, made, settings) for name, sign in columns.reward.items()]
    notes.extend(_doubtful_signs(columns, terms))
    if payoffs is not None:
        listed = np.where(made, payoffs[np.arange(len(made)), choice], np.nan)
        terms = terms or [listed]
        _check_payoffs(table, columns, np.sum(terms, axis=0), listed)
    if not terms:
        raise InputError(f"{table.name}: nothing holds the rewards. Name a column with --reward.")
    unpaid = made & np.isnan(terms).any(axis=0)
    if unpaid.any():
        if settings.missing_reward == "refuse":
            raise _unpaid(table, columns, unpaid)
        notes.append(
            f"{unpaid.sum():,} choices without a reward count as {settings.missing_reward}."
        )
    reward = np.nansum(terms, axis=0)
    counted = made & (~unpaid | (settings.missing_reward == "zero"))
    return np.where(counted, reward.round(12) if terms[1:] else reward, np.nan)


def _doubtful_signs(columns: Columns, terms: list[np.ndarray]) -> Iterator[str]:
    for name, term in zip(columns.reward, terms, strict=True):
        if terms[1:] and name_key(name) in names.LOSSES and (term > 0).any():
            yield f"The column {name!r} raises the reward. Check its sign in --reward."


def _check_payoffs(table: Table, columns: Columns, reward: np.ndarray, listed: np.ndarray) -> None:
    if (differ := np.isfinite(reward - listed) & ~np.isclose(reward, listed)).any():
        row = int(differ.argmax())
        problem = (
            f"is not the chosen option's payoff, {listed[row]:g}. Check the order of the payoff "
            "columns, or name each as LABEL=COLUMN."
        )
        raise table.error(row, next(iter(columns.reward)), problem)


def _owners(labels: list[str], choices: Choices) -> list[np.ndarray | int]:
    """The option that each payoff column belongs to: always the same, or row by row."""
    known: dict[str, np.ndarray | int] = {label: i for i, label in enumerate(choices.labels)}
    if not any(labels):
        in_order = choices.slots or known
        if len(labels) != len(in_order):
            raise InputError(
                f"There are {len(labels)} payoff columns for {len(in_order)} options "
                f"({listing(in_order)}). Give one for each, in that order, or use --offered."
            )
        return list(in_order.values())
    known |= choices.slots
    for label in set(labels).difference(known):
        raise unknown_name("option", label, known)
    return [known[label] for label in labels]


def _not_chosen(choices: Choices, offered: np.ndarray | None) -> np.ndarray:
    others = np.arange(len(choices.labels)) != choices.codes[:, None]
    others = (others if offered is None else others & offered) & (choices.codes[:, None] >= 0)
    if others.sum(axis=1).max() > 1:
        raise InputError(
            "One column of forgone payoffs needs two options on offer. Give a column for each."
        )
    return np.where(others.any(axis=1), others.argmax(axis=1), -1)


def _term(table: Table, column: str, made: np.ndarray, settings: Settings) -> np.ndarray:
    """One column as numbers. Whatever stands in it on a missed trial does not matter."""
    cells = table.cells[column].where(made, "")
    codes = {"true": 1.0, "false": 0.0} | _reward_codes(settings.reward_codes)
    positions, distinct = pd.factorize(cells)
    coded = np.array([codes.get(plain(cell).casefold(), np.nan) for cell in distinct])[positions]
    rest = replace(table, cells=table.cells.assign(**{column: cells.where(np.isnan(coded), "")}))
    try:
        return np.where(np.isnan(coded), rest.numbers(column), coded)
    except InputError as error:
        if np.isfinite(rest.numbers(column, strict=False)).any():
            raise
        raise InputError(f"{error} For words, use --reward-codes win=1,lose=0.") from error


def _reward_codes(text: str | None) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",")] if text else []
    values = numbers.parse(pd.Series([value.strip() for *_, value in pairs], dtype="str"), ".")
    if np.isnan(values).any() or not all(code.strip() for code, *_ in pairs):
        raise InputError(f"--reward-codes {text!r} must be a list of CODE=NUMBER: win=1,lose=0.")
    return {plain(c.strip()).casefold(): float(v) for (c, *_), v in zip(pairs, values, strict=True)}


def _unpaid(table: Table, columns: Columns, unpaid: np.ndarray) -> InputError:
    row = int(unpaid.argmax())
    cells = [f"{name!r} holds {table.cells[name].iloc[row]!r}" for name in columns.reward]
    return table.error(
        row,
        columns.choice,
        f"is a choice without a reward ({', '.join(cells) or 'its payoff is empty'}); rows like "
        f"this: {unpaid.sum():,}. If that label marks a miss, use --missed. Otherwise fill the "
        "reward in, drop the rows with --where, or pass --missing-reward missed or zero.",
    )
