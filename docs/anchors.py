"""Set primacy's likelihoods and fits beside other people's, and print a table.

Run: python docs/anchors.py FOLDER

FOLDER holds the authors' files, each compressed with gzip, in these folders:

- nussenbaum2020: online_data_for_matlab.txt, online_fits.txt and mbmf_ages.csv, from the GitHub
  repository hartleylabnyu/online_two_step_replication at f0a561e.
- bavard2021: data.mat and Optimization.mat, from hrl-team/range at a6a4421.
- zorowitz2023: pgng.csv, reject.csv, pgng_m7_summary.tsv and pgng_m7_ppc.csv, from session 1 of
  study02 in nivlab/RobotFactory at 50e3f90.
- ahn2014: the three IGTdata_*.txt, from ComputationalPsychiatry/ActionModels.jl at a3c2ec1.

A fit counts as better or worse if it differs by more than 0.001. The p-values are from two-sided
Mann-Whitney tests. Zorowitz et al. and Ahn et al. fitted hierarchies, and these fits are by maximum
likelihood, one person at a time.
"""

import gzip
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, stats

from primacy.choice import Trials, fit, get_model, read_trials
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import Likelihood, Surface, log_likelihoods
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.search import search
from primacy.choice.models.stepping import double_precision

LOSS = "negative_log_likelihood"
TOLERANCE = 1e-3
PRIORS = {
    "learning_rate": stats.beta(1.1, 1.1),
    "model_based_beta": stats.gamma(3),
    "model_free_beta": stats.gamma(3),
    "second_inverse_temperature": stats.gamma(3),
    "eligibility": stats.beta(1.1, 1.1),
    "perseveration": stats.norm(0, 10),
}


@dataclass(frozen=True)
class Published:
    """Trials, a model, and by participant the authors' estimates and their `objective`."""

    trials: Trials
    model: str
    fits: pd.DataFrame
    priors: Mapping[str, Any] | None = None

    def of(self, people: list[str]) -> "Published":
        trials = self.trials.select(self.trials.frame["participant"].isin(people))
        return replace(self, trials=trials, fits=self.fits.loc[list(trials.participants)])

    def at_their_estimates(self) -> np.ndarray:
        """Our negative log-likelihoods, or log-posteriors if they used priors."""
        likelihood = likelihood_of(self.trials, self.model)
        values = {name: each.low for name, each in likelihood.ranges.items()}
        values |= {each.name: self.fits[each.name].to_numpy() for each in likelihood.model.free}
        with double_precision():
            by_trial = np.asarray(log_likelihoods(likelihood.history, values))
        log_prior = sum(each.logpdf(values[name]) for name, each in (self.priors or {}).items())
        return -likelihood.history.sum_by_participant(by_trial) - log_prior

    def at_our_estimates(self) -> np.ndarray:
        """The same, after the default search."""
        if not self.priors:
            return fit(self.trials, self.model).table[LOSS].to_numpy()
        # The priors have no density on the usual bounds.
        model, inside = get_model(self.model), (1e-4, 1 - 1e-4)
        betas = {name: (1e-3, 100) for name in self.priors if name.endswith("_beta")}
        model = model.bound(learning_rate=inside, eligibility=inside, **betas)
        posterior = Posterior(likelihood_of(self.trials, model), self.priors)
        return search(posterior, np.arange(len(self.fits)), model.free, STARTS, 0, id).loss


