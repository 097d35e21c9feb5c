import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.resets import Experience, measures
from primacy.resets.diagnostics import Readings, side_by_side
from primacy.resets.signs import NO_ADVICE

seeds = st.integers(0, 1000)


@given(seeds, st.integers(0, 6), st.floats(1e-3, 1e3))
def test_the_rank_of_equally_strong_directions_is_their_number(seed, rank, scale):
    generator = np.random.default_rng(seed)
    left, right = (np.linalg.qr(generator.normal(size=(n, 6)))[0][:, :rank] for n in (30, 9))
    assert measures.feature_rank(scale * left @ right.T) == rank


def test_each_layer_is_scored_alone_and_units_are_pooled():
    assert measures.dormant_share([np.zeros(3), np.full(9, 1e-4)]) == 0.25


def test_a_diverged_network_gives_no_number():
    assert math.isnan(measures.feature_rank(np.full((4, 2), np.inf)))
    assert math.isnan(measures.dormant_share([np.array([np.nan, 1])]))


@given(seeds, st.floats(-50, 50), st.floats(0.5, 0.99))
def test_a_constant_bias_is_recovered_through_terminals_and_time_limits(seed, bias, discount):
    generator = np.random.default_rng(seed)
    rewards, over = generator.normal(size=40), generator.random(40) < 0.2
    terminal = over & (generator.random(40) < 0.5)
    true = generator.normal(size=41)  # After a time limit, anything may follow.
    for t in reversed(range(40)):
        if terminal[t] or not over[t]:
            true[t] = rewards[t] + discount * true[t + 1] * (not terminal[t])
    experience = Experience(true[:40] + bias, rewards, terminal, over)
    assert measures.value_bias(experience, discount)[1] == pytest.approx(bias, abs=1e-8)


def test_the_probe_samples_the_whole_batch_and_starts_at_a_loss_of_one():
    assert list(measures.probe_samples(np.arange(1024))) == list(range(0, 1024, 16))
    assert len(measures.probe_samples(np.arange(10))) == 10
    assert np.mean(measures.probe_noise((7, 2), 3) ** 2) == pytest.approx(1)


def test_the_words_give_the_measures_and_never_recommend_a_reset():
    fresh = Readings(0.1, 50, 10, 0.25)
    found = side_by_side(Readings(0.9, 5, 20, 1.0), fresh, math.nan)
    assert found.advice() == (
        "Dormant share 0.9 (fresh: 0.1), feature rank 5 (fresh: 50), weight norm 20 (fresh: 10), "
        f"probe loss 1 (fresh: 0.25). {NO_ADVICE}"
    )
    extreme = side_by_side(Readings(0.9, 5, 500, 1.0), fresh, 1e5)
    assert extreme.advice().endswith(f"gradient norm 1e+05. {NO_ADVICE}")
    assert "not finite" in side_by_side(Readings(0.9, 5, math.nan, 1.0), fresh, 1).advice()
    signs = found.with_value_bias(Experience([3], [1], [True], [True]), 0.9).signs()
    names = "dormant_excess", "rank_lost", "value_error", "probe_gap"
    assert [signs[name] for name in names] == pytest.approx([0.8, 0.9, 0.5, 0.75])
