"""The page of the study `resets`."""

from primacy.reports.page import Block, Page, Table
from primacy.studies.arms_page import arms_page
from primacy.studies.study import StudyResult


def page(result: StudyResult) -> Page:
    context: list[Block] = [
        "In the paper, resets raised the IQM of all three agents. Its SAC gained only at a high "
        "replay ratio, and its Atari code differs from this one in the ways that "
        "SPR's docstring lists. Scores are returns, except that SPR's are human-normalised."
    ]
    if "random" in result.tables:
        context.append(Table(result.tables["random"], "The score of uniformly random actions."))
    return arms_page(result, "Resets", "Do periodic resets help SAC, DrQ and SPR?", *context)
