"""The share of evaluation episodes that end in success, for the runs that report one."""

import numpy as np
import pandas as pd

from primacy.stats.intervals import INTERVAL, Intervals, named
from primacy.stats.samples import Sample
from primacy.stats.scores import RUN
from primacy.stats.selection import Selection

SUCCESS = "success_rate"


def success_of(selection: Selection, intervals: Intervals) -> pd.DataFrame:
    """For each `agent` and `task`, the mean over runs, at the evaluation that scores each run."""
    keys, rows = [*RUN, "env_step"], []
    rates = selection.scores.evaluations.reindex(columns=[*keys, SUCCESS]).dropna(subset=SUCCESS)
    finals = selection.finals.merge(rates, on=keys) if len(rates) else rates
    for (agent, task), own in finals.groupby(["agent", "task"]):
        # A failed run never succeeds, whatever the floor of its returns.
        sample = Sample(np.sort(own[SUCCESS]), np.array([len(own)]), np.zeros(1), (0.0, 1.0))
        found = named(intervals.metric("mean", sample, 1.0))
        rows.append((agent, task, *(float(found[name]) for name in INTERVAL), len(own)))
    return pd.DataFrame(rows, columns=["agent", "task", *INTERVAL, "runs"])
