"""The page of the study `heavy-priming`."""

from primacy.reports.page import Page
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return arms_page(
        result,
        "Heavy priming",
        "Does overtraining on the first 100 transitions cripple SAC, and does a reset rescue it?",
        "In the paper, the primed agent had not recovered after nearly a million more steps.",
    )
