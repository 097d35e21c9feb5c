"""Resets in which a second agent takes over: `auto` and `twins`."""

from dataclasses import replace
from typing import get_args

import jax
import numpy as np
import pandas as pd
import pytest
from deep.tiny_runs import assert_same_run, final, tiny
from hypothesis import given
from hypothesis import strategies as st

from primacy import InputError, deep
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.interventions import auto_reset
from primacy.deep.learner import build_learner
from primacy.deep.resources import estimate_memory
from primacy.resets import Reset

LEDGE = "gym:deep.toy_tasks:Ledge-v0"
AUTO = {"reset": "auto", "reset_budget": 5, "seed": 3}  # Two wins and a loss by step 150.


class Referee:
    """Feeds scripted returns to the contest, with 10 of the run's own updates in each episode."""

    def __init__(self, budget=0.5, stored=5):
        self.learner = build_learner(tiny(), Spaces((3,), 1))
        self.state, row = self.learner.init(0), np.ones(3, np.float32)
        for _ in range(stored):
            step = Transition(row, row[:1], row[0], row, np.False_, np.False_)
            self.state = self.state._replace(
                replay=self.learner.replay.add(self.state.replay, step)
            )
        self.rule = auto_reset.AutoReset(Reset(), warmup_steps=0, budget=budget)
        self.memory = self.rule.init(self.learner, self.state)
        self.clock, self.events, self.players = deep.Clock(), [], ""

    def play(self, *returns):
        for score in returns:
            self.players += "i" if self.rule.behaviour_agent(self.memory) is None else "c"
            n = self.clock.episodes + 1
            self.clock = deep.Clock(
                step=n, updates=10 * n, episodes=n, last_end=n, last_return=float(score)
            )
            self.state = self.state._replace(updates=self.state.updates + 10)
            while self.rule.due(self.clock, self.memory):
                moment = deep.Moment(
                    learner=self.learner,
                    state=self.state,
                    clock=self.clock,
                    key=jax.random.key(n),
                    record=lambda _, event, detail: self.events.append((event, detail)),
                )
                self.state, self.memory = self.rule.apply(moment, self.memory)
        return self

    def weights(self, agent=None):
        return np.hstack(
            [x.ravel() for x in jax.tree.leaves((agent or self.state.agent).parameters)]
        )


def test_a_challenger_that_beats_the_bar_and_the_reply_takes_over_as_it_played():
    referee = Referee().play(-99, -99, -30, -10, -500, -19)
    incumbent, challenger = referee.weights(), referee.weights(referee.memory.challenger)
    assert referee.play(-15, -18).players == "iiiiccci"
    assert [event for event, _ in referee.events] == ["challenge", "handover"]
    assert "must beat -20," in referee.events[0][1]
    assert "with -17, and the reply was -18." in referee.events[1][1]
    np.testing.assert_array_equal(referee.weights(), challenger)
    assert (incumbent != challenger).mean() > 0.5


@pytest.mark.parametrize(
    ("scores", "players"), [((20,), "iiiicc"), ((25, 15), "iiiiccc"), ((25, 35, 30), "iiiiccci")]
)
def test_a_challenger_that_only_draws_leaves_the_incumbent_untouched(scores, players):
    referee = Referee()
    incumbent = referee.weights()
    referee.play(0, 0, 10, 30, 999, *scores).play(*[0] * 7)
    assert referee.players == players + "iiiiiic"
    assert [event for event, _ in referee.events] == ["challenge", "dismissal", "challenge"]
    np.testing.assert_array_equal(referee.weights(), incumbent)


@pytest.mark.parametrize(("reply", "verdict"), [((9, 0), "handover"), ((9, 1), "dismissal")])
def test_a_long_turn_is_judged_by_more_episodes(reply, verdict):
    referee = Referee()
    referee.memory = referee.memory._replace(wait=16)
    referee.play(*[99] * 12, 1, 2, 3, 4, 0, 3, 3, 5, 9, *reply)
    assert referee.players == "i" * 16 + "c" * 5 + "ii"
    assert "must beat 2.5," in referee.events[0][1]
    assert [event for event, _ in referee.events] == ["challenge", verdict]


@given(st.lists(st.integers(-3, 3), min_size=5, max_size=40), st.sampled_from([0.05, 0.2, 0.5]))
def test_challengers_never_exceed_their_budget(returns, budget):
    referee = Referee(budget)
    for score in [*returns, *[0] * 30]:  # Long enough for the least budget to pay for a challenger.
        own = referee.play(score).clock.updates
        assert own <= referee.state.updates <= own * (1 + budget)
    assert referee.state.updates > own


