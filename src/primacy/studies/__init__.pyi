from .results import read_scores as read_scores
from .study import StudyResult as StudyResult
from .study import reproduce as reproduce
