"""A small simulated study, and draws that are made up so that their summaries can be worked out."""

from functools import cache

import numpy as np
import pandas as pd

from primacy import choice
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.population import ratios
from primacy.choice.hierarchy.priors import Link, prior_for
from primacy.choice.inference.history import History

SHAPE = (2, 200)


@cache
def study(people=12):
    """Two blocks each, on drug and on placebo. The first half of the people are patients."""
    random, trials = np.random.default_rng(0), 12
    frame = pd.MultiIndex.from_product(
        [[f"p{each}" for each in range(people)], ["drug", "placebo"], range(trials)],
        names=["participant", "block", "trial"],
    ).to_frame(index=False)
    person = np.arange(people).repeat(2 * trials)
    chosen = random.integers(2, size=len(frame))
    return frame.assign(
        choice=np.array(["a", "b"])[chosen],
        reward=(random.random(len(frame)) < 0.3 + 0.4 * chosen).astype(int),
        pill=frame["block"],
        group=np.where(person < people / 2, "patient", "control"),
        age=20 + person * 7 % 30,
    )


def invented(trials, model, design, nuts=None, *, problems=(), noise=0.1, **_):
    """A stand-in for `sample`. Coefficient k lies around 0.5 k, give or take `noise`."""
    random, history = np.random.default_rng(1), History.of(trials, model)
    model, priors = (
        model.on(history.reward_scale, history.most_offered),
        (nuts or choice.Nuts()).priors,
    )
    person, count = design.participant_of_cell, len(trials.participants)
    coefficients, spreads, people = {}, {}, {}
    for name, terms in design.terms.items():
        (_, columns), sources = terms.fixed.shape, len(set(terms.random_names))
        coefficients[name] = 0.5 * np.arange(columns) + noise * random.normal(
            size=(*SHAPE, columns)
        )
        spreads[name] = random.uniform(0.2, 0.4, (*SHAPE, sources))
        own = [
            np.linalg.pinv(terms.random[person == i]) @ terms.fixed[person == i]
            for i in range(count)
        ]
        people[name] = np.einsum("irk,cdk->cdir", own, coefficients[name])
        people[name] += 3 * noise * random.normal(size=people[name].shape[2:])
    checks = {"r_hat": 1.2 if problems else 1.002, "ess_bulk": 410.0, "ess_tail": 390.0}
    used = {name: prior_for(name, priors) for name in design.terms}
    return Draws(
        design=design,
        priors=used,
        links={each.name: Link.of(each, prior_for(each.name, priors)) for each in model.free},
        coefficients=coefficients,
        spreads=spreads,
        people=people,
        fixed={name: np.full(count, value) for name, value in model.fixed.items()},
        statistics={"diverging": np.zeros(SHAPE, bool), "energy": random.normal(size=SHAPE)},
        diagnostics=pd.DataFrame({"quantity": list(design.terms), **checks}),
        problems=problems,
        warmup=100,
        level_spreads={
            (name, source, variable, level): (1 + place) * random.uniform(0.2, 0.4, SHAPE)
            for name, source, variable, _ in ratios(design, used)
            for place, level in enumerate(design.variables[variable].levels)
        },
    )