@dataclass(frozen=True)
class Posterior:
    """A likelihood with independent priors, as an objective for the search."""

    likelihood: Likelihood
    priors: Mapping[str, Any]

    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        flat = positions.reshape(-1, positions.shape[-1])
        penalties = self._penalties(participants.repeat(len(flat) // len(positions)), flat)
        total = penalties.sum(axis=1).reshape(positions.shape[:-1])
        return self.likelihood.loss(participants, positions) + total

    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface:
        loss, gradient, curvature = self.likelihood.surface(participants, positions)
        step = 1e-5
        centre = positions.clip(step, 1 - step)
        low, mid, high = (self._penalties(participants, centre + x) for x in (-step, 0, step))
        bend = np.maximum(low - 2 * mid + high, 0) / step**2
        return Surface(
            loss + self._penalties(participants, positions).sum(axis=1),
            gradient + (high - low) / (2 * step),
            curvature + bend[..., None] * np.eye(positions.shape[1]),
        )

    def _penalties(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        values = self.likelihood.values_at(positions, participants)
        names = [each.name for each in self.likelihood.model.free]
        return -np.column_stack([self.priors[name].logpdf(values[name]) for name in names])


def nussenbaum(labs: Path) -> Published:
    """They drop incomplete trials and the first nine, which only set the previous choice."""
    folder = labs / "nussenbaum2020"
    trials = read_trials(folder / "online_data_for_matlab.txt.gz", task="two-step", missed=0)
    frame = trials.frame.assign(forced=trials.frame["trial"].isin([8, 9]))
    dropped = (frame["trial"] <= 9) | frame["second_choice"].isna()
    frame.loc[dropped, ["state", "second_choice", "reward"]] = None
    frame.loc[dropped & ~frame["forced"], "choice"] = None
    names = ["index", *PRIORS, "objective", "participant"]
    fits = pd.read_table(folder / "online_fits.txt.gz", names=names, index_col="participant")
    fits = fits.loc[list(trials.participants)]
    return Published(replace(trials, frame=frame), "hybrid-betas", fits, PRIORS)


def bavard(labs: Path) -> Published:
    folder = labs / "bavard2021"
    trials = read_trials(
        folder / "data.mat.gz",
        columns="1=participant,2=phase,4=context,8=choice,9=reward,10=other,14=experiment",
        where="phase=1",
        forgone="other",
        forgone_where="experiment=3,4,7,8",
        multiply_rewards="context=1,2:10",
    )
    with gzip.open(folder / "Optimization.mat.gz") as file:
        saved = io.loadmat(file, variable_names=["parameters", "loglik"])
    rates = [f"{kind}learning_rate" for kind in ("", "forgone_", "context_")]
    fits = pd.DataFrame(saved["parameters"][:, :4, 1], columns=["inverse_temperature", *rates])
    fits = fits.assign(objective=saved["loglik"][:, 1]).rename(lambda row: str(row + 1))
    return Published(trials, "range-adapted+forgone-rate", fits.loc[list(trials.participants)])


def zorowitz(labs: Path) -> Trials:
    folder = labs / "zorowitz2023"
    flags = {"participants": folder / "reject.csv.gz", "where": "reject=0", "choice": "choice"}
    return read_trials(folder / "pgng.csv.gz", task="go-no-go", **flags)


def zorowitz_agreement(labs: Path, trials: Trials) -> float:
    """The correlation of their predictions with ours at their posterior means."""
    folder = labs / "zorowitz2023"
    means = pd.read_table(folder / "pgng_m7_summary.tsv.gz", index_col=0)["Mean"]
    ranks = np.argsort(np.argsort(trials.participants)) + 1
    kinds = ("sensitivity", "go_bias", "learning_rate")
    names = [*(f"{cue}_{kind}" for kind in kinds for cue in ("win", "lose")), "exploration"]
    values = {
        name: means[[f"{theirs}[{rank}]" for rank in ranks]].to_numpy()
        for name, theirs in zip(names, ["b1", "b2", "b3", "b4", "a1", "a2", "c1"], strict=True)
    }
    likelihood = likelihood_of(trials, "go-by-valence")
    values["exploration"] = values["exploration"] / 2
    values["payoff_threshold"] = likelihood.ranges["payoff_threshold"].low
    with double_precision():
        chance = np.exp(np.asarray(log_likelihoods(likelihood.history, values)))
    theirs = pd.read_csv(folder / "pgng_m7_ppc.csv.gz", index_col="subject").sort_values("trial")
    return float(np.corrcoef(chance, theirs.loc[list(trials.participants), "Y_pred"])[0, 1])


def ahn(labs: Path) -> Trials:
    return read_trials(labs / "ahn2014", task="iowa", condition="file")


def beside(study: str, published: Published) -> Iterator[tuple[str, str, str, str]]:
    theirs, count = published.fits["objective"].to_numpy(), len(published.fits)
    kind = "log-posteriors" if published.priors else "log-likelihoods"
    same, own = published.at_their_estimates(), published.at_our_estimates()
    yield (
        f"{study}, `{published.model}`",
        f"{count} negative {kind}, at their estimates",
        f"Sum {theirs.sum():,.3f}",
        f"Sum {same.sum():,.3f}; the largest difference is {np.abs(same - theirs).max():.0e}",
    )
    better, worse = (own < theirs - TOLERANCE).sum(), (own > theirs + TOLERANCE).sum()
    method = "with their priors" if published.priors else "by maximum likelihood; they used priors"
    yield "", f"Our own fits, {method}", "", f"Sum {own.sum():,.3f}; {better} better, {worse} worse"


def summed(fits: Mapping[str, pd.DataFrame], score: str) -> str:
    totals = pd.Series({name: table[score].sum() for name, table in fits.items()}).sort_values()
    return f"{score.upper()}: " + ", ".join(f"`{name}` {x:,.0f}" for name, x in totals.items())


def rows(labs: Path) -> Iterator[tuple[str, str, str, str]]:
    yield from beside("Nussenbaum et al. 2020", nussenbaum(labs))
    yield from beside("Bavard et al. 2021", bavard(labs))

    trials = zorowitz(labs)
    yield (
        "Zorowitz et al. 2023, `go-by-valence`",
        f"{len(trials):,} predictions, at their posterior means",
        "Averaged over the posterior",
        f"Correlation {zorowitz_agreement(labs, trials):.3f}",
    )
    names = "go-no-go", "go-bias", "pavlovian", "pavlovian-asymmetric", "go-by-valence"
    fits = {name: fit(trials, name).table for name in names}
    yield "", "The best model", "M7, among their own seven", summed(fits, "bic")
    win, lose = fits["go-by-valence"][["win_go_bias", "lose_go_bias"]].median()
    yield (
        "",
        "The bias to go, win and lose",
        "Means 1.45 and 0.18",
        f"Medians {win:.2f} and {lose:.2f}",
    )

    trials = ahn(labs)
    fits = {name: fit(trials, name).table for name in ("pvl-delta", "vpp", "orl")}
    scores = f"{summed(fits, 'aic')}. {summed(fits, 'bic')}"
    yield "Ahn et al. 2014", "The best model", "VPP, over PVL; ORL came later", scores
    groups = trials.covariates["file"].to_numpy(str)
    for name in "pvl-delta", "vpp":
        heroin, control = (
            fits[name]["loss_aversion"][np.char.endswith(groups, group)]
            for group in ("heroin", "control")
        )
        p_value = stats.mannwhitneyu(heroin, control).pvalue
        found = f"Medians {heroin.median():.2f} and {control.median():.2f}; p = {p_value:.2g}"
        yield "", f"Loss aversion in `{name}`, heroin users and controls", "Lower in users", found


def main(labs: Path) -> None:
    head = [("Study", "What", "Published (quoted)", "Measured"), ("---",) * 4]
    for row in (*head, *rows(labs)):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
