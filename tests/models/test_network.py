"""The Q-network that plays as a participant."""

import jax
import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice import Bandit, check_model, draw_problems, simulate
from primacy.choice.models.network import NETWORK
from primacy.choice.models.stepping import Layout, Response, Stepper, double_precision

STEPPER = Stepper.of(NETWORK, Layout(("a", "b"), longest=8))
update = jax.jit(STEPPER.update)


def after(trials, **changes):
    """The state after forced pairs of an option and its payoff."""
    p = {name: np.float64(value) for name, value in (NETWORK.fixed | changes).items()}
    with double_precision():
        state = STEPPER.first(p, key=jax.random.key(0))
        for option, payoff in trials:
            state = update(p, state, Response(option, float(payoff)))
        return jax.tree.map(np.asarray, state)


def updates(state):
    return state["learner"][1].count


def test_a_network_that_fits_its_buffer_holds_each_options_mean():
    state = after([(0, -3), (1, 10), (1, 0), (1, 2)], replay_ratio=5_000, learning_rate=3e-4)
    assert state["values"] == pytest.approx([-3, 4], abs=0.3)


def test_updates_follow_the_ratio_and_priming_comes_once():
    trials = [(0, 1), (1, 2)] * 3
    assert updates(after(trials, replay_ratio=0.5)) == 3
    assert updates(after(trials, replay_ratio=2, prime_updates=100)) == 112


def test_a_reset_redraws_the_network_and_its_optimiser_and_keeps_the_buffer():
    first, second = (
        after([(0, r), (1, 2), (1, 2)], reset_every=3, replay_ratio=0.4, prime_updates=50)
        for r in (1, 9)
    )
    assert updates(first) == 1
    assert first["payoffs"][:3] == pytest.approx(np.array([[0.1, 0], [0, 0.2], [0, 0.2]]))
    gaps = first["learner"][0]["output"] - second["learner"][0]["output"]
    assert np.abs(gaps).max() < 0.0401  # One step of Adam each, from the same draw.


def test_each_block_has_a_network_of_its_own_that_learns_the_better_option():
    problems = draw_problems(1).assign(high=4, low=4, medium=-4)
    bandit = Bandit.from_problems(problems, participants=64, trials=8, blocks=4)

    def late_risky_shares(ratio):
        frame = simulate("network", bandit, {"replay_ratio": ratio, "exploration": 0}).frame
        late = frame[frame["trial"] > 4]
        return (late["choice"] == "risky").groupby([late["participant"], late["block"]]).mean()

    untrained = late_risky_shares(0)
    assert untrained.mean() == pytest.approx(0.5, abs=0.1)
    assert untrained.groupby("participant").std().mean() > 0.3
    assert late_risky_shares(16).mean() > 0.99


def test_it_keeps_the_promises_of_a_sampling_model():
    assert len(check_model("network")) == 2


def test_a_given_value_replaces_a_default_that_many_options_rule_out():
    problems = pd.DataFrame({"option": range(8), "payoff": range(8), "probability": 1})
    bandit = Bandit.from_problems(problems, participants=1, trials=8)
    assert simulate("network", bandit, {"exploration": 0}).frame["choice"].nunique() == 8
    with pytest.raises(InputError, match=r"from 0 to 0\.125; got 0\.16"):
        simulate("network", bandit, {})
