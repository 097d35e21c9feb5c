"""The public data sets, and how each is read."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import pandas as pd

from primacy.choice import Trials, read_trials, tournament
from primacy.studies.first_outcomes import sources
from primacy.studies.first_outcomes.sources import LabFile

_FIRST_CARDS, _MOST_ALIKE = 3, 10


class Absent(Exception):
    """A data set's file is not in the cache. The message says how to get it."""


@dataclass(frozen=True)
class DataSet:
    """
    Attributes:
        read: Gives trials of one stage, or raises `Absent`.
        scaled_within: Columns within which people can be taken to judge payoffs. See `openings`.
        exponent: The power of a payoff's size that counts as its utility, in the same place.
        outside: Whether it played no part in the paper, or in the design of `anchored-habit`.
    """

    name: str
    title: str
    task: str
    read: Callable[[], Trials]
    _: KW_ONLY
    scaled_within: Sequence[str] = ()
    exponent: float = 1.0
    outside: bool = True


def _found(file: LabFile) -> Path:
    if path := file.find():
        return path
    raise Absent(file.remedy)


def _tournament() -> Trials:
    if not all(file.path.is_file() for file in tournament.FILES.values()):
        raise Absent("Run `primacy fetch tournament`.")
    return tournament.read_tournament()


def _gershman() -> Trials:
    return read_trials(_found(sources.GERSHMAN), problem="mu1")


def _tomov() -> Trials:
    return read_trials(_found(sources.TOMOV), problem="cond,mu1,mu2", payoffs="r1,r2")


def _mason() -> Trials:
    return read_trials(_found(sources.MASON), payoffs="L_reward,R_reward", block="none")


def _bahrami() -> Trials:
    payoffs = "reward_c1,reward_c2,reward_c3,reward_c4"
    return read_trials(_found(sources.BAHRAMI), problem="payoff_group", payoffs=payoffs)


def _bavard() -> Trials:
    return read_trials(
        _found(sources.BAVARD),
        columns="1=participant,2=phase,4=context,8=choice,9=reward,10=other,14=experiment",
        where="phase=1",
        multiply_rewards="context=1,2:10",
        forgone="other",
        forgone_where="experiment=3,4,7,8",
    )


def _zorowitz() -> Trials:
    trials = read_trials(
        _found(sources.ZOROWITZ),
        task="go-no-go",
        choice="choice",
        better="correct",
        participants=_found(sources.ZOROWITZ_EXCLUSIONS),
        where="reject=0",
    )
    return replace(trials, frame=trials.frame.assign(problem=trials.frame["robot"]))


def _nussenbaum() -> Trials:
    return second_stage(read_trials(_found(sources.NUSSENBAUM), task="two-step", missed=0))


def _steingroever() -> Trials:
    return with_shuffled_decks(read_trials([_found(file) for file in sources.STEINGROEVER]))


def second_stage(trials: Trials) -> Trials:
    """The choices that rewards follow, with each state as a context."""
    roles = {"second_choice": "choice", "state": "context"}
    frame = trials.frame[["participant", "block", *roles, "reward"]].dropna(subset=list(roles))
    return Trials(frame.rename(columns=roles))


def with_shuffled_decks(trials: Trials) -> Trials:
    """Without people who are listed twice, or whose decks opened as many other people's did."""
    frame = trials.frame
    played = frame.pivot(index="participant", columns="trial", values=["choice", "reward"])
    dealt = frame.assign(card=frame.groupby(["participant", "choice"]).cumcount())
    cards = dealt[dealt["card"] < _FIRST_CARDS].pivot(
        index="participant", columns=["choice", "card"], values="reward"
    )
    opening = pd.util.hash_pandas_object(cards, index=False)
    kept = (opening.map(opening.value_counts()) <= _MOST_ALIKE) & ~played.duplicated()
    return trials.select(frame["participant"].map(kept))


DATA_SETS = (
    DataSet(
        "tournament",
        "Erev 2010",
        "Gamble or sure payoff",
        _tournament,
        scaled_within=["problem"],
        outside=False,
    ),
    DataSet("gershman2018", "Gershman 2018", "Noisy arm or sure 0", _gershman),
    DataSet("tomov2020", "Tomov 2020", "Two arms, safe or noisy", _tomov),
    DataSet("mason2024", "Mason 2024", "Rare extreme payoffs", _mason),
    DataSet("bahrami2020", "Bahrami 2020", "Four drifting arms", _bahrami),
    DataSet("steingroever2015", "Steingroever 2015", "Iowa gambling", _steingroever, exponent=0.5),
    DataSet("bavard2021", "Bavard 2021", "Pairs", _bavard, scaled_within=["context"]),
    DataSet("zorowitz2023", "Zorowitz 2023", "Go/no-go", _zorowitz, scaled_within=["valence"]),
    DataSet("nussenbaum2020", "Nussenbaum 2020", "Two-step, second stage", _nussenbaum),
)
