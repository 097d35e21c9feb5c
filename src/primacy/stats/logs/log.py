"""What one log holds, whichever library wrote it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from primacy.stats.score_tables import is_score_name

# The names that Stable-Baselines3 and CleanRL use, the most trusted first. `results` is the array
# of an evaluations.npz. A Monitor's `r` precedes the rollout mean, which lags by 100 episodes.
EVALUATIONS = ("results", "eval/mean_reward", "eval/episodic_return")
TRAINING = ("r", "charts/episodic_return", "rollout/ep_rew_mean")

_EVALUATION_WORD = re.compile(r"eval|(?<![a-z])test", re.I)
_LOSS_WORD = re.compile(r"loss|normali[sz]|intrinsic|curiosity|predict", re.I)


@dataclass(frozen=True)
class Series:
    """Scores at rising steps."""

    steps: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Log:
    """One file, or the files that one process wrote.

    Attributes:
        file: The first of them.
        run: The path that names its run.
        kind: The format, in words.
        series: The scores that it holds, by the name that it gives them.
        task: The environment, if the log says.
    """

    file: Path
    run: Path
    kind: str
    series: dict[str, Series]
    task: str | None = None
    notices: tuple[str, ...] = ()


def is_wanted(name: str, chosen: str | None) -> bool:
    """Whether to read the quantity of this name, where the user may have `chosen` one."""
    if chosen:
        return name == chosen
    return name in (*EVALUATIONS, *TRAINING) or (
        is_score_name(name) and not _LOSS_WORD.search(name)
    )


def is_evaluation(name: str) -> bool:
    return name in EVALUATIONS or bool(_EVALUATION_WORD.search(name))


def tidied(
    logged: dict[str, tuple[np.ndarray, np.ndarray]], place: object
) -> tuple[dict[str, Series], tuple[str, ...]]:
    """Series from steps and scores in the order of writing, with notices of what was dropped.

    A run that resumes from a checkpoint logs some steps again, and only the new ones count.
    Episodes that end at the same step count as their mean.
    """
    series, notices = {}, []
    for name, (steps, scores) in logged.items():
        if not (finite := np.isfinite(steps) & np.isfinite(scores)).all():
            notices.append(f"{place}: skipped {(~finite).sum()} value(s) that are not numbers.")
        steps, scores = steps[finite], scores[finite]
        restarts = np.append(np.where(np.diff(steps) < 0, steps[1:], np.inf), np.inf)[: len(steps)]
        if not (kept := steps < np.minimum.accumulate(restarts[::-1])[::-1]).all():
            notices.append(
                f"{place}: the steps go back, so what was logged again replaces the old."
            )
        distinct, position, count = np.unique(steps[kept], return_inverse=True, return_counts=True)
        if len(distinct):
            series[name] = Series(distinct, np.bincount(position, scores[kept]) / count)
    return series, tuple(dict.fromkeys(notices))
