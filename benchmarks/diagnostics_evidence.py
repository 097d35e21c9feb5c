"""Does any diagnostic predict that a reset will help better than a low return does?

The rules and their thresholds were fixed before these runs. A rule earns its advice if it is right
more often than the low return, by an exact two-sided sign test at 5%. The runs take about 10
minutes of one core, and resume if it is run again:

    python benchmarks/diagnostics_evidence.py [FOLDER]

The thresholds of weight growth and gradient norm were fitted to 21 others. An AUC is the chance
that a run which was helped has the higher sign. Its interval is a score interval with Hanley and
McNeil's variance, whose coverage `diagnostics_intervals.py` measures.
"""

import dataclasses
import sys
from pathlib import Path

import pandas as pd
from diagnostics_intervals import area_under_curve, interval
from diagnostics_runs import TASKS, all_runs
from matplotlib.ticker import LogLocator
from scipy.stats import binomtest

from primacy.files import write_csv
from primacy.reports.figures import BLUE, GREY, VERMILION, panels, render
from primacy.resets import Diagnostics
from primacy.resets.signs import SIGNS

HELPED = 0.05  # The least gain that counts, as a share of the task's range.
THRESHOLDS = {
    "low_return": 0.5,
    "direct_probe": HELPED,
    "weight_growth": 3.8,
    "gradient_norm": 6_300,
}
PREDICTORS = {"low_return": "Low return", "direct_probe": "Direct probe"} | {
    n: f"`{n}`" for n in SIGNS
}


def with_signs(runs: pd.DataFrame) -> pd.DataFrame:
    """Returns count as shares of their task's range."""
    measures = runs[[field.name for field in dataclasses.fields(Diagnostics)]]
    signs = pd.DataFrame(Diagnostics(**row).signs() for row in measures.to_dict("records"))
    low, high = (runs["task"].map(lambda task, end=end: TASKS[task][end]) for end in (1, 2))
    gain = (runs["reset"] - runs["kept"]) / (high - low)
    return runs.assign(
        **signs,
        low_return=(high - runs["before"]) / (high - low),
        direct_probe=(runs["fresh_copy"] - runs["incumbent"]) / (high - low),
        gain=gain,
        helped=gain > HELPED,
    )


def rules(runs: pd.DataFrame) -> dict[str, pd.Series]:
    """Where each says to reset."""
    over = {name: runs[name] > threshold for name, threshold in THRESHOLDS.items()}
    return {
        "The return is below half of the range": over["low_return"],
        "The fresh copy leads by 5% of the range": over["direct_probe"],
        "Weight growth above 3.8 and gradient norm above 6,300": over["weight_growth"]
        & over["gradient_norm"],
        "Either of those two": over["weight_growth"] | over["gradient_norm"],
        "Always": runs["helped"] | True,
        "Never": runs["helped"] & False,
    }


def judge_rule(runs: pd.DataFrame, name: str, says: pd.Series) -> dict[str, str]:
    helped = runs["helped"]
    right, rival = says == helped, (runs["low_return"] > THRESHOLDS["low_return"]) == helped
    wins, losses = int((right & ~rival).sum()), int((rival & ~right).sum())
    p = f", p = {binomtest(wins, wins + losses).pvalue:.2g}" if wins + losses else ""
    return {
        "Reset if": name,
        "Helped, of those advised": f"{(says & helped).sum()} of {says.sum()}",
        f"Right, of {len(runs)}": str(right.sum()),
        "Won : lost against the low return": f"{wins} : {losses}{p}",
        "Mean gain": f"{(runs['gain'] * says).mean():.1%}".replace("-", "−"),
    }


def judge_sign(runs: pd.DataFrame, name: str) -> dict[str, str]:
    sign, helped = runs[name].to_numpy(), runs["helped"].to_numpy()
    area = area_under_curve(sign, helped)
    low, high = interval(area, helped.sum(), (~helped).sum())
    return {"Sign": PREDICTORS[name], "AUC (95% interval)": f"{area:.2f} ({low:.2f} to {high:.2f})"}


def draw(runs: pd.DataFrame, path: Path) -> None:
    with panels(2, 4, size=(2.3, 2.1), sharey=True) as (figure, axes):
        for panel, name in zip(axes, PREDICTORS, strict=True):
            for label, colour, primed in ("Not primed", BLUE, False), ("Primed", VERMILION, True):
                own = runs[(runs["priming"] > 0) == primed]
                panel.scatter(own[name], own["gain"], 14, colour, label=label)
            panel.set_xlabel(PREDICTORS[name].strip("`"))
            panel.axhline(HELPED, color=GREY, linewidth=0.6)
            if name in THRESHOLDS:
                panel.axvline(THRESHOLDS[name], color=GREY, linewidth=0.6, linestyle="--")
            if name == "gradient_norm":
                panel.set_xscale("log")
                panel.xaxis.set_major_locator(LogLocator(numticks=4))
                panel.xaxis.set(major_formatter="{x:g}", minor_formatter="")
        figure.supylabel("Gain from the reset, as a share of the task's range", fontsize=9)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    path.write_bytes(render(figure, "png"))


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(out: Path) -> None:
    runs = with_signs(all_runs(out))
    write_csv(out / "runs.csv", runs)
    draw(runs, out / "diagnostics-evidence.png")
    shown = runs.assign(returns=[f"{r.kept:.0f} → {r.reset:.0f}" for r in runs.itertuples()])
    by_task = shown.groupby(["task", "priming"])["returns"].agg(", ".join).unstack()
    print(markdown(by_task.rename(columns=str).reset_index()))
    print(f"The reset helped {runs['helped'].sum()} of {len(runs)} runs.\n")
    print(markdown(pd.DataFrame(judge_rule(runs, *rule) for rule in rules(runs).items())))
    print(markdown(pd.DataFrame(judge_sign(runs, name) for name in PREDICTORS)))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "out/diagnostics-evidence"))
