"""The sampler, against posteriors that can be integrated on a grid. One compilation serves all."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

from primacy import choice
from primacy.choice.hierarchy import chains, sampling
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.hierarchy.priors import Prior
from primacy.choice.hierarchy.warmup import EFFORTS
from primacy.errors import InputError

PEOPLE, TRIALS = 16, 40
SHAPES = {"smooth": 0, "two modes": 1, "steps": 2, "impossible": 3}


def chance(bias, shape, xp=np):
    """Of choosing option 1, under each of the `SHAPES`."""
    folded = 0.05 + 0.9 * (2 * bias - 1) ** 2
    stepped = (xp.floor(6 * bias).clip(0, 5) + 0.5) / 6
    return xp.select([shape == 0, shape == 1, shape == 2], [0.01 + 0.98 * bias, folded, stepped], 0)


def policy(p, state, offered):
    one = chance(p["bias"], p["shape"], jnp)
    return jnp.log(jnp.stack([1 - one, one]))


COIN = choice.Model(
    "coin",
    [choice.Parameter("bias", 0, 1), choice.Parameter("shape", 0, 0)],
    start=lambda p, block: {},
    learn=lambda p, state, outcome: state,
    policy=policy,
)
HEADS = np.array([3, 8, 12, 15, 19, 20, 22, 25, 26, 28, 30, 31, 33, 35, 37, 39])


def sample(shape="smooth", heads=HEADS, nuts=None, **settings):
    choices = (np.arange(TRIALS) < heads[:, None]).astype(int).ravel()
    frame = pd.DataFrame({"participant": np.repeat(range(PEOPLE), TRIALS), "choice": choices})
    trials = choice.Trials(frame.assign(reward=1.0))
    model, design = COIN.fix(shape=SHAPES[shape]), Design.of(trials, ["bias"])
    return sampling.sample(trials, model, design, nuts or Nuts(), **settings)


def exact(shape, heads, prior):
    """The mean and deviation of the typical probit, the spread and the last person's probit."""
    mean, spread = np.meshgrid(np.linspace(-4, 4, 161), np.arange(0.0125, 4, 0.025))
    edges = np.linspace(-8, 8, 1601)
    probits = (edges[1:] + edges[:-1]) / 2
    each = stats.binom.pmf(heads, TRIALS, chance(ndtr(probits), SHAPES[shape])[:, None])
    mass = np.diff(
        ndtr((np.r_[-np.inf, edges[1:-1], np.inf] - mean[..., None]) / spread[..., None])
    )
    evidence = (mass @ each).clip(1e-300)
    weight = (
        evidence.prod(axis=-1)
        * stats.norm.pdf(mean, prior.centre, prior.scale)
        * stats.norm.pdf(spread)
    )
    weight /= weight.sum()
    last = [mass @ (each[:, -1] * probits**power) / evidence[..., -1] for power in (1, 2)]
    moments = [(mean, mean**2), (spread, spread**2), last]
    first, second = (weight * np.array(moments)).sum(axis=(2, 3)).T
    return first, np.sqrt(second - first**2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "heads"),
    [
        ("smooth", HEADS),
        pytest.param("smooth", 20 + np.arange(PEOPLE) % 5, id="a funnel"),
        ("two modes", HEADS),
        ("steps", HEADS),
    ],
)
def test_draws_match_the_exact_posterior(shape, heads):
    # Only people have two modes here: the prior rules out the group's mirror image.
    prior = Prior(centre=0.3, scale=0.25) if shape == "two modes" else Prior()
    draws = sample(shape, heads, Nuts(priors=prior, effective_draws=1000))
    assert draws.converged
    found = [draws.coefficients["bias"], draws.spreads["bias"], draws.people["bias"][:, :, -1]]
    found, (means, deviations) = np.reshape(found, (3, -1)), exact(shape, heads, prior)
    # Four Monte Carlo errors, at a thousand effective draws.
    assert np.abs(found.mean(axis=1) - means) / deviations == pytest.approx([0] * 3, abs=0.13)
    assert found.std(axis=1) == pytest.approx(deviations, rel=0.1)


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_draws(tmp_path, monkeypatch):
    calls, compute = [], chains.Chains._compute

    def counting(self, *given):
        calls.append(1)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return compute(self, *given)

    monkeypatch.setattr(chains.Chains, "_compute", counting)
    stop = None
    whole, needed, stop = sample(), len(calls), len(calls) + 16
    with pytest.raises(KeyboardInterrupt):
        sample(checkpoints=tmp_path)
    next(tmp_path.iterdir()).write_bytes(b"torn")
    resumed = sample(checkpoints=tmp_path)
    assert np.array_equal(resumed.people["bias"], whole.people["bias"])
    assert len(calls) - stop == needed - 13
    other = sample(heads=HEADS[::-1], checkpoints=tmp_path)
    assert np.array_equal(other.people["bias"], sample(heads=HEADS[::-1]).people["bias"])


@pytest.mark.slow
def test_a_run_that_cannot_converge_tries_harder_and_then_says_so(monkeypatch):
    feeble = EFFORTS[0]._replace(depth=2, jumps=0, acceptance=0.9999)
    monkeypatch.setattr(sampling, "EFFORTS", (feeble, feeble._replace(depth=3)))
    monkeypatch.setattr(sampling, "_most_draws", lambda *_: 50)
    draws = sample(nuts=Nuts(draws=50))
    assert not draws.converged
    assert any("effective draws, and needs 400" in each for each in draws.problems)
    assert draws.warmup > 2 * sum(feeble.windows)


def test_divergences_alone_withhold_convergence(monkeypatch):
    run = chains.Chains.run

    def diverging(self, tuning, phase, report):
        found = run(self, tuning, phase, report)
        return found._replace(diverging=found.diverging | (np.arange(phase.iterations) < 5))

    monkeypatch.setattr(chains.Chains, "run", diverging)
    assert "20 of 2,000 trajectories diverged" in sample().problems[-1]


@pytest.mark.slow
def test_a_model_that_forbids_a_choice_is_refused():
    with pytest.raises(InputError, match="coin gives"):
        sample("impossible")


def test_too_many_draws_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_NUMBERS", 1000)
    with pytest.raises(InputError, match="exceed the limit"):
        sample(nuts=Nuts(draws=100))
