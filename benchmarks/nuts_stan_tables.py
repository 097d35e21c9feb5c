"""The tables of nuts_stan.py, from its saved draws. One estimator serves both samplers."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import arviz
import numpy as np
import pandas as pd

STAN = "stan0.8", "stan0.95"


def runs(folder: Path, tool: str) -> list[dict]:
    return [dict(np.load(file)) for file in sorted(folder.glob(f"{tool}-*.npz"))]


def group(run: dict) -> np.ndarray:
    return np.concatenate([run["means"], run["spreads"]], axis=-1)


def people(run: dict) -> np.ndarray:
    return run["people"].reshape(*run["people"].shape[:2], -1)


def each(statistic: Callable, draws: np.ndarray, **settings: str) -> np.ndarray:
    return np.array([float(statistic(one, **settings)) for one in np.moveaxis(draws, -1, 0)])


def speeds(folder: Path) -> Iterator[dict]:
    for tool in "primacy", *STAN, "cold":
        for run in runs(folder, tool):
            least = each(arviz.ess, group(run), method="bulk").min()
            yield {
                "task": folder.name,
                "tool": tool,
                "seconds": float(run["seconds"]),
                "draws": run["means"].shape[1],
                "least ESS": least,
                "ESS/s": least / run["seconds"],
                "ESS/s without warm-up": least / run.get("sampling_seconds", np.nan),
                "R-hat": each(arviz.rhat, group(run)).max(),
                "divergences": int(run["divergences"]),
                "steps": float(run["steps"]),
            }


def errors(first: np.ndarray, second: np.ndarray, moment: str) -> np.ndarray:
    """Differences of posterior means or SDs, in units of their Monte Carlo standard error."""
    summary = {"mean": np.mean, "sd": np.std}[moment]
    noise = np.hypot(*(each(arviz.mcse, draws, method=moment) for draws in (first, second)))
    return (summary(first, axis=(0, 1)) - summary(second, axis=(0, 1))) / noise


def agreement(folder: Path) -> Iterator[dict]:
    """The first run of each, against Stan's at its default target."""
    for tool in "primacy", STAN[1]:
        for ours, theirs in zip(runs(folder, tool)[:1], runs(folder, STAN[0]), strict=False):
            for level in group, people:
                row = {"task": folder.name, "tool": tool, "level": level.__name__}
                for moment in "mean", "sd":
                    z = errors(level(ours), level(theirs), moment)
                    row |= {f"{moment} RMS": np.sqrt(np.mean(z**2)), f"{moment} most": abs(z).max()}
                yield row | {"quantities": len(z)}


def show(out: Path) -> None:
    folders = [file.parent for file in sorted(out.glob("*/build.json"))]
    builds = {each.name: json.loads((each / "build.json").read_text()) for each in folders}
    speed = pd.DataFrame([row for folder in folders for row in speeds(folder)])
    rates = speed.pivot_table("ESS/s", "task", "tool", "median")
    ratios = rates.filter(STAN).rdiv(rates["primacy"], axis=0).add_prefix("primacy over ")
    agreeing = pd.DataFrame([row for folder in folders for row in agreement(folder)])
    for table in pd.DataFrame(builds).T, speed, ratios, agreeing:
        print(table.to_string(float_format="{:.4g}".format), end="\n\n")
