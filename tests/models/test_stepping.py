"""Contexts, forced trials, choices without feedback and columns, for any model."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice import Model, Trial, Trials, fit, get_model, latent_variables, log_softmax
from primacy.choice.models.stepping import Response, Stepper, double_precision
from primacy.choice.models.structure import layout_of

Q = get_model("q-learning+learning_rate=0.5+inverse_temperature=3")

# It knows nothing of contexts or feedback, and carries half of its values into the next block.
PLAIN = Model(
    "plain",
    [],
    start=lambda p, block: {
        "values": block.previous["values"] / 2 if block.previous else jnp.ones(block.options)
    },
    learn=lambda p, state, out: {"values": jnp.where(out.chosen, out.reward, state["values"])},
    policy=lambda p, state, offered: log_softmax(state["values"], offered),
)


def table(choices, rewards, **columns):
    given = {"participant": "p", "choice": list(choices), "reward": rewards} | columns
    return Trials(pd.DataFrame(given), options=("a", "b"))


def scores(trials, model):
    return fit(trials, model).table.iloc[0]


@pytest.fixture(scope="module")
def interleaved():
    random, size = np.random.default_rng(0), 60
    return table(
        random.choice(["a", "b", None], size, p=[0.45, 0.45, 0.1]),
        np.where(random.random(size) < 0.2, np.nan, random.normal(size=size)),
        participant=np.repeat(["p", "q"], 30),
        block=np.arange(size) // 6,
        context=random.choice(list("wxyz"), size),
    )


def slow_values(trials):
    values, last_block = {}, {}
    for row in trials.frame.to_dict("records"):
        key = row["participant"], row["context"]
        if last_block.get(key) != row["block"]:
            values[key] = values[key] / 2 if key in values else np.ones(2)
        last_block[key] = row["block"]
        yield values[key].copy()
        if not math.isnan(row["reward"]):
            values[key]["ab".index(row["choice"])] = row["reward"]


def test_a_fit_gives_each_context_its_own_state(interleaved):
    latents = latent_variables(fit(interleaved, PLAIN))
    np.testing.assert_allclose(latents[["value_a", "value_b"]], list(slow_values(interleaved)))
    assert fit(interleaved, PLAIN).table["negative_log_likelihood"].sum() == pytest.approx(
        -np.log(latents["choice_probability"]).sum()
    )


def test_a_learner_who_meets_contexts_in_playing_order_has_the_same_states(interleaved):
    trials = interleaved.select(interleaved.frame["participant"] == "p")
    stepper, frame = Stepper.of(PLAIN, layout_of(trials)), trials.frame

    def step(learner, row):
        new_block, context, choice, reward = row
        trial = Trial(1, jnp.ones(2, bool), context)
        learner = stepper.present({}, learner, trial, new_block)
        response = Response(choice, reward, feedback=~jnp.isnan(reward))
        return stepper.respond({}, learner, response, trial), learner.state["values"]

    new_block = np.diff(trials.block_codes, prepend=0) > 0
    rows = new_block, trials.context_codes, trials.choice_codes, frame["reward"].to_numpy()
    with double_precision():
        found = jax.lax.scan(step, stepper.begin({}), rows)[1]
    np.testing.assert_allclose(found, list(slow_values(trials)))


def test_a_model_may_keep_one_state_for_all_contexts(interleaved):
    pooled = Trials(interleaved.frame.drop(columns="context"))
    shared = replace(PLAIN, separate_contexts=False)
    assert scores(interleaved, shared)["aic"] == pytest.approx(scores(pooled, PLAIN)["aic"])


def test_a_test_that_mixes_the_pairs_sees_what_they_taught():
    pairs = ["ab", "cd", "ac"]
    frame = pd.DataFrame({"participant": 1, "choice": list("aca"), "reward": [1, -1, None]})
    offers = {f"offered_{label}": [label in pair for pair in pairs] for label in "abcd"}
    trials = Trials(frame.assign(context=pairs, **offers), options=tuple("abcd"))
    expected = math.log(4) + math.log1p(math.exp(-3))
    assert scores(trials, Q)["negative_log_likelihood"] == pytest.approx(expected)


def test_forced_trials_teach_and_are_neither_scored_nor_counted():
    found = scores(table("aba", [1, 0, 1], forced=[True, True, False]), Q)
    assert found["negative_log_likelihood"] == pytest.approx(math.log1p(math.exp(-1.5)))
    assert found["trials"] == 1


def test_choices_without_feedback_are_scored_and_teach_no_value():
    found = scores(table("abaaaa", [1, 0, 1, None, None, None]), Q)
    assert found["negative_log_likelihood"] == pytest.approx(2.90, abs=0.005)
    assert found["trials"] == 6


def _reading(*columns):
    def observe(p, state, trial):
        return {"values": jnp.array([0.0, 1]) * sum(trial.columns.values()) * trial.number}

    return replace(PLAIN, observe=observe, columns=columns)


def test_a_model_reads_columns_labels_and_covariates():
    trials = table(["a", None, "b"], 0, size=[1, None, 3], cue=["x", "y", "y"])
    trials = replace(trials, covariates=pd.DataFrame({"age": [10]}, index=["p"]))
    latents = latent_variables(fit(trials, _reading("size", "cue=y", "age")))
    assert list(latents["value_b"]) == [11, 22, 42]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("sise", "have only .*size"),
        ("size", "empty in the row with index 1"),
        ("cue", "'cue=x'"),
        ("cue=z", "holds only x, y"),
    ],
)
def test_columns_that_cannot_be_read_are_refused(column, message):
    with pytest.raises(InputError, match=message):
        fit(table("ab", 0, size=[1, None], cue=["x", "y"]), _reading(column))


def test_both_stages_are_scored_and_only_by_a_model_that_has_two():
    trials = table("aba", [1, 0, None], state=list("sts"), second_choice=["x", "y", None])
    found = scores(trials, "chance")
    assert (found["negative_log_likelihood"], found["trials"]) == (pytest.approx(math.log(32)), 5)
    with pytest.raises(InputError, match="two stages"):
        fit(trials, "ric")
