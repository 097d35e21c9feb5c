import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.replay.vectors import VectorReplay

CAPACITY = 7
add = jax.jit(VectorReplay.add, static_argnums=0)
batch_at = jax.jit(VectorReplay.batch_at, static_argnums=0)


def filled(endings, n_step):
    """Transition i goes from i to i + 0.5 and pays i + 1."""
    replay = VectorReplay(Spaces((1,), 1), CAPACITY, n_step, 0.9)
    state = replay.init()
    for i, ending in enumerate(endings):
        x = np.float32([i])
        state = add(
            replay, state, Transition(x, -x, i + 1.0, x + 0.5, ending == "fell", ending != "")
        )
    return replay, state


@pytest.mark.parametrize("n_step", [1, 3])
@given(st.lists(st.sampled_from(["", "", "", "fell", "timed out"]), min_size=1, max_size=25))
def test_targets_match_a_naive_buffer(n_step, endings):
    replay, state = filled(endings, n_step)
    batch = jax.device_get(batch_at(replay, state, np.arange(CAPACITY)))
    for first in range(max(0, len(endings) - CAPACITY), len(endings)):
        last = first
        while last - first + 1 < n_step and not endings[last] and last + 1 < len(endings):
            last += 1
        reward = sum(0.9 ** (i - first) * (i + 1) for i in range(first, last + 1))
        discount = 0 if endings[last] == "fell" else 0.9 ** (last - first + 1)
        sample = [column[first % CAPACITY].item() for column in batch]
        assert sample == pytest.approx([first, -first, reward, discount, last + 0.5], rel=1e-5)


@pytest.mark.parametrize(("added", "kept"), [(3, [0, 1, 2]), (9, [2, 3, 4, 5, 6, 7, 8])])
def test_sampling_is_uniform_over_what_is_kept(added, kept):
    replay, state = filled([""] * added, 1)
    batch = jax.jit(replay.sample, static_argnums=2)(state, jax.random.key(0), 7_000)
    seen, counts = np.unique(batch.observation, return_counts=True)
    assert seen.tolist() == kept
    np.testing.assert_allclose(counts, 7_000 / len(kept), rtol=0.12)


def test_a_cut_stops_targets_and_still_bootstraps():
    replay, state = filled(["", ""], 3)
    x = np.float32([50])
    state = add(replay, replay.cut(state), Transition(x, x, 100.0, x, False, False))
    batch = batch_at(replay, state, np.arange(CAPACITY))
    assert (batch.reward[0], batch.discount[0]) == pytest.approx((1 + 0.9 * 2, 0.81))
