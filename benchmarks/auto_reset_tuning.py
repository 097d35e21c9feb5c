"""Choose the settings of `primacy reproduce auto-reset`, on tasks and seeds that it does not use.

A rival's best period in a regime is the one with the highest final IQM. It resumes if interrupted.
"""

import logging
from pathlib import Path

from primacy.studies import sweep
from primacy.studies.auto_reset.arms import AUTO, HEALTHY, HIGH_RATIO, PLAIN, PRIMED, small_sweep
from primacy.studies.auto_reset.scoring import method_tables
from primacy.studies.sweeps.sharing import share_starts

OUT = Path("out/auto-reset-tuning")
TASKS, SEEDS = ["dmc:cartpole-swingup", "dmc:walker-stand"], [100, 101]
PERIODS = (8_000, 16_000, 20_000)  # Multiples of 4,000, so that each evaluation precedes a reset.
RIVALS = {
    "periodic": ({}, PERIODS),
    "shrink and perturb": ({"reset_strength": 0.5}, PERIODS),
    "twins": ({"reset": "twins"}, PERIODS[::2]),
}


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    methods = {PLAIN: {}, AUTO: {"reset": "auto"}}
    for name, (settings, periods) in RIVALS.items():
        untimed = settings | {"reset_eval_episodes": 0}
        methods |= {f"{name} {n}": untimed | {"reset_every": n} for n in periods}
    plan = small_sweep(TASKS, SEEDS, dict.fromkeys((HEALTHY, PRIMED, HIGH_RATIO), methods))
    share_starts(plan, OUT)
    table = method_tables(sweep(plan, OUT))["methods"]
    shown = ["regime", "method", "final", "final_low", "final_high", "area", "update_ratio"]
    print(table[shown].to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
