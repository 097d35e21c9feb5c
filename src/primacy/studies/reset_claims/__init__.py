"""Which claims of Nikishin et al. (2022) hold, with ten seeds on each task?"""

from pathlib import Path

from primacy.studies.arms import Design, Executor
from primacy.studies.claims import contrasts_of, settle
from primacy.studies.reset_claims import arms
from primacy.studies.reset_claims.claims import TOPICS
from primacy.studies.study import Scale, Tables


def design(scale: Scale) -> Design:
    regime = arms.SMALL if scale == "small" else arms.PAPER
    return Design(f"{regime.description} {arms.ROLES}", arms.sweep(regime), contrasts_of(TOPICS))


def run(
    out: Path, scale: Scale, *, executor: Executor = "local", overwrite: bool = False
) -> Tables:
    """Every table of the study. `claims` has each effect, its 95% interval and its verdict.

    `small` takes an hour and three quarters on two cores. `heavy-priming`, `replay-ratio`,
    `n-step`, `buffer-transfer` and `what-to-reset` take a quicker look at one question each.
    """
    return settle(TOPICS, design(scale), out, scale, executor, overwrite)
