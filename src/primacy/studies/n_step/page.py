"""The page of the study `n-step`."""

from primacy.reports.page import Page
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return arms_page(
        result,
        "Length of the target",
        "How does the gain from resets depend on the n of n-step targets?",
        "The paper reports larger gains with longer targets, for both SAC and SPR.",
    )
