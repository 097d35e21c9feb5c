"""What a data set holds, how it was read, and what in it deserves a second look."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.choice.trials import Trials

_MANY_MISSES = 0.2
_SELDOM_CHOSEN = 0.05  # Of an even share of the choices.
_ENOUGH_TRIALS = 20
_FEW_OPTIONS = 10
_FEW_REWARDS = 8
_MISS_CODE = re.compile(
    r"-1|-9+|99+|-|miss(ed|ing)?|time.?out|(too.?)?(slow|late)|no.?resp.*", re.I
)


@dataclass(frozen=True, kw_only=True)
class Audit:
    """An account of a data set.

    Attributes:
        counts: `participants`, `blocks`, `trials` (rows with a choice), `missed` and `options`;
            and, if there are any, `forced` and `unseen` (choices without feedback).
        files: The files that were read.
        columns: Each `role` and the `column` behind it.
        options: Each option's spellings in the files, its choices, and the scale of its rewards.
        participants: Each one's blocks, trials, misses and mean reward.
        notices: What was left out or assumed in reading.
        warnings: What looks wrong.
    """

    counts: dict[str, int]
    files: tuple[str, ...]
    columns: pd.DataFrame
    options: pd.DataFrame
    participants: pd.DataFrame
    notices: tuple[str, ...]
    warnings: tuple[str, ...]


def audit(trials: Trials) -> Audit:
    """Count participants, choices and misses, describe the rewards, and look for faults."""
    people, options = _participants(trials), _options(trials)
    counts = {
        "participants": len(people),
        **{name: int(people[name].sum()) for name in ("blocks", "trials", "missed")},
        "options": len(options),
    }
    counts |= {name: count for name, count in trials.special_counts().items() if count}
    warnings = (
        *_odd_options(options),
        *_odd_rewards(trials),
        *_odd_participants(trials, people),
        *_look_alikes("contexts", trials.contexts),
        *_odd_groups(trials.covariates),
    )
    source = trials.source
    columns = pd.DataFrame(list(source.columns.items()), columns=["role", "column"])
    return Audit(
        counts=counts,
        files=source.files,
        columns=columns,
        options=options,
        participants=people,
        notices=source.notices,
        warnings=warnings,
    )


def listing(names: Iterable[object], most: int = 5) -> str:
    """
    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" * (len(texts) > most))


def miss_codes(trials: Trials) -> list[str]:
    """The options, among three or more, that are named and behave like a code for a miss."""
    options = _options(trials).set_index("option")
    usual, found = options["choices"].mean(), []
    for label, row in options.iterrows() if len(options) > 2 else ():
        lone_nine = label == "9" and "8" not in options.index
        coded = _MISS_CODE.fullmatch(label) or label == "0" or lone_nine
        if not coded or not 0 < row["choices"] < usual:
            continue
        unpaid = row["distinct_rewards"] <= 1 and not row["highest"] > 0
        in_a_count = label.isdigit() and len(options) > _FEW_OPTIONS
        rare = row["choices"] < usual * (_SELDOM_CHOSEN if label == "0" else 0.5)
        if (unpaid and options["distinct_rewards"].max() > 1) or (rare and not in_a_count):
            found.append(label)
    return found


def extreme_reward(trials: Trials) -> float | None:
    """A reward of 99 or more that is over 50 times the size of any other."""
    rewards = trials.frame["reward"]
    sizes = np.unique(rewards.dropna().abs())
    if len(sizes) > 1 and sizes[-1] >= 99 and sizes[-1] > 50 * sizes[-2] > 0:
        return float(rewards[rewards.abs() == sizes[-1]].iloc[0])
    return None


def is_running_total(trials: Trials) -> bool:
    """Whether rewards never fall within a block, or stay near their last value after a switch."""
    rewards = trials.frame["reward"]
    steps = rewards.diff()[trials.frame["trial"].to_numpy() > 1].dropna()
    rises = (steps > 0).sum() >= _ENOUGH_TRIALS and steps.min() >= 0
    return rewards.nunique() > _FEW_REWARDS and (bool(rises) or _accumulates(trials))


def _participants(trials: Trials) -> pd.DataFrame:
    frame = trials.frame[["participant", "reward"]].assign(
        starts=trials.frame["trial"] == 1,
        missed=trials.choice_codes < 0,
        code=np.where(trials.choice_codes < 0, np.nan, trials.choice_codes),
    )
    return frame.groupby("participant", sort=False, as_index=False).agg(
        blocks=("starts", "sum"),
        trials=("code", "count"),
        missed=("missed", "sum"),
        options_chosen=("code", "nunique"),
        mean_reward=("reward", "mean"),
    )


