"""Simulation-based calibration of the full hierarchy (Talts et al. 2018), on two models.

Each study draws every unknown from the priors, simulates trials, and fits them under those. If the
posterior is right, the rank of each true value among its draws is uniform over studies.

    python benchmarks/nuts_calibration.py

Each case ranks 11 quantities among 99 draws. With `--studies 100`, one of the 22 left its 95% band:
the ratio of the groups' spreads of the inverse temperature, at p = 0.24 after correction for 11
(0.06 with the 4 studies that did not converge). So few studies show only errors that move the
distribution of ranks by about 0.13.

The prior on the inverse temperature is narrowed, in truth and fit alike. Its default spans six
powers of ten, and makes mostly random or deterministic people, who are slow to sample. Calibration
under that default is unmeasured, as is that of a value learner with a within-person term.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import tyro
from nuts_records import NUTS, markdown, run, share
from scipy.stats import binom

from primacy import choice
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.priors import Link, Prior, prior_for
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.stepping import double_precision
from primacy.choice.simulation.population import two_level_study
from primacy.choice.simulation.stated import COLUMN, LEVELS
from primacy.choice.streams import stream
from primacy.reports.figures import BLUE, GREY, VERMILION, panels, render

DRAWS = 99
PRIORS = {"inverse_temperature": Prior(centre=-0.4, scale=0.15, effect=0.15, spread=0.15)}
STEPS = np.arange(5, DRAWS + 1, 5)


@dataclass(frozen=True)
class Case:
    model: str
    task: str
    people: int
    within: bool
    settings: dict[str, int]

    @cached_property
    def plan(self) -> choice.Task:
        task = choice.get_task(self.task, participants=self.people, **self.settings)
        return two_level_study(task, self.people, self.within, stream(0, "roles"))

    @cached_property
    def design(self) -> Design:
        free = [each.name for each in choice.get_model(self.model).free]
        return Design.of(choice.simulate("chance", self.plan), free, [f"* ~ {COLUMN}"])


CASES = {
    "q-learning, between groups": Case("q-learning", "reversal", 20, False, {"trials": 100}),
    "win-stay, within people": Case("win-stay", "reversal", 12, True, {"trials": 60}),
}


def from_prior(design: Design, name: str, random: np.random.Generator) -> tuple[list, np.ndarray]:
    """One parameter's group-level values, in the order of `drawn`, and its predictor by cell."""
    terms, person, prior = design.terms[name], design.participant_of_cell, prior_for(name, PRIORS)
    coefficients = random.normal([prior.centre, 0], [prior.scale, prior.effect])
    spreads = np.abs(random.normal(0, prior.spread, len(terms.random_names)))
    between = not design.variables[COLUMN].within
    log_ratio = random.normal(0, prior.spread_ratio) * between
    factor = np.exp(log_ratio * ((design.cells[COLUMN] == LEVELS[1]).to_numpy() - 0.5))
    deviations = random.normal(size=(person.max() + 1, len(spreads))) * spreads
    predictor = terms.fixed @ coefficients + factor * (terms.random * deviations[person]).sum(
        axis=1
    )
    return [*coefficients, *spreads, *[log_ratio] * between], predictor


def drawn(draws: Draws, name: str) -> dict[str, np.ndarray]:
    """One parameter's group-level quantities, by chain and draw."""
    (mean, effect), spreads = draws.coefficients[name].T, draws.spreads[name].T
    found = {"mean": mean.T, "effect": effect.T, "spread": spreads[0].T}
    if draws.design.variables[COLUMN].within:
        return found | {"spread of the effect": spreads[1].T}
    control, treated = (draws.level_spreads[name, "Intercept", COLUMN, each] for each in LEVELS)
    return found | {"ratio of spreads": np.log(treated / control)}


