"""Frame replay against a list that keeps every transition whole."""

from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.replay.frames import FrameReplay, Horizon
from primacy.deep.replay.priorities import draw_rows, importance

LIMIT = 4
BLANK = FrameReplay(
    spaces=Spaces((2, 1, 3), 5, discrete=True, time_limit=LIMIT),
    transitions=12,
    n_step=4,
    discount=0.5,
    depth=3,
    blank_start=True,
    prioritized=True,
    clip_rewards=True,
    annealed=True,
)
REPEATED = replace(
    BLANK, n_step=1, annealed=False, blank_start=False, prioritized=False, clip_rewards=False
)
VECTORS = replace(BLANK, spaces=Spaces((2,), 5, discrete=True))
EVENTS = ["step"] * 6 + ["life", "end", "limit", "limit"]


@cache
def compiled(function):
    return jax.jit(function)


def play(replay, events):
    """The transitions of an environment whose every frame is different."""
    counter = iter(range(1, 256))

    def after(stack):
        frame = np.array([[n := next(counter)], [255 - n]], np.uint8)
        if replay.stack == 1:
            return np.float32(frame[:, 0])
        if stack is None:
            stack = np.stack([frame * (not replay.blank_start)] * replay.stack, axis=-1)
        return np.concatenate([stack[..., 1:], frame[..., None]], axis=-1)

    transitions, now, length = [], after(None), 0
    for index, event in enumerate(events):
        length += 1
        terminal = event in ("life", "end")
        over = event == "end" or (event == "limit" and length >= replay.spaces.time_limit)
        then = after(None if event == "life" else now)
        reward = np.float32(index % 7 - 2.5) / 2
        flags = np.bool_(terminal), np.bool_(over)
        transitions.append(Transition(now, np.int32(index % 5), reward, then, *flags))
        now, length = (after(None), 0) if over else (then, length)
    return transitions


def filled(replay, transitions):
    state = compiled(replay.init)()
    for transition in transitions:
        state = compiled(replay.add)(state, transition)
    return state


def episode_from(transitions, start):
    rest = transitions[start:]
    ends = [i for i, each in enumerate(rest) if each.terminal or each.over]
    return rest[: ends[0] + 1] if ends else rest


def everything(replay, state):
    """Each sample that can be drawn, by the number of its transition."""
    batch = jax.tree.map(np.array, compiled(replay.batch_at)(state, np.arange(replay.capacity)))
    rows = np.flatnonzero(compiled(replay.chances)(state))
    return batch, dict(zip(np.array(state.serial)[rows].tolist(), rows, strict=True))


def assert_as_naive(replay, state, transitions, n_step, discount):
    batch, rows = everything(replay, state)
    assert sorted(rows) == list(range(len(transitions)))[-replay.transitions :]
    for number, row in rows.items():
        episode = episode_from(transitions, number)
        steps = episode[:n_step]
        rewards = [np.clip(s.reward, -1, 1) if replay.clip_rewards else s.reward for s in steps]
        assert np.array_equal(batch.observation[row], steps[0].observation)
        assert batch.action[row] == steps[0].action
        assert batch.reward[row] == sum(r * discount**k for k, r in enumerate(rewards))
        assert batch.discount[row] == (0 if steps[-1].terminal else discount ** len(steps))
        if not steps[-1].terminal:
            assert np.array_equal(batch.next_observation[row], steps[-1].next_observation)
        for k in range(replay.depth):
            assert batch.reached[k, row] == (k < len(episode) and not episode[k].terminal)
            if batch.reached[k, row]:
                assert batch.actions[k, row] == episode[k].action
                assert np.array_equal(batch.futures[k, row], episode[k].next_observation)


@pytest.mark.parametrize("replay", [BLANK, REPEATED, VECTORS], ids=["blank", "repeated", "vector"])
@given(data=st.data(), length=st.integers(1, 80))
def test_stacks_returns_and_masks_match_a_naive_buffer(replay, data, length):
    events = data.draw(st.lists(st.sampled_from(EVENTS), min_size=length, max_size=length))
    transitions = play(replay, events)
    assert_as_naive(replay, filled(replay, transitions), transitions, replay.n_step, 0.5)


@pytest.mark.parametrize("length", range(55, 60))
def test_it_keeps_its_full_size_when_every_episode_is_as_short_as_it_can_be(length):
    transitions = play(BLANK, ["limit"] * length)
    assert_as_naive(BLANK, filled(BLANK, transitions), transitions, 4, 0.5)


def test_the_horizon_in_the_state_decides_the_targets():
    transitions = play(BLANK, ["step"] * 6 + ["life"] + ["step"] * 3)
    state = filled(BLANK, transitions)._replace(horizon=Horizon(np.int32(2), np.float32(0.25)))
    assert_as_naive(BLANK, state, transitions, 2, 0.25)


@pytest.mark.parametrize("last", ["step", "life", "end", "limit"])
def test_a_cut_acts_as_a_time_limit_once(last):
    before, after = play(BLANK, ["step"] * 4 + [last]), play(BLANK, ["step"] * 3)
    state = compiled(BLANK.cut)(compiled(BLANK.cut)(filled(BLANK, before)))
    for transition in after:
        state = compiled(BLANK.add)(state, transition)
    assert_as_naive(BLANK, state, [*before[:-1], before[-1]._replace(over=True), *after], 4, 0.5)
    assert state.head == 8 + (last in ("step", "limit"))


@pytest.mark.parametrize("replay", [BLANK, REPEATED], ids=["n=4", "n=1"])
def test_a_terminal_at_the_last_of_the_n_steps_stops_the_bootstrap(replay):
    events = ["step"] * (replay.n_step - 1) + ["end"] + ["step"] * 5
    batch, _ = everything(replay, filled(replay, play(replay, events)))
    assert batch.discount[0] == 0


def test_priorities_go_to_the_rows_of_their_batch_and_new_rows_get_the_highest():
    transitions = play(BLANK, ["step"] * 6)
    state = filled(BLANK, transitions[:5])
    batch = compiled(BLANK.batch_at)(state, np.array([3, 1, 3]))
    state = compiled(BLANK.prioritize)(state, batch, np.float32([4, 0.25, 2]))
    state = compiled(BLANK.add)(state, transitions[5])
    assert np.array(state.priority)[:7].tolist() == [1, 0.25, 1, 4, 1, 4, 0]
    assert compiled(BLANK.batch_at)(state, batch.rows).weight.tolist() == [0.25, 1, 0.25]


@pytest.mark.parametrize("stratified", [False, True])
def test_rows_are_drawn_in_proportion_and_never_with_no_chance(stratified):
    chances = np.zeros(1_000, np.float32)
    chances[[1, 255, 256, 900]] = 1, 2, 3, 4
    rows = jax.jit(draw_rows, static_argnums=(2, 3))(chances, jax.random.key(0), 4_000, stratified)
    counts = np.bincount(rows, minlength=1_000)
    assert not counts[chances == 0].any()
    np.testing.assert_allclose(counts, 400 * chances, atol=1 if stratified else 100)


def test_importance_weights_by_hand():
    np.testing.assert_allclose(importance(np.float32([1, 4, 16])), [1, 0.5, 0.25], rtol=1e-6)
