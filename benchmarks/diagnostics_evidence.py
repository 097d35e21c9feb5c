"""How well does each diagnostic predict that a reset will help?

Each small SAC run is diagnosed at a branching point. One branch goes on as it is, and the other
after one full reset. It takes about 20 minutes of one core, and resumes if it is run again:

    python benchmarks/diagnostics_evidence.py [FOLDER]
"""

import dataclasses
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from primacy import deep
from primacy.deep.diagnosis import diagnose
from primacy.deep.interventions.own import described
from primacy.deep.interventions.periodic import PeriodicReset
from primacy.deep.runs.folder import RunFolder
from primacy.files import write_csv
from primacy.reports.figures import COLOURS, GREY, panels, render
from primacy.resets import Diagnostics, Reset
from primacy.resets.signs import SIGNS

# Each task's seeds, and the lowest and highest return. A seed's priming is PRIMING[seed % 3].
TASKS = {
    "dmc:cartpole-swingup": (9, 0, 1_000),
    "dmc:walker-stand": (6, 0, 1_000),
    "gym:Pendulum-v1": (6, -1_600, 0),
}
PRIMING = (0, 5_000, 50_000)
BRANCH, END, SCORED = 3_000, 8_000, 2_000  # In decisions. A score is that of the last episodes.
HELPED = 0.05  # Of the task's range.


def train_branches(task: str, seed: int, folder: Path) -> None:
    repeat = deep.configure("sac", task, "small").action_repeat
    chosen = {"steps": BRANCH * repeat, "prime_updates": PRIMING[seed % 3], "eval_episodes": 0}
    trunk = deep.configure("sac", task, "small", seed=seed, **chosen)
    whole = dataclasses.replace(trunk, steps=END * repeat)
    # No reset fires at the end of a run, so only the branch called "reset" gets one.
    reset, never = ({"reset": PeriodicReset(Reset(at=s.steps))} for s in (trunk, whole))
    deep.train(trunk, folder / "trunk", interventions=reset)
    for name, interventions in {"kept": never, "reset": reset}.items():
        if not (folder / name).exists():
            shutil.copytree(folder / "trunk", folder / "copy", dirs_exist_ok=True)
            RunFolder(folder / "copy").write(
                whole, name, "interrupted", "", described(interventions)
            )
            (folder / "copy").rename(folder / name)
        deep.train(whole, folder / name, label=name, interventions=interventions)


def score(run: Path, share: float) -> float:
    """The mean return of the training episodes in the last `share` of a run."""
    episodes = pd.read_csv(run / "episodes.csv")
    return episodes["return"][
        episodes["env_step"] > (1 - share) * episodes["env_step"].max()
    ].mean()


def one_run(task: str, seed: int, out: Path) -> pd.DataFrame:
    folder = out / f"{task.partition(':')[2]}-{seed}"
    if not (folder / "result.csv").exists():
        print(folder, file=sys.stderr)
        if not (folder / "reset").exists() or not finished(folder / "reset"):
            train_branches(task, seed, folder)
        branches = {name: score(folder / name, SCORED / END) for name in ("kept", "reset")}
        row = {"task": task, "seed": seed, "priming": PRIMING[seed % 3], **branches}
        row["before"] = score(folder / "trunk", 1 / 3)
        write_csv(folder / "result.csv", diagnose(folder / "trunk").table.assign(**row))
    return pd.read_csv(folder / "result.csv")


def finished(run: Path) -> bool:
    return RunFolder(run).record()["state"] == "finished"


def with_signs(runs: pd.DataFrame) -> pd.DataFrame:
    """The signs, the gain from the reset, and a low return as the sign to beat."""
    measures = runs[[field.name for field in dataclasses.fields(Diagnostics)]]
    signs = pd.DataFrame(Diagnostics(**row).signs() for row in measures.to_dict("records"))
    low, high = (runs["task"].map(lambda task, end=end: TASKS[task][end]) for end in (1, 2))
    gain, lacking = (
        (runs["reset"] - runs["kept"]) / (high - low),
        (high - runs["before"]) / (high - low),
    )
    return runs.assign(**signs, low_return=lacking, gain=gain, helped=gain > HELPED)


