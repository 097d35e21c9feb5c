"""The page of the study `what-to-reset`."""

from primacy.reports.page import Page
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return arms_page(
        result,
        "What to reset",
        "Which parts of a reset matter, and would L2 or dropout do as well?",
        "In the paper, keeping the buffer was essential, the critic mattered most, the optimiser "
        "state hardly mattered, and neither L2 nor dropout helped.",
    )
