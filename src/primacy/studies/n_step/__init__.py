"""How does the gain from resets depend on the length of the bootstrapped target?"""

from primacy.studies.arms import Design, runner
from primacy.studies.gain_curves import paper_design, small_design
from primacy.studies.study import Scale


def design(scale: Scale) -> Design:
    if scale == "small":
        description = "The replay ratio is 4, and targets span 1, 3 or 5 decisions."
        return small_design(description, "n_step", [1, 3, 5])
    description = "Targets span 1 to 5 decisions for SAC, at replay ratio 9, and 3 to 20 for SPR."
    return paper_design(description, "n_step", [1, 3, 5], [3, 5, 10, 20], {}, replay_ratio=9)


run = runner(design)
