import numpy as np
import pytest

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.episodes import Episodes, Stream, derived_seed
from primacy.deep.environments.tasks import make_environment
from primacy.deep.evaluation import play

LEDGE = "gym:deep.toy_tasks:Ledge-v0"


def test_actions_map_onto_the_bounds_and_repeats_add_up():
    environment = make_environment(LEDGE, 2)
    environment.start(0)
    assert [environment.step(np.float32([a])).reward for a in (-1, 0)] == [4, 8]


def test_a_time_limit_is_not_terminal_and_keeps_the_real_last_observation():
    episodes = Episodes(make_environment(LEDGE, 2), seed=0)
    *_, last = (episodes.step(np.float32([-1])) for _ in range(3))
    assert (last.over, last.terminal, last.reward, last.next_observation[0]) == (True, False, 2, 5)
    assert (episodes.observation[0], episodes.last_return) == (0, 10)
    fall = episodes.step(np.float32([1]))
    assert (fall.over, fall.terminal) == (True, True)


def test_a_control_task_matches_the_bare_simulator_and_lasts_1000_steps():
    environment = make_environment("dmc:cartpole-swingup", 4)
    from dm_control import suite

    bare = suite.load("cartpole", "swingup", task_kwargs={"random": 7})
    first = np.hstack(list(bare.reset().observation.values())).astype(np.float32)
    np.testing.assert_array_equal(environment.start(7), first)
    outcomes = [environment.step(np.float32([0.5])) for _ in range(250)]
    rewards = np.reshape([bare.step([0.5]).reward for _ in range(1000)], (250, 4)).sum(1)
    np.testing.assert_allclose([outcome.reward for outcome in outcomes], rewards)
    assert [outcome.over for outcome in outcomes] == [False] * 249 + [True]
    assert not any(outcome.terminal for outcome in outcomes)


@pytest.mark.parametrize(
    "task", ["dmc:walker-stand", "dmc:finger-turn_hard", "dmc:fish-swim", "gym:Pendulum-v1"]
)
def test_a_snapshot_restores_the_simulator_in_the_middle_of_a_later_episode(task):
    original, restored = (Episodes(make_environment(task, 50), seed=3) for _ in range(2))
    spaces, random = make_environment(task, 1).spaces, np.random.default_rng(0)
    for _ in range(23):
        original.step(spaces.random_action(random))
    restored.restore(**original.snapshot())
    assert restored.repeatable
    for _ in range(20):
        action = spaces.random_action(random)
        np.testing.assert_equal(restored.step(action), original.step(action))
    assert restored.last_return == original.last_return


def test_each_evaluation_episode_gets_its_own_action_as_others_end():
    class Echo:
        """Acts on the episode's offset, and so falls off the ledge early or late, or not at all."""

        def exploit(self, agent, observations, key):
            return observations[:, 1:2] * (observations[:, :1] + 1) / 4

    def environments(count):
        return [make_environment(LEDGE, 1) for _ in range(count)]

    agent = AgentState({}, {}, {})
    together = play(Echo(), agent, environments(40), 40, seed=0)
    for index, environment in enumerate(environments(40)):
        observation, total, over = (
            environment.start(derived_seed(0, Stream.EVALUATION, index)),
            0,
            0,
        )
        while not over:
            action = Echo().exploit(agent, observation[None], None)[0]
            observation, reward, _, over, *_ = environment.step(action)
            total += reward
        assert together[index].score == pytest.approx(total)
