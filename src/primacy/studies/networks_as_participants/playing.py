"""Each learner repeats the people's experiment, and is measured and fitted as they are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from primacy import choice
from primacy.progress import progress
from primacy.studies.networks_as_participants.learners import LEARNERS, PEOPLE, Learner
from primacy.studies.networks_as_participants.orders import order_weights
from primacy.studies.study import Scale, Tables

FITTED = "power-law"
_CURVE = [
    "difference",
    "low",
    "high",
    "first_minus_this",
    "first_minus_this_low",
    "first_minus_this_high",
]


@dataclass(frozen=True)
class Effort:
    simulations: int = 10
    orders: int = 2_048
    fitted_participants: int = 32
    starts: int = 2
    lengths: tuple[int, ...] = (2, 4, 8, 16)


EFFORT = Effort()


def run(out: Path, scale: Scale) -> Tables:
    """Every table of the study. It is run in full at either `scale`; fits are kept in `out`."""
    return measure(choice.read_trials("tournament"), LEARNERS, EFFORT, out / "checkpoints")


def measure(
    people: choice.Trials, learners: Sequence[Learner], effort: Effort, checkpoints: Path
) -> Tables:
    bandit = choice.Bandit.from_trials(people)
    curves = [_mean_curve([choice.influence_curve(people)], PEOPLE, learners[0].group)]
    fits, orders = [_fit(people, PEOPLE, effort, checkpoints)], []
    with progress("Playing the tournament", len(learners) * effort.simulations) as advance:
        for each in learners:
            shown, runs = bandit.with_forgone_payoffs() if each.forgone else bandit, []
            for play in choice.replicate(
                each.model, shown, each.parameters, simulations=effort.simulations
            ):
                runs.append(choice.influence_curve(trials := play.to_trials()))
                advance(1)
            curves.append(_mean_curve(runs, each.name, each.group))
            fits.append(_fit(trials, each.name, effort, checkpoints))
            for outcomes in () if each.forgone else effort.lengths:
                weights = order_weights(each.model, each.parameters, outcomes, effort.orders)
                orders.append(weights.assign(learner=each.name, group=each.group))
    parts = {"influence": curves, "fits": fits, "orders": orders}
    tables = {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}
    return tables | {"settings": pd.DataFrame([asdict(effort)]), "results": _results(tables)}


def _mean_curve(runs: list[pd.DataFrame], learner: str, group: str) -> pd.DataFrame:
    """The bounds are averaged too, so they stay those of one experiment of the people's size."""
    curve = pd.concat(runs).groupby("outcome", as_index=False)[_CURVE].mean()
    return curve.assign(learner=learner, group=group)


def _fit(trials: choice.Trials, learner: str, effort: Effort, checkpoints: Path) -> pd.DataFrame:
    """Participants are taken at even steps, so that they cover every group of problems."""
    count = effort.fitted_participants
    sample = trials.participants[:: max(1, len(trials.participants) // count)][:count]
    chosen = trials.select(trials.frame["participant"].isin(sample))
    model = choice.get_model(FITTED).on(reward_scale=30, most_offered=2)  # As for the paper.
    fitted = choice.fit(chosen, model, starts=effort.starts, checkpoints=checkpoints)
    return fitted.table.assign(learner=learner)


def _results(tables: Tables) -> pd.DataFrame:
    gaps, weights = (
        tables[name].query("outcome == 1").set_index("learner") for name in ("influence", "orders")
    )
    columns = {
        "A_H - A_L": gaps["difference"],
        **{
            f"Extra weight of the first of {outcomes} outcomes": own["weight"]
            for outcomes, own in weights.groupby("outcomes")
        },
        "Median rate_exponent": tables["fits"].groupby("learner")["rate_exponent"].median(),
    }
    rows = [(f"{name}: {who}", x) for name, column in columns.items() for who, x in column.items()]
    results = pd.DataFrame(rows, columns=["quantity", "measured"])
    published = results["quantity"].map({f"A_H - A_L: {PEOPLE}": 0.16})
    return results.assign(published=published)[["quantity", "published", "measured"]]
