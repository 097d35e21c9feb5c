"""Is the first outcome special beyond one tournament, and does `anchored-habit` carry over?"""

from primacy.studies.first_outcomes.survey import run

__all__ = ["run"]
