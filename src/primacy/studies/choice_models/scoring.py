"""Every model's likelihood, behaviour and prediction on the tournament's competition set."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from primacy import choice
from primacy.progress import log
from primacy.stats.means import mean_interval
from primacy.studies.choice_models.entrants import (
    CLAIMS,
    OURS,
    RECOVERED,
    RIVALS,
    SAMPLER,
    VARIANTS,
)
from primacy.studies.outcome_primacy.blocks import Experiment
from primacy.studies.outcome_primacy.prediction import predict
from primacy.studies.outcome_primacy.published import BASELINES
from primacy.studies.study import Scale, Tables

_SAMPLER_PLAYERS = 64  # One full group of the simulator.


@dataclass(frozen=True)
class Effort:
    """`prediction_standard_error` is the Monte Carlo error of a problem's predicted rate."""

    starts: int = 4
    folds: int = 4
    simulations: int = 20
    prediction_standard_error: float = 0.005
    resamples: int = 10_000
    recovered_participants: int = 60


EFFORT = Effort()


def run(out: Path, scale: Scale) -> Tables:
    """Every table of the study. It is run in full at either `scale`; fits are kept in `out`."""
    trials, problems = choice.read_trials("tournament"), choice.read_problems("tournament")
    seen, unseen = (trials.select(trials.frame["set"] == s) for s in ("estimation", "competition"))
    judge = Judge(seen, unseen, problems.query("set == 'competition'"), out / "checkpoints", EFFORT)
    return judge.tables()


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores models on the people in `unseen`.

    Predictions and recovery use fits to the people in `seen`. Likelihoods and behaviour use each
    unseen person's own fit.
    """

    seen: choice.Trials
    unseen: choice.Trials
    problems: pd.DataFrame
    checkpoints: Path
    effort: Effort

    def tables(self) -> Tables:
        names = dict.fromkeys([OURS, *RIVALS, *VARIANTS.values(), *CLAIMS.values()])
        fits = {name: self._fit(self.unseen, name) for name in names}
        scores = pd.concat(
            each.table.merge(
                choice.held_out_likelihood(
                    each, folds=self.effort.folds, checkpoints=self.checkpoints
                )
            )
            for each in fits.values()
        )
        predictions = pd.concat(map(self.predict, [*names, SAMPLER]))
        behaviour = [*map(self._behave, fits.values()), self._behave(SAMPLER, BASELINES[SAMPLER])]
        tables = {
            "fits": scores,
            "likelihoods": likelihoods(scores),
            "predictions": predictions,
            "errors": errors(predictions, self.effort.resamples),
            "behaviour": pd.concat(behaviour),
            "weights": _first_outcome_weights(fits),
            "settings": pd.DataFrame([asdict(self.effort)]),
            **self._recover(),
        }
        tables["results"] = _results(tables)
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    def _fit(self, trials: choice.Trials, model: str) -> choice.Fit:
        return choice.fit(trials, model, starts=self.effort.starts, checkpoints=self.checkpoints)

    def predict(self, model: str) -> pd.DataFrame:
        """Each fit to the seen people plays every unseen problem. The sampler is not fitted."""
        values = BASELINES[model] if model == SAMPLER else self._fit(self.seen, model).estimates
        players = _SAMPLER_PLAYERS if isinstance(values, dict) else list(values.index)
        log.info("Predicting with %s.", model)
        crowd = Experiment(
            choice.Bandit.from_problems(self.problems, participants=players), self.problems
        )
        return self.problems[["problem"]].assign(
            model=model,
            predicted=predict(model, values, crowd, self.effort.prediction_standard_error),
            observed=self._observed,
        )

    def _behave(
        self, model: choice.Fit | str, values: dict[str, float] | None = None
    ) -> pd.DataFrame:
        bandit, count = (
            choice.Bandit.from_trials(self.unseen, problems=self.problems),
            self.effort.simulations,
        )
        return choice.check_behaviour(self.unseen, model, values, bandit=bandit, simulations=count)

    def _recover(self) -> Tables:
        found = choice.recover(
            self.seen,
            RECOVERED,
            simulated_participants=self.effort.recovered_participants,
            simulations=2,  # These serve only the power, which this study does not report.
            starts=self.effort.starts,
            checkpoints=self.checkpoints,
        )
        return {
            "parameter_recovery": found.parameter_recovery,
            "model_recovery": found.model_recovery,
        }

    @cached_property
    def _observed(self) -> np.ndarray:
        frame = self.unseen.frame
        rates = (frame["choice"] == self.unseen.risky).groupby(frame["problem"]).mean()
        return rates[self.problems["problem"]].to_numpy()


def likelihoods(scores: pd.DataFrame) -> pd.DataFrame:
    """Sums by model. `excess` is by how much its held-out loss exceeds ours, over all people."""
    held_out = scores.pivot(index="participant", columns="model", values="held_out")
    rows = []
    for model, own in scores.groupby("model", sort=False):
        gaps = held_out[model] - held_out[OURS]
        excess, low, high = np.multiply(mean_interval(gaps), len(gaps))
        sums = own[["negative_log_likelihood", "bic", "held_out"]].sum()
        rows.append(
            {"model": model, "free_parameters": own["free_parameters"].iloc[0], **sums}
            | {"excess": excess, "low": low, "high": high, "better_for": (gaps < 0).sum()}
        )
    return pd.DataFrame(rows)


def errors(predictions: pd.DataFrame, resamples: int) -> pd.DataFrame:
    """MSD × 1000, and its `excess` over the sampler's with a paired bootstrap over problems."""
    squares = 1000 * (predictions["predicted"] - predictions["observed"]) ** 2
    table = predictions.assign(square=squares).pivot_table("square", "problem", "model", sort=False)
    gaps = table.sub(table[SAMPLER], axis=0)
    draws = np.random.default_rng(0).integers(len(gaps), size=(resamples, len(gaps)))
    low, high = np.quantile(gaps.to_numpy()[draws].mean(axis=1), [0.025, 0.975], axis=0)
    columns = {"msd": table.mean(), "excess": gaps.mean(), "low": low, "high": high}
    return pd.DataFrame(columns).reset_index()


def _first_outcome_weights(fits: dict[str, choice.Fit]) -> pd.DataFrame:
    """The people's mean estimates of the parameters that make a first outcome special."""
    ours, lasting = fits[OURS].estimates, fits[VARIANTS["A first outcome that lasts"]].estimates
    weights = {
        "First learning rate": ours["first_learning_rate"],
        "Later learning rate": ours["learning_rate"],
        "Lasting weight of the first outcome": lasting["lasting_weight"],
    }
    return pd.DataFrame(
        {"quantity": name, **mean_interval(values)._asdict(), "median": values.median()}
        for name, values in weights.items()
    )


def _results(tables: Tables) -> pd.DataFrame:
    behaviour = tables["behaviour"].pivot(index="model", columns="measure", values="simulated")
    scores = tables["likelihoods"].set_index("model")[["negative_log_likelihood", "held_out"]]
    wide = pd.concat([tables["errors"].set_index("model")["msd"], scores, behaviour], axis=1)
    measured = {f"{name} of {model}": x for (model, name), x in wide.stack().dropna().items()}
    rows = pd.DataFrame({"quantity": list(measured), "measured": list(measured.values())})
    published = {"msd of ric": 6.4}  # Table 1 of Shteingart et al. (2013).
    return rows.assign(published=rows["quantity"].map(published))[
        ["quantity", "published", "measured"]
    ]
