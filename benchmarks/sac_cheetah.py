"""The paper's SAC on cheetah-run for 100k steps, seeds 0 to 3, over the authors' ten curves.

It needs `primacy fetch scores`, takes about 40 core-minutes, and resumes if interrupted.
"""

import logging
from pathlib import Path

import pandas as pd

from primacy.cache import cache_folder
from primacy.deep import configure, train
from primacy.reports.figures import BLUE, GREY, panels, render

OUT = Path("out/sac-cheetah")
STEPS, SEEDS = 100_000, range(4)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    published = pd.read_csv(cache_folder() / "scores" / "primacy_sac.csv.gz")
    theirs = published.query("agent == 'sac_rr1' and task == 'cheetah-run' and env_step <= @STEPS")
    ours = pd.concat(
        train(
            configure("sac", "dmc:cheetah-run", steps=STEPS, seed=seed), OUT / f"seed-{seed}"
        ).assign(seed=seed)
        for seed in SEEDS
    )
    groups = {"Authors, 10 seeds (quoted)": (theirs, GREY), "primacy, 4 seeds": (ours, BLUE)}
    with panels(size=(5.6, 3.2)) as (figure, (axes,)):
        for label, (runs, colour) in groups.items():
            curves = runs.pivot(index="env_step", columns="seed", values="return")
            axes.plot(curves.index, curves, color=colour, linewidth=0.7, alpha=0.55)
            axes.plot(curves.mean(axis=1), color=colour, linewidth=2.4, label=label)
            last = curves.loc[STEPS]
            print(f"{label}: {last.mean():.0f} ± {last.std():.0f} (SD); {last.round().tolist()}")
        axes.set(xlabel="Environment steps", ylabel="Return", title="SAC on cheetah-run")
        axes.legend()
    (OUT / "sac-cheetah.png").write_bytes(render(figure, "png"))


if __name__ == "__main__":
    main()
