"""Readings that would give a wrong result unnoticed. Each stops with the flags that settle it."""

import re

import numpy as np

from primacy.choice.auditing import extreme_reward, is_running_total, miss_codes
from primacy.choice.reading.carryover import carryover
from primacy.choice.reading.columns import Columns
from primacy.choice.reading.options import Choices
from primacy.choice.reading.settings import Settings
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.tables.table import Table

_ENOUGH_WITHHELD = 3


def ask_about_labels(table: Table, columns: Columns, choices: Choices, settings: Settings) -> None:
    """Refuse choices that leave out a response, or whose spelling depends on a guess."""
    if len(choices.labels) == 1 and settings.task is None and not settings.missed:
        outcomes = table.cells.loc[choices.codes < 0, list(columns.reward)].drop_duplicates()
        if len(outcomes) > 1 and (choices.codes < 0).sum() >= _ENOUGH_WITHHELD:
            raise InputError(
                f"{table.name}: the only response is {choices.labels[0]!r}, and trials without it "
                "have outcomes too. If not responding is a choice, pass --task go-no-go. If those "
                "trials were missed, pass --task bandit."
            )
    accented = table.source_of_row[~table.cells[columns.choice].str.isascii().to_numpy()]
    guesses = {table.sources[each].encoding for each in np.unique(accented)} - {None}
    if len(guesses) > 1:
        raise InputError(
            f"{table.name}: the files seem to differ in encoding, so one choice may have two "
            "spellings. Name their encoding with --encoding, or save them as UTF-8."
        )


def ask_if_in_doubt(
    name: str, trials: Trials, offer: np.ndarray, columns: Columns, settings: Settings
) -> None:
    """`offer` numbers each trial's set of options. Nothing that a flag has said is asked."""
    if not settings.missed and (codes := miss_codes(trials)):
        raise InputError(
            f"{name}: the choice {codes[0]!r} looks like a code for a missed trial. If it is, pass "
            f"--missed={codes[0]}. If it is an option, pass --missed none."
        )
    extreme = extreme_reward(trials)
    if (
        settings.reward_codes is None
        and extreme
        and re.fullmatch("-?99+", code := f"{extreme:.15g}")
    ):
        raise InputError(
            f"{name}: the reward {code} is over 50 times the size of any other. If it is a code "
            f"for none, pass --reward-codes={code}=missing. If not, --reward-codes={code}={code}."
        )
    if settings.reward is None and len(columns.reward) == 1 and is_running_total(trials):
        (column,) = columns.reward
        raise InputError(
            f"{name}: the column {column!r} moves like a running total. Name the column with each "
            f"trial's own reward with --reward. If this is it, pass --reward {column}."
        )
    if settings.block is None and columns.block and (found := carryover(trials, offer)):
        block = ",".join(column.strip("()") for column in columns.block)
        raise InputError(
            f"{name}: choices carry across blocks. A block's first choice agrees with the late "
            f"choices of the block before {found.across:.0%} of the time, against "
            f"{found.within:.0%} within a block and {found.otherwise:.0%} otherwise. If learning "
            "goes on, as where blocks mark reversals or rests, pass --block none. If it starts "
            f"afresh in each, pass --block {block}."
        )
