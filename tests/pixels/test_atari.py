"""The Atari 100k protocol, on the real console."""

import numpy as np
import pandas as pd
import pytest
from ale_py import roms

from primacy.deep.environments import atari
from primacy.deep.environments.atari_scores import RANDOM_AND_HUMAN
from primacy.deep.environments.tasks import check_task, make_environment, scores
from primacy.errors import InputError


@pytest.fixture(scope="module")
def assault():
    return make_environment("atari:Assault", 1)


def random_game(game, seed, steps=10_000):
    generator, outcomes = np.random.default_rng(seed), []
    first = game.start(seed)
    while len(outcomes) < steps and not (outcomes and outcomes[-1].over):
        outcomes.append(game.step(game.spaces.random_action(generator)))
    return first, outcomes


def test_every_game_of_the_benchmark_has_its_rom():
    assert len(RANDOM_AND_HUMAN) == 26
    assert all(roms.get_rom_path(atari._games()[game]).is_file() for game in RANDOM_AND_HUMAN)


def test_the_normalising_scores_are_the_released_ones(data_folder):
    released = pd.read_csv(data_folder / "scores" / "atari100k_human_random.csv", index_col=0)
    ours = {game.lower(): pair for game, pair in RANDOM_AND_HUMAN.items()}
    assert {game: (row["random"], row["human"]) for game, row in released.iterrows()} == ours


def test_scores_are_human_normalised_where_the_constants_exist():
    assert scores("atari:Assault", 742.0)["human_normalized"] == 1
    assert scores("atari:Assault", 222.4)["human_normalized"] == 0
    assert scores("atari:Tetris", 3.0) == {"return": 3.0}


def test_a_lost_life_is_terminal_and_empties_the_stack_while_the_game_goes_on(assault):
    first, outcomes = random_game(assault, 0)
    assert assault.spaces.actions == 7
    assert first[..., 3].any() and not first[..., :3].any()
    assert [o.over for o in outcomes if o.terminal] == [False, False, False, True]
    assert {o.reward for o in outcomes} == {0, 21}  # Raw. The replay buffer clips them.
    for before, outcome in zip([first, *(o.observation for o in outcomes)], outcomes, strict=False):
        older = 0 * before[..., 1:] if outcome.terminal else before[..., 1:]
        assert np.array_equal(outcome.observation[..., :3], older)


def test_a_game_depends_on_its_seed_and_actions_alone(assault):
    def frames(seed):
        first, outcomes = random_game(assault, seed, 40)
        return np.stack([first, *(o.observation for o in outcomes)])

    before, other, again = frames(1), frames(2), frames(1)
    assert np.array_equal(before, again) and not np.array_equal(before, other)


def test_the_cap_on_a_game_is_a_time_limit(assault, monkeypatch):
    monkeypatch.setattr(atari, "LONGEST_GAME", 5)
    _, outcomes = random_game(assault, 0)
    assert len(outcomes) == 5 and not outcomes[-1].terminal


def test_a_step_is_four_frames_and_shows_the_brighter_of_the_last_two(assault):
    assault.start(3)
    console = assault._console
    saved = console.cloneState()
    seen = assault.step(np.int32(1)).observation[..., -1]
    console.restoreState(saved)
    screens = []
    for _ in range(4):
        console.act(console.getMinimalActionSet()[1])
        screens.append(console.getScreenGrayscale())
    assert not np.array_equal(screens[2], screens[3])
    assert np.array_equal(seen, atari.shrink(np.maximum(screens[2], screens[3]), 84))


def test_a_lost_life_ends_the_step_on_that_frame():
    assault = make_environment("atari:Assault", 5)
    generator, console = np.random.default_rng(0), assault._console
    assault.start(0)
    held = []
    while not console.game_over():
        saved, action = console.cloneState(), assault.spaces.random_action(generator)
        if assault.step(action).terminal:
            reached, frames = console.getEpisodeFrameNumber(), 0
            console.restoreState(saved)
            lives = console.lives()
            while console.lives() == lives and not console.game_over():
                console.act(console.getMinimalActionSet()[int(action)])
                frames += 1
            assert console.getEpisodeFrameNumber() == reached
            held.append(frames)
    assert min(held) < 20


@pytest.mark.parametrize("height", [210, 250])
def test_shrinking_averages_over_areas(height):
    screen = np.random.default_rng(0).integers(256, size=(height, 160), dtype=np.uint8)
    rows = screen.repeat(84, axis=0).reshape(84, height, 160).mean(axis=1)
    means = rows.repeat(84, axis=1).reshape(84, 84, 160).mean(axis=2)
    assert np.abs(atari.shrink(screen, 84) - means).max() <= 0.5 + 1e-9


def test_a_misspelt_game_gets_a_hint():
    with pytest.raises(InputError, match="Did you mean atari:MsPacman"):
        check_task("atari:ms_pacman")