def area_under_curve(sign: np.ndarray, helped: np.ndarray) -> float:
    """The chance that a run which was helped has the higher sign than one which was not."""
    pairs = np.sign(sign[helped][:, None] - sign[~helped])
    return (pairs.mean() + 1) / 2 if pairs.size else np.nan


def best_threshold(runs: pd.DataFrame, name: str) -> float:
    """The cut with the most hits less false alarms, as shares of their groups."""
    values = np.unique(runs[name])
    cuts = (values[1:] + values[:-1]) / 2
    rates = [(runs[name] > cut).groupby(runs["helped"]).mean() for cut in cuts]
    return cuts[np.argmax([rate.get(True, 0) - rate.get(False, 0) for rate in rates])]


def judge(runs: pd.DataFrame, name: str) -> dict[str, str]:
    sign, helped = runs[name].to_numpy(), runs["helped"].to_numpy()
    generator, tasks = np.random.default_rng(0), runs.groupby("task").indices.values()
    draws = np.hstack([generator.choice(rows, (5_000, len(rows))) for rows in tasks])
    low, high = np.nanquantile(
        [area_under_curve(sign[i], helped[i]) for i in draws], [0.025, 0.975]
    )
    primed = runs["priming"].to_numpy() > 0
    cuts = {task: best_threshold(runs[runs["task"] != task], name) for task in TASKS}
    right = ((sign > runs["task"].map(cuts)) == helped).sum()
    return {
        "Sign": f"`{name}`",
        "AUC (95% interval)": f"{area_under_curve(sign, helped):.2f} ({low:.2f} to {high:.2f})",
        "AUC, primed only": f"{area_under_curve(sign[primed], helped[primed]):.2f}",
        "Rank correlation with the gain": f"{spearmanr(sign, runs['gain']).statistic:.2f}",
        "Best threshold": f"{best_threshold(runs, name):.3g}",
        "Right on a task left out": f"{right} of {len(runs)}",
    }


def draw(runs: pd.DataFrame, path: Path) -> None:
    with panels(2, 3, size=(2.7, 2.2), sharey=True) as (figure, axes):
        for panel, name in zip(axes, SIGNS.items(), strict=True):
            for colour, (task, own) in zip(COLOURS, runs.groupby("task"), strict=False):
                faces = [colour if priming else "white" for priming in own["priming"]]
                panel.scatter(own[name], own["gain"], 18, faces, edgecolors=colour, label=task)
            panel.set_xlabel(name)
            panel.axhline(HELPED, color=GREY, linewidth=0.6)
            if name in ("weight_growth", "gradient_norm"):
                panel.axvline(best_threshold(runs, name), color=GREY, linewidth=0.6, linestyle="--")
                panel.set_xscale("log")
                panel.xaxis.set(major_formatter="{x:g}", minor_formatter="")
        figure.supylabel("Gain from the reset, as a share of the task's range", fontsize=9)
        legend = axes[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside upper center", ncols=3, title="Hollow: not primed")
    path.write_bytes(render(figure, "png"))


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(out: Path) -> None:
    plan = [(task, seed) for task, (seeds, _, _) in TASKS.items() for seed in range(seeds)]
    runs = with_signs(pd.concat([one_run(*run, out) for run in plan], ignore_index=True))
    write_csv(out / "runs.csv", runs)
    draw(runs, out / "diagnostics-evidence.png")
    shown = runs.assign(returns=[f"{r.kept:.0f} → {r.reset:.0f}" for r in runs.itertuples()])
    print(
        markdown(
            shown.groupby(["task", "priming"])["returns"]
            .agg(", ".join)
            .unstack()
            .rename(columns=str)
            .reset_index()
        )
    )
    print(f"The reset helped {runs['helped'].sum()} of {len(runs)} runs.\n")
    print(markdown(pd.DataFrame(judge(runs, name) for name in [*SIGNS, "low_return"])))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "out/diagnostics-evidence"))
