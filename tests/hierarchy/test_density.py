"""The sampler's density, against plain automatic differentiation and dense linear algebra."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from primacy import choice
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.naming import by_parameter, quantities
from primacy.choice.hierarchy.observations import Observations
from primacy.choice.hierarchy.population import Population
from primacy.choice.hierarchy.priors import Link, Prior, parse_priors
from primacy.choice.hierarchy.transition import Iteration
from primacy.choice.hierarchy.transport import Point, Transport
from primacy.choice.inference.history import History
from primacy.choice.models.stepping import double_precision
from primacy.errors import InputError

MODEL = choice.get_model("q-learning+free-start").bound(inverse_temperature=(0.1, 20))
NAMES = [each.name for each in MODEL.free]


@pytest.fixture(scope="module")
def trials():
    """Unequal lengths, two blocks, a missed trial, and columns of every kind."""
    random = np.random.default_rng(0)
    people = [
        pd.DataFrame(
            {
                "participant": f"p{i}",
                "block": np.arange(length) >= length // 2,
                "choice": random.integers(2, size=length).astype(float),
                "reward": random.random(length),
                "group": "ab"[i % 2],
                "dose": random.normal(size=length),
            }
        )
        for i, length in enumerate([24, 10, 20, 22, 8, 24])
    ]
    frame = pd.concat(people, ignore_index=True)
    frame.loc[3, ["choice", "reward"]] = np.nan
    return choice.Trials(frame.assign(visit=np.where(frame["block"], "late", "early")))


def by_hand(trials, design, links, coefficients, counted):
    """Q-learning in plain NumPy, by participant."""
    width, person = len(coefficients) // len(NAMES), design.participant_of_cell
    values = {
        name: links[name].value(
            (design.terms[name].random * coefficients[i * width : (i + 1) * width, person].T).sum(1)
        )
        for i, name in enumerate(NAMES)
    }
    totals, block = np.zeros(coefficients.shape[1]), -1
    for row, (cell, chosen) in enumerate(zip(design.cell_of_row, trials.choice_codes, strict=True)):
        if trials.block_codes[row] != block:
            block, q = trials.block_codes[row], np.full(2, values["initial_value"][cell])
        if chosen >= 0:
            logits = values["inverse_temperature"][cell] * q
            totals[person[cell]] += counted[row] * (logits[chosen] - np.logaddexp(*logits))
            error = trials.frame["reward"].iloc[row] - q[chosen]
            q[chosen] += values["learning_rate"][cell] * error
    return totals


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["group * visit", "dose"])
def test_likelihood_and_gradient_follow_each_trials_own_parameters(trials, formula):
    design = Design.of(trials, NAMES, [f"learning_rate ~ {formula}"])
    links = {each.name: Link.of(each, Prior()) for each in MODEL.on(1, 2).free}
    random = np.random.default_rng(1)
    counted, coefficients = random.random(len(trials)) < 0.8, random.normal(0, 0.5, (6, 6))
    fixed = {name: np.full(6, value) for name, value in MODEL.fixed.items()}
    observations = Observations.of(History.of(trials, MODEL), design, links, fixed, counted)
    with double_precision():
        each = jax.jit(Observations.log_likelihood)(observations, coefficients)
        total, gradient = map(np.asarray, observations.with_gradient(coefficients))
    expected = by_hand(trials, design, links, coefficients, counted)
    assert np.asarray(each) == pytest.approx(expected, abs=1e-10)
    assert total == pytest.approx(expected.sum(), abs=1e-10)
    for row, nudge in enumerate(1e-6 * np.eye(6)[..., None]):
        up, down = (
            by_hand(trials, design, links, coefficients + n, counted) for n in (nudge, -nudge)
        )
        assert gradient[row] == pytest.approx((up - down) / 2e-6, abs=1e-6)


def test_personal_means_give_the_designs_fixed_effects(trials):
    design = Design.of(trials, NAMES[:1], ["learning_rate ~ group * visit"])
    terms, population = design.terms[NAMES[0]], Population.of(design, {NAMES[0]: Prior()})
    group = np.array([0.3, -1, 2, 0.5, 0, 0, 0, 0])
    mean = population.mean_and_spread(group)[0][:, design.participant_of_cell]
    assert (terms.random * mean.T).sum(axis=1) == pytest.approx(terms.fixed @ group[:4])


def test_the_density_over_scores_is_the_priors_times_the_jacobian(trials):
    design = Design.of(trials, NAMES, ["learning_rate ~ group"])
    priors = dict.fromkeys(NAMES, Prior(centre=0.3, scale=2, effect=0.5, spread=0.7, spread_df=3))
    population, random = Population.of(design, priors), np.random.default_rng(2)
    factors = random.normal(size=(6, 3, 3))
    root = np.tril(random.normal(0, 0.1, (10, 10))) + 0.5 * np.eye(10)
    transport = Transport(
        random.normal(size=10), root, random.normal(size=(3, 6)), (factors @ factors.mT).T
    )

    def flat(scores):
        point, density = transport.point(population, Point(scores[:10], scores[10:].reshape(3, 6)))
        return jnp.concatenate([point.group, point.people.ravel()]), (point, density)

    gaps = []
    with double_precision():
        differentiate = jax.jit(jax.jacfwd(flat, has_aux=True))
        for scores in random.normal(size=(3, 28)):
            jacobian, (point, density) = jax.tree.map(np.asarray, differentiate(scores))
            back = jax.jit(transport.scores_of)(population, *point) if not gaps else None
            assert back is None or np.asarray(back).ravel() == pytest.approx(scores[10:])
            fixed, log_spreads = point.group[:6].reshape(3, 2), point.group[6:9]
            spreads = np.exp(log_spreads)[:, None] * np.ones(6)
            spreads[0] *= np.exp(point.group[9] * np.tile([0.5, -0.5], 3))
            mean = fixed @ design.terms[NAMES[0]].fixed.T
            expected = (
                stats.norm([0.3, 0], [2, 0.5]).logpdf(fixed).sum()
                + (stats.t(3, scale=0.7).logpdf(np.exp(log_spreads)) + log_spreads).sum()
                + stats.norm(0, 0.7).logpdf(point.group[9])
                + stats.norm(mean, spreads).logpdf(point.people).sum()
                + np.linalg.slogdet(jacobian)[1]
            )
            gaps.append(density - expected)
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("parameter", MODEL.on(30, 2).free, ids=NAMES)
def test_a_link_spans_the_bounds_and_can_be_undone(parameter):
    link, predictors = Link.of(parameter, Prior()), np.array([-2, 0.3, 1.5])
    assert link.value(np.array([-40.0, 40.0])) == pytest.approx(parameter.bounds)
    assert link.predictor(link.value(predictors)) == pytest.approx(predictors)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("spread", "Write a prior as in"),
        ("spred=1", "spread"),
        ("spread=wide", "must be a number"),
        ("spread=0", "above 0"),
        ("centre=nan", "finite"),
        ("link=logit", "Unknown link"),
    ],
)
def test_bad_priors_are_refused(setting, message):
    with pytest.raises(InputError, match=message):
        parse_priors([setting])


def test_a_link_may_not_leave_the_domain():
    with pytest.raises(InputError, match="learning_rate must stay from 0 to 1"):
        Link.of(MODEL.free[0], Prior(link="log"))


def test_each_groups_spread_is_named_as_it_was_sampled(trials):
    design = Design.of(trials, NAMES[:2], ["learning_rate ~ group * visit"])
    priors = dict.fromkeys(NAMES, Prior())
    population, random = Population.of(design, priors), np.random.default_rng(3)
    group = random.normal(size=(1, 1, len(quantities(design, priors))))
    kept = Iteration(group, np.zeros((1, 1, 4, 6)), *[None] * 7)
    found = by_parameter(design, priors, population, kept)["level_spreads"]
    spreads = population.mean_and_spread(group)[1][0, 0]
    assert {key: value.item() for key, value in found.items()} == pytest.approx(
        {
            ("learning_rate", source, "group", level): spreads[row, person]
            for row, source in enumerate(["Intercept", "visit"])
            for person, level in enumerate("ab")
        }
    )
    equal = Population.of(design, dict.fromkeys(NAMES, Prior(spread_ratio=0)))
    assert len(equal.contrasts) == 0
