"""A task and a model of your own: the darker the clouds, the more often an umbrella pays."""

import jax.numpy as jnp

from primacy import choice, reports


def present(settings, state, row, random):
    return {"clouds": 2 * random[0] - 1}


def respond(settings, state, trial, chosen, random):
    rains = random[0] < 0.5 + settings["validity"] * trial["clouds"] / 2
    return state, {"reward": jnp.where(rains == (chosen == 1), 1, -1)}


def learn(p, state, outcome):
    errors = outcome.chosen * (outcome.reward - state["values"])
    step = p["learning_rate"] * errors * outcome.trial.columns["clouds"]
    return state | {"slopes": state["slopes"] + step}


forecaster = choice.Model(
    "forecaster",
    [choice.Parameter("learning_rate", 0, 1), choice.Parameter("precision", 0.1, 30, scale="log")],
    columns=["clouds"],
    start=lambda p, block: {"slopes": jnp.zeros(block.options), "values": jnp.zeros(block.options)},
    observe=lambda p, s, trial: s | {"values": s["slopes"] * trial.columns["clouds"]},
    policy=lambda p, s, offered: choice.log_softmax(p["precision"] * s["values"], offered),
    learn=learn,
)
weather = choice.Task(
    "weather",
    design=choice.make_design(participants=20, trials=60, blocks=2),
    options=("hat", "umbrella"),
    present=present,
    respond=respond,
    settings={"validity": 0.9},
    models=["chance", "q-learning", forecaster],
)

trials = choice.simulate(forecaster, weather, {"learning_rate": 0.3, "precision": 4})
fitted = choice.fit(trials, forecaster)
comparison = choice.compare(trials, weather.models, bandit=weather, folds=2)
print(fitted.estimates.median(), comparison, reports.report(comparison, "out/weather"), sep="\n\n")
