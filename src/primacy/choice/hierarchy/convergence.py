"""Whether draws can be trusted, by the checks of Vehtari et al. (2021), as ArviZ computes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from primacy.choice.hierarchy.transition import Iteration

R_HAT, PERSONAL_R_HAT, DIVERGING = 1.01, 1.1, 0.001


class Verdict(NamedTuple):
    """`shortfall` estimates how many times as many draws would do; infinite if no number will."""

    diagnostics: pd.DataFrame
    problems: tuple[str, ...]
    shortfall: float


def judge(
    draws: Iteration, quantities: Sequence[str], participants: Sequence[str], effective: int
) -> Verdict:
    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):
        table = pd.DataFrame(
            {
                "quantity": quantities,
                "r_hat": array_stats.rhat(draws.group, **axes),
                "ess_bulk": array_stats.ess(draws.group, **axes),
                "ess_tail": array_stats.ess(draws.group, **axes, method="tail", prob=(0.05, 0.95)),
            }
        )
        personal = array_stats.rhat(draws.people, **axes, method="split").max(axis=0)
    # A chain that never moves gives no number.
    r_hat, personal = (np.nan_to_num(each, nan=np.inf) for each in (table["r_hat"], personal))
    sizes = np.nan_to_num(table[["ess_bulk", "ess_tail"]].to_numpy()).min(axis=1).clip(1)
    diverged, total = int(draws.diverging.sum()), draws.diverging.size
    checks = {
        f"The chains disagree on {quantities[r_hat.argmax()]}: R-hat is {r_hat.max():.3f}, and "
        f"must be at most {R_HAT}.": (r_hat.max() - 1) / (R_HAT - 1),
        f"{quantities[sizes.argmin()]} has {sizes.min():.0f} effective draws, and needs "
        f"{effective}.": effective / sizes.min(),
        f"The chains disagree on participant {participants[personal.argmax()]}: R-hat is "
        f"{personal.max():.2f}, and must be at most {PERSONAL_R_HAT}.": (personal.max() - 1)
        / (PERSONAL_R_HAT - 1),
        f"{diverged:,} of {total:,} trajectories diverged, and at most {DIVERGING:.1%} may.": (
            np.inf if diverged > DIVERGING * total else 0
        ),
    }
    problems = tuple(problem for problem, shortfall in checks.items() if shortfall > 1)
    return Verdict(table, problems, float(max(checks.values())))
