"""The page of the study `reset-claims`."""

from primacy.reports.page import Page
from primacy.studies.claims_page import claims_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return claims_page(
        result, "The claims on resets", "Which claims of Nikishin et al. (2022) hold?"
    )
