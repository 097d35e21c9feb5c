"""Choose the settings of `primacy reproduce auto-reset`, on tasks and seeds that it does not use.

Each rival keeps the period with the highest final IQM. Periodic resets get one for each regime. The
others get one for all, as auto does, from the primed regime. The script resumes if interrupted.
"""

import logging
from pathlib import Path

from primacy.studies import sweep
from primacy.studies.auto_reset.arms import (
    AUTO,
    HEALTHY,
    HIGH_RATIO,
    PERIODIC,
    PLAIN,
    PRIMED,
    small_sweep,
)
from primacy.studies.auto_reset.scoring import method_tables
from primacy.sweeps.sharing import share_starts

OUT = Path("out/auto-reset-tuning")
TASKS, SEEDS = ["dmc:cartpole-swingup", "dmc:walker-stand"], [100, 101]
PERIODS = (8_000, 14_000, 20_000)  # The last reset leaves 8,000, 12,000 or 20,000 steps to recover.
BUDGETS = (0.2, 0.5)


def scheduled(name: str, **settings: object) -> dict[str, dict[str, object]]:
    return {f"{name} {n}": settings | {"reset_every": n, "reset_eval_episodes": 0} for n in PERIODS}


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    ours = {f"{AUTO} {budget}": {"reset": "auto", "reset_budget": budget} for budget in BUDGETS}
    usual = {PLAIN: {}, **scheduled(PERIODIC)}
    others = scheduled("shrink and perturb", reset_strength=0.5) | scheduled("twins", reset="twins")
    # At ratio 1, neither budget pays for a challenger in runs this short.
    methods = {HEALTHY: usual, PRIMED: usual | others | ours, HIGH_RATIO: usual | ours}
    plan = small_sweep(TASKS, SEEDS, methods)
    share_starts(plan, OUT)
    table = method_tables(sweep(plan, OUT))["methods"]
    shown = ["regime", "method", "final", "area", "resets", "kept", "update_ratio"]
    print(table[shown].to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
