from .study import StudyResult as StudyResult
from .study import reproduce as reproduce
