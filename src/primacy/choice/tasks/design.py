"""Designs: who plays which trials, planned or taken from recorded trials."""

import hashlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.models.stepping import by_option, spans
from primacy.choice.streams import stream
from primacy.choice.tournament import FILES
from primacy.choice.trials import Trials, as_label, as_labels
from primacy.errors import InputError

MOST_TRIALS = 20_000_000

Participants: TypeAlias = int | Sequence[str]
"""How many there are, or their names."""

_DESIGNED = ["participant", "block", "trial", "problem", "condition", "set", "p_high"]
_DESIGNED += ["context", "forced", "better"]
_PLAYED = ("choice", "reward", "gain", "loss", "state", "second_choice")


def make_design(
    *, participants: Participants = 20, trials: int = 100, blocks: int = 1
) -> pd.DataFrame:
    """The `design` of a `Task`: each participant plays `blocks` of `trials`. Add columns freely.

    A design may have up to 20 million trials.

    >>> make_design(participants=["p1", "p2"], trials=2).to_numpy().tolist()
    [['p1', '1', 1], ['p1', '1', 2], ['p2', '1', 1], ['p2', '1', 2]]
    """
    people = participants if isinstance(participants, Integral) else len(participants)  # type: ignore[arg-type]
    for name, count in {"participants": people, "trials": trials, "blocks": blocks}.items():
        check_count(name, count, 1, MOST_TRIALS)
    check_size(int(people) * blocks * trials)
    labels = range(1, int(people) + 1) if people is participants else participants
    names = pd.Index([as_label(label) for label in labels])  # type: ignore[union-attr]
    if names.has_duplicates:
        raise InputError("Two participants share a name. Name each one once.")
    person, block, trial = np.indices((len(names), blocks, trials)).reshape(3, -1)
    columns = {"participant": names[person], "block": as_labels(pd.Series(block + 1))}
    return pd.DataFrame(columns | {"trial": trial + 1})


def shuffled(design: pd.DataFrame, seed: int, items: int, rounds: int) -> np.ndarray:
    """By block, `rounds` random orders of `items` end to end. A person's are theirs alone."""
    starts = design.loc[design["trial"] == 1, "participant"]
    orders = [
        stream(seed, "design", str(items), str(name)).random((blocks, rounds, items)).argsort()
        for name, blocks in zip(starts.unique(), spans(starts)[1], strict=True)
    ]
    return np.concatenate(orders).reshape(len(starts), -1)


def check_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(
            f"That design has {trials:,} trials, and the limit is {MOST_TRIALS:,}. Use fewer "
            "participants, problems or trials."
        )


def check_design(design: pd.DataFrame) -> pd.DataFrame:
    """The design with its identifiers as text, if its rows are in playing order."""
    if not {"participant", "block", "trial"} <= set(design) or design.empty:
        raise InputError(
            "A design needs rows with a participant, block and trial. See make_design."
        )
    labelled = design.columns.intersection(["participant", "block", "context"])
    design = design.assign(**{name: as_labels(design[name]) for name in labelled})
    trial = design["trial"].to_numpy()
    starts = design.loc[trial == 1, ["participant", "block"]]
    counts_up = trial[0] == 1 and ((trial[1:] == 1) | (np.diff(trial) == 1)).all()
    together = (np.diff(pd.factorize(starts["participant"])[0]) >= 0).all()
    if not (counts_up and together) or starts.duplicated().any():
        raise InputError(
            "A design's rows must be in playing order: one participant after another, with "
            "`trial` counting from 1 in each block."
        )
    return design


def recorded(trials: Trials) -> dict[str, Any]:
    """The fields of a `Task` that repeats all of these trials but their choices and rewards."""
    frame, options, choice = trials.frame, trials.options, trials.choice_codes
    played = [*_PLAYED, *(kind + label for kind in ("forgone_", "payoff_") for label in options)]
    design = frame.drop(columns=played, errors="ignore")
    schedule = {}
    if (imposed := ~trials.scored & (choice >= 0)).any():
        schedule["imposed"] = np.where(imposed, choice, -1)
    finished = (trials.second_choice_codes if trials.states else choice) >= 0
    if (unseen := finished & frame["reward"].isna().to_numpy()).any():
        schedule["feedback"] = ~unseen
    if trials.states:
        schedule["second_missed"] = ~finished
    return {
        "design": design,
        "options": options,
        "risky": trials.risky,
        "shown": _shown(trials),
        "missed": choice < 0,
        "schedule": schedule,
        "withheld": dict.fromkeys(own_columns(trials)),
        "covariates": trials.covariates,
        "fingerprints": fingerprints(trials),
    }


def own_columns(trials: Trials) -> list[str]:
    """The user's other columns, which have no role in `Trials`."""
    kinds = ("forgone_", "payoff_", "offered_", "probability_")
    known = {*_DESIGNED, *_PLAYED, *(kind + label for kind in kinds for label in trials.options)}
    return [name for name in trials.frame if name not in known]


def fingerprints(trials: Trials) -> dict[str, bytes]:
    """A digest of each participant's choices and rewards, if a simulation may have made them."""
    if is_tournament(trials):
        return {}
    played = np.column_stack([trials.choice_codes, trials.frame["reward"].fillna(0)])
    parts = np.split(played, spans(trials.frame["participant"])[0][1:])
    digests = (hashlib.sha256(part.tobytes()).digest() for part in parts)
    return dict(zip(trials.participants, digests, strict=True))


def is_tournament(trials: Trials) -> bool:
    return trials.source.files == tuple(file.name for file in FILES.values())


def _shown(trials: Trials) -> np.ndarray:
    forgone = by_option(trials.frame, "forgone", trials.options, np.nan)
    if forgone is None:
        return np.zeros((), bool)
    known = np.isfinite(forgone)
    unchosen = trials.choice_codes[:, None] != np.arange(len(trials.options))
    return (known | ~unchosen) & (known & unchosen).any(axis=1, keepdims=True)
