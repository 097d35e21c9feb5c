"""Tuning, scoring and costing the agent `lean`. Every stage resumes if it is interrupted.

    python benchmarks/lean.py tune --arms usual n-step-3 --tasks walker-walk --seeds 1
    python benchmarks/lean.py ablate | prime | others | score | cost

Only `score` touches the seven scoring tasks, and it has seeds of its own. Run it once, after the
defaults are frozen. A run takes some minutes on one core.
"""

import logging
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import tyro
from lean_cost import counted_tflop, time_beside_sac

from primacy import stats, studies
from primacy.reports.figures import BLUE, GREY, panels, render

SCORING = (
    "acrobot-swingup cheetah-run finger-turn_hard fish-swim hopper-hop quadruped-run walker-run"
)
TUNING = "walker-walk quadruped-walk finger-spin reacher-hard hopper-stand pendulum-swingup"
OTHERS = "cartpole-swingup_sparse gym:Hopper-v5 gym:InvertedDoublePendulum-v5 gym:Pendulum-v1"
FIRST_TUNING_SEED = 100

CANDIDATES: dict[str, dict[str, Any]] = {
    "usual": {},
    "n-step-3": {"n_step": 3},
    "ratio-4": {"replay_ratio": 4},
    "width-192": {"hidden_width": 192},
    "slow-targets": {"target_rate": 0.005},
    "resets": {"reset": "periodic"},
}
ABLATIONS = {
    f"no-{part}": {"agents": ["lean_ablations:Ablated"], "without": part}
    for part in ("norm", "projection", "atoms", "reward-scale")
} | {"raw-observations": {"normalize_observations": False}}
# Each stage's tasks, arms and seeds. Stages on the tuning tasks share their usual runs.
STAGES = {
    "tune": (TUNING, CANDIDATES, 2),
    "ablate": (TUNING, {"usual": {}} | ABLATIONS, 2),
    "prime": (TUNING, {"usual": {}, "primed": {"prime_updates": 100_000}}, 2),
    "others": (OTHERS, {"usual": {}}, 3),
    "score": (SCORING, {"usual": {}}, 5),
}
# Counted TFLOP, and the mean return at 100,000 steps on the scoring tasks in the authors' curves.
PUBLISHED = {
    "SAC, ratio 1": (58, 148),
    "SAC, ratio 32": (1_900, 272),
    "XQC": (800, 338),
    "DR.Q": (1_400, 379),
    "SimbaV2, ratio 2": (1_400, 394),
    "SimbaV2, ratio 8": (5_700, 491),
}


def main(
    stage: Literal["tune", "ablate", "prime", "others", "score", "cost"],
    /,
    arms: tuple[str, ...] = (),
    tasks: tuple[str, ...] = (),
    seeds: int | None = None,
    out: Path = Path("out/lean"),
    executor: Literal["local", "slurm"] = "local",
    workers: int | None = None,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if stage == "cost":
        return print(f"{counted_tflop():.1f} TFLOP a run. {time_beside_sac()}")
    names, known, count = STAGES[stage]
    if unknown := {*arms} - {*known} | {*tasks} - {*names.split()}:
        raise SystemExit(f"The stage {stage} has no {min(unknown)}.")
    first = 0 if stage == "score" else FIRST_TUNING_SEED
    plan = studies.Sweep(
        agents=["lean"],
        tasks=[task if ":" in task else f"dmc:{task}" for task in tasks or names.split()],
        seeds=list(range(first, first + (seeds or count))),
        settings={"eval_every": 25_000},
        arms={name: known[name] for name in arms or known},
    )
    folder = out / ("score" if stage == "score" else "tuning")
    states = studies.sweep(plan, folder, executor=executor, workers=workers)
    if (states["state"] != "finished").any():
        raise SystemExit(f"Some runs did not finish; see log.txt in their folders under {folder}.")
    finals = stats.final_scores(scores := studies.read_scores(*states["folder"]))
    print(finals.pivot_table("return", ["agent", "task"], "seed").round().to_string())
    if stage != "others":
        means = stats.aggregate(scores, pool=True).query("metric == 'mean'")
        print(means[["agent", "estimate", "low", "high"]].round().to_string(index=False))
        if stage == "score" and not tasks:
            plot(means.iloc[0], out / "return-against-compute.png")
    return None


def plot(ours: pd.Series, path: Path) -> None:
    with panels(size=(5.6, 3.4)) as (figure, (axes,)):
        axes.plot(*zip(*PUBLISHED.values(), strict=True), "o", color=GREY, label="Quoted")
        cost = counted_tflop()
        axes.plot([cost, cost], [ours["low"], ours["high"]], color=BLUE)
        axes.plot(cost, ours["estimate"], "o", color=BLUE, label="Measured, with its 95% interval")
        for name, place in (PUBLISHED | {"lean": (cost, ours["estimate"])}).items():
            shift = (28, -4) if name == "DR.Q" else (-5, 2)
            axes.annotate(name, place, shift, textcoords="offset points", ha="right")
        axes.set(xscale="log", xlim=(3, 1e4), ylim=(0, None), xlabel="Counted TFLOP a run")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_ylabel("Mean return at 100,000 steps")
        axes.legend(loc="lower right")
    path.write_bytes(render(figure, "png"))


if __name__ == "__main__":
    tyro.cli(main)
