"""Tasks that users write."""

import re
import runpy
from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice import (
    Task,
    fit,
    get_model,
    get_task,
    latent_variables,
    log_softmax,
    make_design,
    replicate,
    simulate,
)

ROOT = Path(__file__).parents[2]
Q = {"learning_rate": 0.4, "inverse_temperature": 3}
DESIGN = make_design(participants=4, trials=30, blocks=2)


def pays_the_second(settings, state, row, random):
    return {"payoff": jnp.array([0.0, 1.0])}


@pytest.mark.slow
def test_the_example_recovers_its_model_and_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = runpy.run_path(str(ROOT / "examples" / "own_task.py"))
    assert list(done["fitted"].estimates.median()) == pytest.approx([0.3, 4], rel=0.3)
    assert done["comparison"].table["model"].iloc[0] == "forecaster"
    assert done["comparison"].behaviour.query("model == 'forecaster'")["passes"].mean() > 0.7
    assert "forecaster" in Path("out/weather/report.html").read_text("utf-8")


def test_state_follows_choices_restarts_with_blocks_and_sits_out_misses():
    task = Task(
        "counting",
        design=DESIGN,
        options=("a", "b"),
        start=lambda settings, row, random: jnp.zeros(2),
        respond=lambda _, n, trial, chosen, random: (n.at[chosen].add(1), {"reward": n[chosen]}),
        missed=np.arange(len(DESIGN)) % 7 == 0,
    )
    frame = simulate("chance", task).frame.dropna(subset="choice")
    assert (frame["reward"] == frame.groupby(["participant", "block", "choice"]).cumcount()).all()


def test_each_function_gets_random_numbers_of_its_own():
    task = Task(
        "random",
        design=DESIGN,
        options=("a", "b"),
        start=lambda settings, row, random: random[0],
        present=lambda settings, state, row, random: {"started": state, "shape": random},
        respond=lambda settings, state, trial, chosen, random: (state, {"reward": random[0]}),
        draws=3,
    )
    frame = simulate("chance", task).frame
    drawn = frame[["shape_1", "shape_2", "shape_3", "reward"]].to_numpy()
    assert len(np.unique(drawn)) == drawn.size and frame["started"].nunique() == 8


def test_what_is_presented_on_the_fly_means_the_same_to_a_fit():
    def present(settings, state, row, random):
        context = (random[0] < 0.5).astype(int)
        return {
            "context": context,
            "payoff": 1.0 * (jnp.arange(3) == context),
            "offered": jnp.array([True, True, False]) | (random[1] < 0.5),
            "imposed": jnp.where(row["trial"] == 1, 0, -1),
            "feedback": row["trial"] < 25,
        }

    task = Task(
        "cued",
        design=DESIGN,
        options=tuple("abc"),
        present=present,
        draws=2,
        labels={"context": "xy"},
    )
    greedy = get_model("q-learning").fix(learning_rate=1, inverse_temperature=100)
    trials = simulate(greedy, task)
    frame = trials.frame
    assert (frame["forced"] == (frame["trial"] == 1)).all() and not frame["offered_c"].all()
    assert (frame["reward"].isna() == (frame["trial"] >= 25)).all()
    latents = latent_variables(fit(trials, greedy))
    chances = latents[[f"probability_{label}" for label in "abc"]].to_numpy()
    chosen = chances[np.arange(len(frame)), trials.choice_codes][trials.scored]
    assert chosen.min() > 0.3 and (chosen > 0.99).mean() > 0.8


def test_a_participants_run_does_not_depend_on_the_others():
    task = get_task("reversal", participants=["a", "b", "c"], criterion=4)
    both, alone = (
        next(replicate("q-learning", each, Q, simulations=1)) for each in (task, task.recast(["b"]))
    )
    np.testing.assert_array_equal(both.rewards[160:320], alone.rewards)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"present": None}, "no 'payoff'"),
        ({"present": lambda *_: jnp.zeros(2)}, "dict of columns"),
        ({"present": lambda *_: {"payoff": jnp.zeros(3)}}, "one for each option"),
        ({"present": lambda s, state, row, random: {} if random[0] < 0.5 else None}, "jnp.where"),
        ({"present": lambda s, state, row, random: {"payoff": random[1]}}, "draws"),
        (
            {"present": lambda s, state, row, random: {"payoff": row["size"]}},
            "no column or setting 'size'",
        ),
        ({"present": lambda *given: pays_the_second(*given) | {"context": 1}}, "labels"),
        ({"respond": lambda *_: {"reward": 1}}, "its state and a dict"),
        ({"respond": lambda *_: (None, {"points": 1})}, "no 'reward'"),
        ({"start": lambda *_: 0, "respond": lambda *_: (0.5, {"reward": 1})}, "shapes and types"),
        ({"present": lambda *given: pays_the_second(*given) | {"better": 2}}, "from 0"),
        ({"labels": {"context": ["b", "a"]}}, "in this order"),
        ({"design": DESIGN[::-1]}, "playing order"),
        ({"design": DESIGN.sort_values("trial")}, "playing order"),
    ],
)
def test_a_faulty_task_is_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        simulate(
            "chance",
            replace(
                Task("own", design=DESIGN, options=("a", "b"), present=pays_the_second), **change
            ),
        )


def test_the_manuals_examples_run():
    text, names = (ROOT / "docs/people/your-own.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert len(names["passed"]) == 4 and "novelty" in names["curious"].bounds
    first, second = names["foraging"].frame[:2].to_dict("records")
    assert second["reward"] == (0.7 if first["choice"] == second["choice"] else 1)


def test_a_model_learns_from_columns_that_the_response_makes():
    avoids_losses = replace(
        get_model("chance"),
        columns=["loss"],
        start=lambda p, block: {"lost": jnp.zeros(block.options)},
        learn=lambda p, s, out: {"lost": s["lost"] + out.chosen * out.trial.columns["loss"]},
        policy=lambda p, s, offered: log_softmax(-10 * s["lost"], offered),
    )
    frame = simulate(avoids_losses, get_task("iowa", participants=3)).frame
    lost = pd.get_dummies(frame["choice"]).mul(frame["loss"], axis=0)
    before = (lost.groupby(frame["participant"]).cumsum() - lost).to_numpy()
    chosen = before[pd.get_dummies(frame["choice"]).to_numpy()]
    assert before.max() > 1000 and (chosen == before.min(axis=1)).all()


def test_a_sampling_model_plays_a_task_with_a_state():
    first = replace(get_model("chance"), policy=None, choose=lambda p, s, offered, key: 0)
    frame = simulate(first, get_task("reversal", participants=["a"], criterion=3)).frame
    assert (frame["choice"] == "A").all() and (frame["better"] == "A").sum() in (0, 3)
