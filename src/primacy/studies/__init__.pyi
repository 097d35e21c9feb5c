from .study import StudyResult as StudyResult
from .study import reproduce as reproduce
from .sweeping import Sweep as Sweep
from .sweeping import read_scores as read_scores
from .sweeping import sweep as sweep
from .sweeping import sweep_estimate as sweep_estimate
from .sweeping import sweep_states as sweep_states
