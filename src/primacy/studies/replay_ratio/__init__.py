"""How does the gain from resets depend on the updates for each decision?"""

from primacy.studies.arms import Design, runner
from primacy.studies.gain_curves import paper_design, small_design
from primacy.studies.study import Scale

# At 1M steps, from the curves that the authors released.
AUTHORS_IQM = {
    "IQM of sac no resets replay_ratio=1": 501,
    "IQM of sac resets replay_ratio=1": 401,
    "IQM of sac no resets replay_ratio=32": 301,
    "IQM of sac resets replay_ratio=32": 652,
}


def design(scale: Scale) -> Design:
    if scale == "small":
        return small_design("The replay ratio is 1, 4 or 16.", "replay_ratio", [1, 4, 16])
    description = "The replay ratio runs from 1 to 32 for SAC, and up to 4 for SPR."
    return paper_design(description, "replay_ratio", [1, 3, 9, 32], [1, 2, 4], AUTHORS_IQM)


run = runner(design)
