"""Which of a run's logs and series stands for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from primacy.errors import InputError
from primacy.stats.gaps import next_due
from primacy.stats.logs.log import EVALUATIONS, TRAINING, Log, Series, is_evaluation
from primacy.stats.scores import listed

_TRUSTED = (*EVALUATIONS, *TRAINING)


@dataclass(frozen=True)
class Candidate:
    log: Log
    name: str

    @property
    def series(self) -> Series:
        return self.log.series[self.name]

    @property
    def rank(self) -> int:
        return _TRUSTED.index(self.name) if self.name in _TRUSTED else len(_TRUSTED)

    def __str__(self) -> str:
        what = "evaluations" if is_evaluation(self.name) else "training returns"
        return f"{what} ({self.name!r} in {self.log.kind})"


def candidates_on_task(
    runs: Sequence[Sequence[Log]], task: str, notices: list[str]
) -> list[list[Candidate]]:
    """For each run on one task, the series of the kind that counts.

    Evaluations are preferred, unless they would be set against other runs' training returns,
    which exploration lowers. A run that ended before the first evaluation has no say.
    """
    every = [[Candidate(log, name) for log in logs for name in log.series] for logs in runs]
    evaluations = [[each for each in own if is_evaluation(each.name)] for own in every]
    training = [[each for each in own if not is_evaluation(each.name)] for own in every]
    if not any(evaluations):
        return training
    first = min(each.series.steps[0] for own in evaluations for each in own)
    trained = [any(next_due(each.series.steps) > first for each in own) for own in training]
    if not any(long and not own for long, own in zip(trained, evaluations, strict=True)):
        return evaluations
    if all(ours or not theirs for ours, theirs in zip(training, evaluations, strict=True)):
        notices.append(
            f"Only some runs on {task} have evaluations, so all count with training returns."
        )
        return training
    notices.append(
        f"On {task}, some runs have only evaluations and others only training returns. "
        "Exploration lowers the latter, so the comparison is not even."
    )
    return [ours or theirs for ours, theirs in zip(evaluations, training, strict=True)]


def best_of(candidates: Sequence[Candidate], notices: list[str]) -> Candidate:
    """The most trusted series of one run. Of several attempts, the one that got furthest."""
    rank = min(each.rank for each in candidates)
    best = [each for each in candidates if each.rank == rank]
    names = {each.name for each in best}
    if len(names) > 1 and not all(are_copies(best[0].series, each.series) for each in best):
        raise InputError(
            f"{best[0].log.file}: {listed(map(repr, sorted(names)))} could each be the score. "
            "Choose one with --column return=NAME."
        )
    furthest, *others = sorted(best, key=lambda each: -each.series.steps[-1])
    for other in others:
        if are_copies(furthest.series, other.series):
            continue
        if next_due(other.series.steps) > furthest.series.steps[-1]:
            raise InputError(
                f"{furthest.log.file} and {other.log.file} hold different scores for the same "
                "agent, task and seed. Leave one out, or tell them apart with --pattern."
            )
        notices.append(
            f"{other.log.file}: skipped, since another attempt at this seed got further."
        )
    return furthest


def are_copies(one: Series, other: Series) -> bool:
    """To the precision of TensorBoard's floats."""
    same_steps = np.array_equal(one.steps, other.steps)
    return same_steps and np.allclose(one.scores, other.scores, rtol=1e-6, atol=0)
