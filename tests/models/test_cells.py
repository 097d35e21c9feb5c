"""Parameters that change within a person, and the uses of a posterior."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from models.hand_made import posterior_fit
from scipy.special import softmax

from primacy import choice
from primacy.choice.evaluation.predictive import predictive_checks
from primacy.choice.hierarchy.design import Design
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.stepping import double_precision
from primacy.choice.simulation.cells import ParameterDraws
from primacy.choice.trials import Source
from primacy.errors import InputError
from primacy.reports.choice import predictive

MODEL = "q-learning+free-start"


@pytest.fixture(scope="module")
def mixed():
    """Unequal lengths, blocks and contexts, with a drug that changes from trial to trial."""
    random, people = np.random.default_rng(0), np.repeat(["b", "a", "c"], [30, 8, 24])
    count = len(people)
    columns = {"participant": people, "block": np.arange(count) // 17}
    columns |= {name: random.integers(2, size=count) for name in ("choice", "reward", "context")}
    return choice.Trials(pd.DataFrame(columns).assign(drug=random.choice(["on", "off"], count)))


@pytest.fixture(scope="module")
def drawn(mixed):
    random = np.random.default_rng(1)
    names = "learning_rate", "inverse_temperature", "initial_value"
    return posterior_fit(mixed, MODEL, ["drug"], {name: random.random((3, 6)) for name in names})


def slow(trials, values, cell_of_row):
    """The probability of each choice, and the chosen value before it."""
    known, found = {}, []
    for row, cell in zip(trials.frame.itertuples(), cell_of_row, strict=True):
        p, chosen = {name: each[cell] for name, each in values.items()}, int(row.choice)
        q = known.setdefault(
            (row.participant, row.block, row.context), np.full(2, p["initial_value"])
        )
        found.append((softmax(p["inverse_temperature"] * q)[chosen], q[chosen]))
        q[chosen] += p["learning_rate"] * (row.reward - q[chosen])
    return np.transpose(found)


def test_each_trial_takes_its_own_cells_parameters(mixed, drawn):
    values = {name: each[0] for name, each in drawn.posterior.values().items()}
    history, cells = History.of(mixed, drawn.model), drawn.posterior.design.cell_of_row
    with double_precision():
        found = log_likelihoods(history, values, cells)
        slope = jax.grad(lambda p: log_likelihoods(history, p, cells).sum())(values)
    np.testing.assert_allclose(np.exp(found), slow(mixed, values, cells)[0], rtol=1e-12)
    moved = values | {"learning_rate": values["learning_rate"] + 1e-7 * (np.arange(6) == 1)}
    change = np.log(slow(mixed, moved, cells)[0]).sum() - np.sum(np.asarray(found))
    assert np.asarray(slope["learning_rate"])[1] == pytest.approx(change / 1e-7, rel=1e-4)


def test_latent_variables_are_means_over_the_draws(mixed, drawn):
    values, cells = drawn.posterior.values(), drawn.posterior.design.cell_of_row
    each = [slow(mixed, {name: v[draw] for name, v in values.items()}, cells) for draw in range(3)]
    (probability, value), latents = np.mean(each, axis=0), choice.latent_variables(drawn)
    np.testing.assert_allclose(latents["choice_probability"], probability)
    np.testing.assert_allclose(latents["prediction_error"], mixed.frame["reward"] - value)


@pytest.fixture(scope="module")
def sessions(bandit):
    """The risky option always pays more, and a drug is on in every other block."""
    sure = pd.DataFrame({"high": [1], "p_high": [1.0], "low": [1], "medium": [-1]})
    task = choice.Bandit.from_problems(sure, participants=20, trials=25, blocks=8)
    drug = np.where(task.design["block"].astype(int) % 2, "on", "off")
    groups = pd.DataFrame({"age": np.arange(20.0)}, index=list(task.participants))
    return replace(task, design=task.design.assign(drug=drug), covariates=groups)


@pytest.fixture(scope="module")
def by_drug(sessions):
    cells = sessions.design[["participant", "drug"]].drop_duplicates()
    return cells.assign(learning_rate=1, inverse_temperature=np.where(cells["drug"] == "on", 99, 0))


@pytest.fixture(scope="module")
def played(sessions, by_drug):
    return choice.simulate("q-learning", sessions, by_drug)


def accuracy(trials):
    later = trials.frame[trials.frame["trial"] > 1]
    return (later["choice"] == "risky").groupby(later["drug"]).mean().to_dict()


def test_a_table_with_a_row_a_cell_changes_the_parameters_within_people(sessions, by_drug, played):
    assert accuracy(played) == {"on": 1, "off": pytest.approx(0.5, abs=0.04)}
    shuffled = choice.simulate("q-learning", sessions, by_drug.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.frame, played.frame)


def test_equal_cells_play_as_one(sessions, by_drug):
    same = {"learning_rate": 0.3, "inverse_temperature": 1}
    one, cells = (
        choice.simulate("q-learning", sessions, p) for p in (same, by_drug.assign(**same))
    )
    pd.testing.assert_frame_equal(one.frame, cells.frame)


def test_cells_that_do_not_match_the_design_are_refused(sessions, by_drug):
    with pytest.raises(InputError, match="1 has no parameters for the trials where drug is on"):
        choice.simulate("q-learning", sessions, by_drug.iloc[1:])
    with pytest.raises(InputError, match="1 has several rows"):
        choice.simulate("q-learning", sessions, by_drug.rename(columns={"drug": "dose"}))


def test_each_repetition_takes_another_draw(played, sessions):
    on = np.tile([99, 0], 20)
    values = {"learning_rate": 1, "inverse_temperature": np.array([on, 99 - on])}
    fitted = posterior_fit(played, "q-learning", ["drug"], values)
    plays = choice.replicate(fitted, choice.task_of(played), simulations=2)
    runs = [play.to_trials() for play in plays]
    assert sorted((a["on"] == 1, a["off"] == 1) for a in map(accuracy, runs)) == [(0, 1), (1, 0)]
    simulation = choice.simulate_and_analyze(fitted, choice.task_of(played))
    pd.testing.assert_frame_equal(simulation.trials.frame, runs[0].frame)
    sharp = simulation.parameters.query("inverse_temperature == 99")["drug"].unique().item()
    assert accuracy(runs[0])[sharp] == 1
    without = replace(sessions, design=sessions.design.drop(columns="drug"))
    with pytest.raises(InputError, match="change with 'drug' within a person"):
        choice.simulate(fitted, without)


def test_predictive_checks_tell_the_levels_apart(played):
    values = {"learning_rate": 1, "inverse_temperature": np.full((2, 40), 99)}
    blind = posterior_fit(played, "q-learning", ["drug", "age"], values)
    checks = predictive_checks(blind, simulations=3)
    stay = checks.query("measure == 'stay' and after == 'win'").set_index("level")
    ages = ["up to 9.5", "above 9.5"]
    assert list(stay.index) == [f"{drug}, {age}" for drug in ("off", "on") for age in ages]
    np.testing.assert_allclose(stay["people"], [0.5, 0.5, 1, 1], atol=0.06)
    assert (stay["simulated_low"] == 1).all()
    assert stay["choices"].sum() == (played.frame.query("trial < 25")["choice"] == "risky").sum()
    assert len(predictive.blocks(checks)) == 1 + checks["measure"].nunique()


def test_draws_follow_the_trials_own_spelling_of_levels(played):
    """A design merges "ON " with "on", and knows a column by its name on file."""
    spelled = played.frame["drug"].where(played.frame["block"] != "3", "ON ")
    frame = played.frame.drop(columns="drug").assign(condition=spelled)
    trials = replace(played, frame=frame, source=Source(columns={"condition": "Pill"}))
    cells = Design.of(trials, ["learning_rate"], ["learning_rate ~ Pill"]).cells
    values = {"learning_rate": np.ones((1, 40)), "inverse_temperature": np.zeros((1, 40))}
    values["inverse_temperature"][0, cells["Pill"] == "on"] = 99
    draws = ParameterDraws(cells, values, 1).for_trials(trials)
    again = choice.simulate("q-learning", choice.task_of(trials), draws)
    again = replace(again, frame=again.frame.assign(drug=played.frame["drug"]))
    assert accuracy(again) == {"on": 1, "off": pytest.approx(0.5, abs=0.04)}
