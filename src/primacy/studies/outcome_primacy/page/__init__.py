"""The report of the study `outcome-primacy`."""

from primacy.studies.outcome_primacy.page.sections import page

__all__ = ["page"]