def study(case: Case, seed: int, number: int) -> dict[str, Any]:
    random = stream(seed, "calibration", case.model, str(number))
    model, design, effect = choice.get_model(case.model), case.design, f"* ~ {COLUMN}"
    truth = {name: from_prior(design, name, random) for name in design.terms}
    free = model.on(reward_scale=1, most_offered=2).free
    values = {p.name: Link.of(p, Prior()).value(truth[p.name][1]) for p in free}
    playing, sampling = random.integers(2**31, size=2).tolist()
    trials = choice.simulate(model, case.plan, design.cells.assign(**values), seed=playing)
    nuts = replace(NUTS, priors={p.name: prior_for(p.name, PRIORS) for p in free})
    draws = choice.fit(trials, model, method=nuts, effects=effect, seed=sampling).posterior
    picked = np.linspace(0, np.prod(draws.shape), DRAWS, endpoint=False).astype(int)
    sampled, pairs = draws.values(DRAWS), {}
    for name, (group, _) in truth.items():
        for true, (label, found) in zip(group, drawn(draws, name).items(), strict=True):
            pairs[f"{name}: {label}"] = true, found.ravel()[picked]
        pairs[f"{name}: first person"] = values[name][0], sampled[name][:, 0]
    pairs["log-likelihood"] = likelihoods(trials, model, design, model.fixed | values, sampled)
    ranks = {name: int((found < true).sum()) for name, (true, found) in pairs.items()}
    return {"converged": draws.converged, "ranks": ranks}


def likelihoods(
    trials: choice.Trials, model: choice.Model, design: Design, true: dict, sampled: dict
) -> tuple[float, np.ndarray]:
    """Its rank would expose a posterior that ignores data, which others miss (Modrák et al.)."""
    total = partial(log_likelihoods, History.of(trials, model), cell_of_row=design.cell_of_row)
    with double_precision():
        return float(total(true).sum()), np.asarray(jax.vmap(total)(sampled).sum(axis=1))


def cumulative(ranks: np.ndarray) -> np.ndarray:
    return (ranks[..., None] < STEPS).sum(axis=-2)


def extremity(ranks: np.ndarray) -> np.ndarray:
    """The smallest two-sided binomial tail along the ranks' distribution function."""
    counts, chance = cumulative(ranks), binom(ranks.shape[-1], STEPS / (DRAWS + 1))
    return 2 * np.minimum(chance.cdf(counts), chance.sf(counts - 1)).min(axis=-1)


def under_uniformity(studies: int) -> np.ndarray:
    return extremity(np.random.default_rng(0).integers(DRAWS + 1, size=(20_000, studies)))


def p_values(ranks: pd.DataFrame) -> pd.Series:
    null = under_uniformity(len(ranks))
    return ranks.apply(lambda each: (null <= extremity(each.to_numpy())).mean())


def draw(ranks: dict[str, pd.DataFrame], path: Path) -> None:
    x = STEPS / (DRAWS + 1)
    with panels(1, len(ranks), size=(4, 2.9), sharey=True) as (figure, grid):
        for axes, (case, table) in zip(grid, ranks.items(), strict=True):
            count = len(table)
            tail = np.quantile(under_uniformity(count), 0.05) / 2
            low, high = binom.ppf([[tail], [1 - tail]], count, x) / count - x
            axes.fill_between(x, low, high, color=GREY, alpha=0.25, linewidth=0)
            for name, p in p_values(table).items():
                gap = cumulative(table[name].to_numpy()) / count - x
                axes.plot(x, gap, color=VERMILION if p < 0.05 else BLUE, linewidth=0.8)
            axes.set(title=f"{case}: {count} studies", xlabel="Rank of the truth, as a share")
        grid[0].set_ylabel("Cumulative share, less uniform")
    path.write_bytes(render(figure, "png"))


def main(
    studies: int = 100, seed: int = 2026, only: str = "", out: Path = Path("out/nuts_calibration")
) -> None:
    """Print a table, and write calibration.png to OUT, where an interrupted run resumes.

    Args:
        only: Run the cases whose names start with this.
    """
    cases = {name: partial(study, c, seed) for name, c in CASES.items() if name.startswith(only)}
    rows, ranks = [], {}
    for case, own in run(cases, studies, out / f"{seed}.jsonl").groupby("case", sort=False):
        everyone = pd.DataFrame(own["ranks"].tolist())
        ranks[case] = everyone[own["converged"].to_numpy()]
        p, count = p_values(ranks[case]), everyone.shape[1]
        print(case, p.round(3).to_string(), sep="\n", end="\n\n")
        rows.append(
            {
                "Case": case,
                "Unconverged": share(~own["converged"]),
                "Quantities with p < .05": f"{(p < 0.05).sum()} of {count}",
                "Least p, times their number": f"{min(p.min() * count, 1):.2f}",
                "With the unconverged": f"{min(p_values(everyone).min() * count, 1):.2f}",
                "Truth in the middle 90%": f"{ranks[case].stack().between(5, 94).mean():.1%}",
            }
        )
    print(markdown(pd.DataFrame(rows)))
    draw(ranks, out / "calibration.png")


if __name__ == "__main__":
    tyro.cli(main)
