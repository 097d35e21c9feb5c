"""Is there one model that is both likely and lifelike, and what do its parts say of primacy?"""

from primacy.studies.choice_models.scoring import run

__all__ = ["run"]