def test_a_challenge_waits_until_the_budget_pays_for_one_update_a_transition():
    referee = Referee(stored=21).play(90, 80, 70, 60, 50, 40, 30, 20, 0)
    assert referee.players == "iiiiiiiic"
    assert referee.events == [
        ("delay", "A challenger needs 21 updates, and the budget has 10."),
        ("delay", "A challenger needs 21 updates, and the budget has 20."),
        (
            "challenge",
            "A challenger gets 30 updates, and must beat 25, the mean of the last 2 episodes.",
        ),
    ]


def test_a_large_buffer_does_not_delay_a_challenge_for_ever(monkeypatch):
    monkeypatch.setattr(auto_reset, "ENOUGH_UPDATES", 10)
    assert Referee(stored=21).play(*[0] * 5).players == "iiiic"


@pytest.fixture(scope="module")
def auto(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    deep.train(tiny(LEDGE, **AUTO), folder)
    return folder


@pytest.mark.slow
def test_evaluation_has_no_say_in_the_contest(auto, tmp_path):
    deep.train(tiny(LEDGE, **AUTO, eval_episodes=3, reset_eval_episodes=2), tmp_path)
    for table in ("events.csv", "episodes.csv"):
        assert (auto / table).read_text() == (tmp_path / table).read_text()
    events = pd.read_csv(auto / "events.csv")
    assert set(events["event"]) == {"challenge", "dismissal", "handover"}
    handovers = events.query("event == 'handover'")["env_step"].tolist()
    assert pd.read_csv(tmp_path / "reset_evaluations.csv")["env_step"].tolist() == handovers


def test_the_challenger_plays_the_training_episodes_and_the_run_is_no_longer(auto, tmp_path):
    deep.train(tiny(LEDGE, seed=AUTO["seed"]), tmp_path)
    ours, plain = (final(run, "replay") for run in (auto, tmp_path))
    (actions,) = (name for name in ours if name.endswith("action"))
    first = pd.read_csv(auto / "events.csv").query("event == 'challenge'")["env_step"].iloc[0]
    assert len(ours[actions]) == len(plain[actions]) == 300
    assert np.flatnonzero(ours[actions] != plain[actions])[0] == first


class Interrupt:
    def __init__(self, *steps):
        self.steps = set(steps)

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        return clock.step in self.steps

    def apply(self, moment, memory):
        self.steps.remove(moment.clock.step)
        raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("mode", [AUTO, {"reset": "twins", "reset_every": 70}])
def test_a_run_that_is_cut_in_every_phase_ends_as_an_unbroken_one(mode, tmp_path):
    settings, cuts = tiny(LEDGE, **mode), Interrupt(*range(60, 150, 6))
    deep.train(replace(settings, steps=200), tmp_path / "whole", interventions={"cut": Interrupt()})
    while cuts.steps:
        with pytest.raises(KeyboardInterrupt):
            deep.train(replace(settings, steps=200), tmp_path / "cut", interventions={"cut": cuts})
    for name in ("whole", "cut"):
        deep.train(replace(settings, steps=200), tmp_path / name, interventions={"cut": cuts})
    assert_same_run(tmp_path / "whole", tmp_path / "cut")


@pytest.mark.slow
def test_the_clock_counts_handovers_across_a_resumption(auto, tmp_path):
    """Annealing starts again whenever this count changes."""
    counts = []

    class Count(Interrupt):
        def due(self, clock, memory):
            counts.append(clock.resets)

    for steps in (150, 300):
        deep.train(tiny(LEDGE, **AUTO, steps=steps), tmp_path, interventions={"count": Count()})
    handovers = (pd.read_csv(auto / "events.csv")["event"] == "handover").sum()
    assert counts == sorted(counts) and counts[-1] == handovers > 1


def test_twins_both_learn_and_the_rested_one_takes_over(tmp_path):
    deep.train(tiny(reset="twins", reset_at=299), tmp_path)
    assert pd.read_csv(tmp_path / "events.csv")[["env_step", "event"]].values.tolist() == [
        [299, "handover"]
    ]
    assert pd.read_csv(tmp_path / "timing.csv")["updates"].iloc[-1] == 2 * 251 + 2 * 250
    counts = {n: x for n, x in final(tmp_path, "learner", "interventions").items() if "count" in n}
    acting = {int(x) for name, x in counts.items() if name.startswith("learner")}
    resting = {int(x) for name, x in counts.items() if name.startswith("interventions")}
    assert (acting, resting) == ({502}, {0})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reset": "auto", "reset_every": 100}, "keeps no schedule"),
        ({"reset": "twins", "reset_clear_buffer": True}, "learns from the buffer"),
        ({"reset_every": 100, "reset_budget": 0.3}, "only with reset auto"),
    ],
)
def test_settings_that_a_mode_would_ignore_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        tiny(**settings)


@pytest.mark.parametrize("mode", get_args(tiny().fields()["reset"].type))
def test_every_mode_passes_the_check_that_precedes_a_sweep(mode):
    assert estimate_memory(tiny(reset=mode)).state >= estimate_memory(tiny()).state > 0