def _options(trials: Trials) -> pd.DataFrame:
    rewards = trials.frame["reward"].groupby(trials.choice_codes)
    table = rewards.agg(
        choices="size",
        distinct_rewards="nunique",
        lowest="min",
        mean="mean",
        highest="max",
        sd="std",
    ).reindex(range(len(trials.options)))
    counts = ["choices", "distinct_rewards"]
    table[counts] = table[counts].fillna(0).astype(int)
    spellings = [trials.source.spellings.get(label, (label,)) for label in trials.options]
    table.insert(0, "option", trials.options)
    table.insert(
        1, "written_as", [", ".join(cell or "(empty)" for cell in each) for each in spellings]
    )
    return table


def _odd_options(options: pd.DataFrame) -> Iterator[str]:
    choices = options.set_index("option")["choices"]
    if len(choices) == 1:
        yield f"Every choice is {choices.index[0]!r}. Check which column holds the choices."
    seldom = choices[(choices > 0) & (choices < _SELDOM_CHOSEN * choices.mean())]
    for label, count in seldom.nsmallest(3).items():
        yield (
            f"The label {label!r} makes up {count:,} of {choices.sum():,} choices. If it marks "
            f"a missed trial and not an option, pass --missed={label}."
        )
    yield from _look_alikes("choice labels", choices.index)


def _odd_rewards(trials: Trials) -> Iterator[str]:
    rewards = trials.frame["reward"]
    if rewards.min() == rewards.max():
        yield f"Every reward is {rewards.min():g}. Check which column holds the rewards."
    if extreme := extreme_reward(trials):
        yield f"The reward {extreme:g} is over 50 times the size of any other."
    if is_running_total(trials):
        yield "Rewards move like a running total. Check which column holds the rewards."


def _accumulates(trials: Trials) -> bool:
    """After a switch, the squared step between unrelated rewards is about twice their variance."""
    rewards, choices = trials.frame["reward"], pd.Series(trials.choice_codes)
    switched = (choices.diff() != 0).to_numpy() & (trials.frame["trial"].to_numpy() > 1)
    steps = rewards.diff()[switched]
    variance = rewards.groupby(trials.block_codes).transform("var")[switched]
    return bool(steps.count() >= _ENOUGH_TRIALS and (steps**2).mean() < variance.mean() / 3)


def _odd_participants(trials: Trials, people: pd.DataFrame) -> Iterator[str]:
    rows = people["trials"] + people["missed"]
    faults = {
        f"missed over {_MANY_MISSES:.0%} of their trials": people["missed"] > _MANY_MISSES * rows,
        "only ever chose one option": (people["options_chosen"] == 1) & (rows >= _ENOUGH_TRIALS),
        "have under half the usual number of trials": rows < rows.median() / 2,
        "have the same choices and rewards as another": _copies(trials)
        & (people["options_chosen"] > 1)
        & (rows >= _ENOUGH_TRIALS),
    }
    for fault, found in faults.items():
        if found.any():
            who = listing(people["participant"][found])
            yield f"{found.sum():,} of {len(people):,} participants {fault}: {who}."
    if len(trials) > 1 and trials.frame["trial"].max() == 1:
        yield "Every block has a single trial. Check --participant and --block."
    yield from _look_alikes("participants", people["participant"])


def _odd_groups(covariates: pd.DataFrame) -> Iterator[str]:
    for name, cells in covariates.select_dtypes("str").items():
        yield from _look_alikes(f"values of {name!r}", cells.dropna().unique())


def _copies(trials: Trials) -> np.ndarray:
    played = trials.frame[["trial", "reward"]].assign(choice=trials.choice_codes)
    hashes = pd.util.hash_pandas_object(played, index=False)
    by_person = hashes.groupby(pd.factorize(trials.frame["participant"])[0]).sum()
    return by_person.duplicated(keep=False).to_numpy()


def _look_alikes(kind: str, labels: Iterable[str]) -> Iterator[str]:
    alike = defaultdict(list)
    for label in labels:
        alike[label.casefold().lstrip("0").rstrip(".")].append(repr(label))
    if groups := [" and ".join(group) for group in alike.values() if len(group) > 1]:
        yield f"These {kind} look alike and count as different: {listing(groups)}."
