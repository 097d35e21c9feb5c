"""The page of the study `replay-ratio`."""

from primacy.reports.page import Page
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    return arms_page(
        result,
        "Replay ratio",
        "How does the gain from resets depend on the updates for each decision?",
        "In the authors' own curves, resets hurt SAC at ratio 1 (IQM 501 to 401) and double it at "
        "ratio 32 (301 to 652). These values are quoted.",
    )
