"""What each choice paid."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, matching
from primacy.choice.reading.conditions import meets
from primacy.choice.reading.labels import plain
from primacy.choice.reading.schedule import ByOption
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables import numbers
from primacy.tables.table import Table, name_key

_UNIT = re.compile(r"-?([^\W\d_a-z]{1,3}\$? ?)?([-+(]*[0-9][0-9.,]*\)?)( ?[^\W\d_]+\.?| ?%)?")


def read_rewards(
    table: Table,
    columns: Columns,
    choice: np.ndarray,
    payoffs: ByOption | None,
    settings: Settings,
    notes: list[str],
) -> np.ndarray:
    """The reward of each row. It is NaN on a missed trial, and where none was shown."""
    made = choice >= 0
    terms = [
        sign * _term(table, name, made, settings, notes) for name, sign in columns.reward.items()
    ]
    notes.extend(_doubtful_signs(columns, terms))
    if payoffs is not None:
        listed = payoffs.of(choice)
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


def stakes(table: Table, settings: Settings, notes: list[str]) -> np.ndarray:
    """The factor by which each row's rewards and payoffs are multiplied."""
    factors = np.ones(len(table))
    for rule in settings.multiply_rewards:
        condition, _, text = rule.rpartition(":")
        factor = numbers.parse(pd.Series([text.strip()], dtype="str"), ".")[0]
        if not abs(factor) > 0:
            raise InputError(f"--multiply-rewards {rule!r} must be FACTOR or COLUMN=VALUE:FACTOR.")
        factors[meets(table, condition, "--multiply-rewards") if condition else ...] *= factor
        notes.append(f"Multiplied rewards by {factor:g}{f' where {condition}' * bool(condition)}.")
    return factors


def gain_and_loss(table: Table, reward: np.ndarray) -> dict[str, tuple[str, np.ndarray]]:
    """The column and the values of each, if the table has both and they make up the reward."""
    found = [matching(table, names.GAINS), matching(table, names.LOSSES)]
    if any(len(each) != 1 for each in found):
        return {}
    paid = np.isfinite(reward)
    gain, loss = (
        np.where(paid, np.nan_to_num(table.numbers(name, strict=False)), np.nan)
        for (name,) in found
    )
    if not np.allclose(gain - np.abs(loss), reward, equal_nan=True):
        return {}
    return {"gain": (found[0][0], gain), "loss": (found[1][0], np.abs(loss))}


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


def _term(
    table: Table, column: str, made: np.ndarray, settings: Settings, notes: list[str]
) -> np.ndarray:
    """One column as numbers. Whatever stands in it on a missed trial does not matter."""
    positions, distinct = pd.factorize(table.cells[column].where(made, ""))
    codes = {"true": "1", "false": "0"} | _reward_codes(settings.reward_codes)
    keys = pd.Series([_code(cell) for cell in distinct], dtype="str")
    coded = keys.isin(codes).to_numpy()
    values = numbers.parse(keys[coded].map(codes).astype("str"), ".")
    cells = _without_unit(pd.Series(distinct).mask(coded, ""), column, notes)
    rest = replace(table, cells=table.cells.assign(**{column: cells.array.take(positions)}))
    try:
        read = rest.numbers(column)
    except InputError as error:
        if np.isfinite(rest.numbers(column, strict=False)).any():
            raise
        raise InputError(f"{error} For words, use --reward-codes win=1,lose=0.") from error
    by_code = np.full(len(distinct), np.nan)
    by_code[coded] = values
    return np.where(coded[positions], by_code[positions], read)


def _without_unit(cells: pd.Series, column: str, notes: list[str]) -> pd.Series:
    """`10 points` and `CHF 5` are numbers, if every amount in the column has that same unit."""
    amounts = cells[~numbers.is_missing(cells) & (cells != "0")]
    if amounts.empty or not (first := _UNIT.fullmatch(amounts.iloc[0])):
        return cells
    before, after = first[1] or "", first[3] or ""
    bare = amounts.str.replace(
        f"^(-?){re.escape(before)}(.*){re.escape(after)}$", r"\1\2", regex=True
    )
    if (bare == amounts).any():
        return cells
    notes.append(f"Read the column {column!r} without its unit, {(before + after).strip()}.")
    return bare.reindex(cells.index).fillna(cells)


def _code(cell: str) -> str:
    return plain(cell.strip()).casefold().removeprefix("+") or cell


def _reward_codes(text: str | None) -> dict[str, str]:
    pairs = [part.rpartition("=") for part in text.split(",")] if text else []
    values = pd.Series([value.strip() for *_, value in pairs], dtype="str")
    known = np.isfinite(numbers.parse(values, ".")) | (values == "missing")
    if not known.all() or not all(code.strip() for code, *_ in pairs):
        raise InputError(f"--reward-codes {text!r} must be a list of CODE=NUMBER: win=1,lose=0.")
    return {_code(code): value for (code, *_), value in zip(pairs, values, strict=True)}


def _unpaid(table: Table, columns: Columns, unpaid: np.ndarray) -> InputError:
    row = int(unpaid.argmax())
    cells = [f"{name!r} holds {table.cells[name].iloc[row]!r}" for name in columns.reward]
    return table.error(
        row,
        columns.choice,
        f"is a choice without a reward ({', '.join(cells) or 'its payoff is empty'}); rows like "
        f"this: {unpaid.sum():,}. If no feedback was given, as in a test phase, pass "
        "--missing-reward unseen. If that label marks a miss, use --missed. Otherwise fill the "
        "reward in, drop the rows with --where, or pass --missing-reward missed or zero.",
    )
