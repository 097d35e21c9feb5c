"""The page of the study `buffer-transfer`."""

from primacy.reports.page import Page
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return arms_page(
        result,
        "Buffer transfer",
        "Can a fresh agent learn from a failed agent's buffer?",
        "In the paper, a fresh agent given a failing agent's buffer soon came near the best "
        "possible return: the data were good enough, and the networks were not.",
    )
