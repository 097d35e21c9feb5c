"""Scoring, ablating and costing the agent `lean`. Every stage resumes if it is interrupted.

    python benchmarks/lean.py score [--beside TABLE ...]
    python benchmarks/lean.py ablate | others | cost

Only `score` touches the seven scoring tasks. No stage uses the seeds 100 to 199, on which the
defaults were chosen. `--beside` draws the published curves in those tables beside our own.
"""

import logging
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tyro
from lean_cost import counted_tflop, time_beside_sac
from lean_figures import against_compute, by_task

from primacy import deep, stats, studies

SCORING = (
    "acrobot-swingup cheetah-run finger-turn_hard fish-swim hopper-hop quadruped-run walker-run"
)
TUNING = "walker-walk quadruped-walk reacher-hard"
OTHERS = "pendulum-swingup gym:Hopper-v5 gym:InvertedDoublePendulum-v5 gym:Pendulum-v1"
USUAL = "usual"

ABLATED = {"agents": ["lean_ablations:Ablated"]}
ABLATIONS = {
    **{f"no-{part}": ABLATED | {"without": part} for part in ("norm", "projection", "atoms")},
    # Unscaled returns reach 100 on these tasks, so the atoms must too.
    "no-reward-scale": ABLATED | {"without": "reward-scale", "value_limit": 100},
    "raw-observations": {"normalize_observations": False},
}


class Stage(NamedTuple):
    tasks: str
    arms: dict[str, dict[str, Any]]
    seeds: range
    decisions: int
    eval_every: int = 25_000


STAGES = {
    "score": Stage(SCORING, {}, range(5), 50_000),
    "ablate": Stage(TUNING, ABLATIONS, range(200, 203), 15_000, eval_every=30_000),
    "others": Stage(OTHERS, {}, range(200, 203), 20_000),
}


def main(
    stage: Literal["score", "ablate", "others", "cost"],
    /,
    beside: tuple[Path, ...] = (),
    out: Path = Path("out/lean"),
    executor: Literal["local", "slurm"] = "local",
    workers: int | None = None,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if stage == "cost":
        return print(f"{counted_tflop():.1f} TFLOP a run. {time_beside_sac()}")
    names, arms, seeds, decisions, eval_every = STAGES[stage]
    tasks = [name if ":" in name else f"dmc:{name}" for name in names.split()]
    steps = {task: decisions * deep.configure("lean", task).action_repeat for task in tasks}
    plan = studies.Sweep(
        agents=["lean"],
        tasks=tasks,
        seeds=list(seeds),
        settings={"eval_every": eval_every},
        per_task={task: {"steps": count} for task, count in steps.items()},
        arms={USUAL: {}} | arms,
    )
    states = studies.sweep(plan, out / stage, executor=executor, workers=workers)
    if (states["state"] != "finished").any():
        raise SystemExit(f"Some runs did not finish; see log.txt in their folders under {out}.")
    finals = stats.final_scores(scores := studies.read_scores(*states["folder"]))
    table = finals.pivot_table("return", ["agent", "task"], "seed")
    print(table.assign(mean=table.mean(axis=1)).round().to_string())
    if stage == "others":  # Their returns have no common scale.
        return None
    means = stats.aggregate(scores, pool=True).query("metric == 'mean'")
    print(means[["agent", "estimate", "low", "high"]].round().to_string(index=False))
    if arms:
        labels = dict(zip(states["arm"], states["label"], strict=True))
        gains = stats.mean_difference(scores, pairs=[(labels[a], labels[USUAL]) for a in arms])
        print(gains[["agent", "estimate", "low", "high"]].round().to_string(index=False))
    else:
        against_compute(means.iloc[0], counted_tflop(), out / "lean-against-compute.png")
        quoted = studies.read_scores(*beside).evaluations if beside else scores.evaluations[:0]
        by_task(scores.evaluations, quoted, out / "lean-curves.png")
    return None


if __name__ == "__main__":
    tyro.cli(main)
