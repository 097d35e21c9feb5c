"""The report of the study `outcome-primacy`."""

from primacy.reports.studies.outcome_primacy.sections import page

__all__ = ["page"]
