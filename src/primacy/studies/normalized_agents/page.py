"""The page of the study `normalized-agents`."""

from dataclasses import replace

from primacy.reports.page import Page, Section, Table
from primacy.studies.claims_page import claims_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    shared = claims_page(
        result, "Beyond resets", "Do normalised agents still have a primacy bias, or need resets?"
    )
    drawn = Table(result.tables["challengers"], "Those drawn by auto, and those that took over.")
    return replace(shared, sections=[*shared.sections, Section("Challengers", [drawn])])
