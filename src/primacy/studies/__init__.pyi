from .results import read_scores as read_scores
from .study import StudyResult as StudyResult
from .study import reproduce as reproduce
from .sweeps.definition import Sweep as Sweep
from .sweeps.running import sweep as sweep
from .sweeps.running import sweep_estimate as sweep_estimate
from .sweeps.running import sweep_states as sweep_states
