"""The names of `primacy.sweeps` that users import from `primacy.studies`."""

from primacy.sweeps.definition import Sweep
from primacy.sweeps.results import read_scores
from primacy.sweeps.running import sweep, sweep_estimate, sweep_states

__all__ = ["Sweep", "read_scores", "sweep", "sweep_estimate", "sweep_states"]
