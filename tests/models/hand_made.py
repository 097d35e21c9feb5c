"""Fits by NUTS whose draws are written down, so that tests of their uses need no sampling."""

import numpy as np
import pandas as pd

from primacy.choice import Fit, Trials, get_model
from primacy.choice.hierarchy.design import Design, Terms
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.priors import Link


def posterior_fit(trials: Trials, model: str, variables: list[str], values: dict) -> Fit:
    """`values` broadcast to (2 draws or more, cells). Cells are in the order of the trials."""
    frame = trials.frame.join(trials.covariates, on="participant")[["participant", *variables]]
    cell_of_row = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    cells = frame.drop_duplicates().reset_index(drop=True)
    person, place = pd.factorize(cells["participant"])[0], cells.groupby("participant").cumcount()
    draws, own = max(len(np.atleast_2d(each)) for each in values.values()), np.eye(place.max() + 1)
    people = {name: np.zeros((1, draws, person.max() + 1, len(own))) for name in values}
    for name, each in values.items():
        people[name][0][:, person, place] = each
    ones, names = np.ones((len(cells), 1)), ("Intercept",)
    terms = Terms(ones, names, own[place], names * len(own), (), np.zeros((0, 1)))
    posterior = Draws(
        design=Design(cells, cell_of_row, person, dict.fromkeys(values, terms)),
        priors={},
        links=dict.fromkeys(values, Link("identity", -np.inf, np.inf, False)),
        coefficients={},
        spreads={},
        people=people,
        fixed={},
        statistics={"diverging": np.zeros((1, draws), bool)},
        diagnostics=pd.DataFrame(),
        problems=(),
        warmup=0,
    )
    means = {name: each.mean(axis=(0, 1, 3)) for name, each in people.items()}
    table = pd.DataFrame({"participant": trials.participants, **means, "failure": ""})
    return Fit(
        model=get_model(model), table=table, trials=trials, starts=1, seed=0, posterior=posterior
    )
