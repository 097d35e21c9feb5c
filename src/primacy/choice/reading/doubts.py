"""Readings that would give a wrong result unnoticed. Each stops with the flags that settle it."""

import re

import numpy as np
import pandas as pd

from primacy.choice.auditing import extreme_reward, is_running_total, miss_codes
from primacy.choice.reading.carryover import carryover
from primacy.choice.reading.columns import Columns
from primacy.choice.reading.labels import groups_of
from primacy.choice.reading.options import Choices
from primacy.choice.reading.settings import TWO_STEP, Settings
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.tables.table import Table

_ENOUGH_WITHHELD = 3
_PLAYED_IN_ONE_GO = ("iowa", TWO_STEP)
_ENOUGH_OUTCOMES, _CLEAR_GAP, _CLEAR_Z = 20, 0.1, 3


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
    unsaid = settings.reward is None and settings.reward_codes is None
    if unsaid and not settings.multiply_rewards and (codes := _inverted_rewards(trials)):
        low, high = codes
        raise InputError(
            f"{name}: people repeat a choice less after the reward {high} than after {low}, as if "
            f"{high} were a code for a loss. If it is, pass --reward-codes={low}=1,{high}=0. If it "
            f"is the better outcome, pass --reward-codes={high}={high}."
        )
    if settings.block is None and columns.block and (sign := _sign_of_carryover(trials, offer)):
        block = ",".join(column.strip("()") for column in columns.block)
        raise InputError(
            f"{name}: {sign}. If learning goes on, as where blocks mark reversals or rests, pass "
            f"--block none. If it starts afresh in each, pass --block {block}."
        )


def _sign_of_carryover(trials: Trials, offer: np.ndarray) -> str | None:
    several = trials.block_codes.max() >= trials.frame["participant"].nunique()
    if several and trials.task in _PLAYED_IN_ONE_GO:
        return f"the blocks of the {trials.task} task are usually parts of one game"
    if found := carryover(trials, offer):
        return (
            "choices carry across blocks. A block's first choice agrees with the late choices of "
            f"the block before {found.across:.0%} of the time, against {found.within:.0%} within "
            f"a block and {found.otherwise:.0%} otherwise"
        )
    return None


def _inverted_rewards(trials: Trials) -> list[str]:
    """The two rewards, if the larger plainly drives people away, as with 1 = win and 2 = loss."""
    rewards = trials.frame["reward"]
    if rewards.nunique() != 2:
        return []
    rows = pd.DataFrame({"choice": trials.choice_codes, "reward": rewards.to_numpy()})
    last = rows.groupby(groups_of(trials.block_codes, trials.context_codes)).shift()
    counted = trials.scored & last["reward"].notna()
    stays = (rows["choice"] == last["choice"])[counted].groupby(last["reward"])
    share, count = stays.mean().to_numpy(), stays.size().to_numpy()
    if len(count) < 2 or count.min() < _ENOUGH_OUTCOMES:
        return []
    error = np.sqrt((share * (1 - share) / count).sum())
    clear = share[0] - share[1] > max(_CLEAR_GAP, _CLEAR_Z * error)
    return [f"{each:.15g}" for each in (rewards.min(), rewards.max())] if clear else []
