"""Do normalised agents still have a primacy bias, and is `reset auto` safe for a healthy one?"""

from pathlib import Path

import pandas as pd

from primacy.deep.runs.folder import RunFolder
from primacy.studies.arms import Design, Executor
from primacy.studies.claims import contrasts_of, settle
from primacy.studies.normalized_agents import arms
from primacy.studies.normalized_agents.claims import TOPICS
from primacy.studies.reset_claims.arms import PAPER, SMALL
from primacy.studies.study import Scale, Tables
from primacy.sweeps.running import sweep_states


def design(scale: Scale) -> Design:
    regime = SMALL if scale == "small" else PAPER
    return Design(f"{regime.description} {arms.ROLES}", arms.sweep(regime), contrasts_of(TOPICS))


def run(
    out: Path, scale: Scale, *, executor: Executor = "local", overwrite: bool = False
) -> Tables:
    """The tables of `reset-claims`, and `challengers`, which counts those of each run of auto."""
    chosen = design(scale)
    tables = settle(TOPICS, chosen, out, scale, executor, overwrite)
    runs = sweep_states(chosen.sweep, out / scale)
    return tables | {"challengers": challengers(runs[runs["label"] == arms.AUTO])}


def challengers(runs: pd.DataFrame) -> pd.DataFrame:
    logs = [RunFolder(Path(folder)).table("events") for folder in runs["folder"]]
    events = [list(log.get("event", [])) for log in logs]
    return runs[["task", "seed"]].assign(
        challengers=[each.count("challenge") for each in events],
        handovers=[each.count("handover") for each in events],
    )
