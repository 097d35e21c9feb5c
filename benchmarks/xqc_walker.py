"""XQC's paper preset on walker-run for 100,000 steps, seeds 0 and 1, beside the authors' ten seeds.

    python benchmarks/xqc_walker.py [--executor slurm]

Each seed takes up to three hours on one core. The same command resumes. The step size keeps the
schedule of the whole run, as at the authors' first evaluation.
"""

import logging
from pathlib import Path
from typing import Literal

import tyro

from primacy import stats, studies

STEPS = 100_000
AUTHORS = "661 ± 19"  # Mean and SD of ten seeds, from results/xqc.csv in danielpalenicek/xqc.


def main(
    out: Path = Path("out/xqc-walker"),
    executor: Literal["local", "slurm"] = "local",
    workers: int | None = None,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    plan = studies.Sweep(
        agents=["xqc"], tasks=["dmc:walker-run"], seeds=2, settings={"steps": STEPS}
    )
    states = studies.sweep(plan, out, executor=executor, workers=workers)
    if (states["state"] != "finished").any():
        raise SystemExit(f"Some runs did not finish; see log.txt in their folders under {out}.")
    returns = stats.final_scores(studies.read_scores(out), STEPS)["return"]
    print(f"primacy, by seed: {returns.round().tolist()}. The authors (quoted): {AUTHORS}.")


if __name__ == "__main__":
    tyro.cli(main)
