"""The models of the learning tasks, against their published equations."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from models import slow_models as slow

from primacy import InputError
from primacy.choice import Trials, fit, get_model, latent_variables
from primacy.choice.inference.history import History, follow
from primacy.choice.models.catalogue import PARTS, RECIPES
from primacy.choice.models.stepping import double_precision

SIZE = 50
PAYOFFS = {
    "reversal": [-1, 1],
    "pairs": [0, 1, 10],
    "go": [0, 1],
    "two-step": [0, 1],
    "iowa": [-1150, -50, 0, 50, 100],
    "drifting": [0.1, 0.35, 0.9],
}
MODELS = {
    "fictitious+side-bias": ("reversal", slow.fictitious),
    "fictitious-asymmetric": ("reversal", slow.fictitious),
    "reward-punishment": ("reversal", slow.reward_punishment),
    "ewa": ("reversal", slow.ewa),
    "ewa+free-first-rate": ("reversal", slow.ewa),
    "gain-loss": ("go", slow.gain_loss),
    "relative+forgone-rate": ("pairs", partial(slow.in_context, kind="relative")),
    "relative-delayed": ("pairs", partial(slow.in_context, kind="delayed")),
    "range-adapted+forgone-rate": ("pairs", partial(slow.in_context, kind="range")),
    "go-no-go": ("go", slow.go_no_go),
    "go-bias": ("go", slow.go_no_go),
    "pavlovian": ("go", slow.go_no_go),
    "pavlovian-asymmetric": ("go", slow.go_no_go),
    "go-by-valence": ("go", slow.go_by_valence),
    "model-free": ("two-step", partial(slow.two_step, weight=0)),
    "model-based": ("two-step", partial(slow.two_step, weight=1)),
    "hybrid": ("two-step", slow.two_step),
    "hybrid+free-first-rate": ("two-step", slow.two_step),
    "hybrid-betas": ("two-step", slow.two_step),
    "pvl-delta": ("iowa", slow.prospect),
    "vpp": ("iowa", slow.prospect),
    "orl": ("iowa", slow.orl),
    "kalman": ("drifting", slow.kalman),
}


@cache
def session(task):
    """Random choices, with misses and choices without feedback: as `Trials`, and as plain rows."""
    random, options = np.random.default_rng(1), 4 if task in ("iowa", "drifting") else 2

    def sometimes(share):
        return random.random(SIZE) < share

    choice = np.where(sometimes(0.1), -1, random.integers(options, size=SIZE))
    rows = pd.DataFrame({"choice": choice, "reward": random.choice(PAYOFFS[task], SIZE) + 0.0})
    rows.loc[(choice < 0) | sometimes(0.1), "reward"] = np.nan
    columns = {"participant": "p", "choice": rows["choice"].where(choice >= 0)}
    if task in ("pairs", "go"):
        rows["context"] = columns["context"] = random.integers(3, size=SIZE)
    if task == "go":
        rows["valence"] = columns["valence"] = np.where(rows["context"] == 0, "lose", "win")
        rows["reward"] -= rows["context"] == 0
    if task == "pairs":
        rows["other"] = np.where(sometimes(0.5), random.choice(PAYOFFS[task], SIZE), np.nan)
        for option in range(2):
            columns[f"forgone_{option}"] = rows["other"].where(choice == 1 - option)
    if task == "two-step":
        rows["state"] = np.where(choice < 0, -1, choice ^ sometimes(0.3))
        rows["second"] = np.where((choice < 0) | sometimes(0.1), -1, sometimes(0.5))
        rows.loc[rows["second"] < 0, "reward"] = np.nan
        columns["state"] = rows["state"].where(choice >= 0)
        columns["second_choice"] = rows["second"].where(rows["second"] >= 0)
    return Trials(pd.DataFrame(columns).assign(reward=rows["reward"])), list(rows.itertuples())


def some_values(model):
    places = np.random.default_rng(2).permutation(np.linspace(0.25, 0.47, len(model.free)))
    return {p.name: float(p.value_at(np.array(x))) for p, x in zip(model.free, places, strict=True)}


def loss(trials, model):
    return fit(trials, model).table["negative_log_likelihood"].iloc[0]


def both_ways(name):
    """The log-likelihood as the package has it and as published, and where to compare them."""
    (task, equations), model = MODELS[name], get_model(name)
    trials, rows = session(task)
    history = History.of(trials, model)

    def ours(values):
        def step(state, row):
            found = follow(history.stepper, p, state, row)
            return found.after, found.log_likelihood

        p = model.fixed | values
        return jax.lax.scan(step, history.stepper.first(p), history.rows)[1].sum()

    return ours, lambda values: np.log(list(equations(rows, values))).sum(), some_values(model)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_follows_its_equations(name):
    ours, theirs, values = both_ways(name)
    with double_precision():
        assert float(jax.jit(ours)(values)) == pytest.approx(theirs(values), rel=1e-11)


def test_the_gradient_in_reverse_passes_through_an_outcome_of_zero():
    ours, theirs, values = both_ways("pvl-delta")
    with double_precision():
        gradient = jax.device_get(jax.jit(jax.grad(ours))(values))
    for key, value in values.items():
        slope = (theirs(values | {key: value + 1e-6}) - theirs(values | {key: value - 1e-6})) / 2e-6
        assert gradient[key] == pytest.approx(slope, rel=1e-4), key


@pytest.mark.parametrize(
    ("name", "recode"),
    [
        ("fictitious-asymmetric", lambda r: r + 1),
        ("range-adapted+forgone-rate", lambda r: r / 3.7),
        ("go-by-valence", lambda r: 3.7 * r),
        ("orl", lambda r: r / 100),
    ],
)
def test_constants_follow_the_coding_of_the_payoffs(name, recode):
    (task, equations), model = MODELS[name], get_model(name)
    (trials, rows), values = session(task), some_values(model)
    payoffs = trials.frame.filter(regex="reward|forgone").apply(recode)
    recoded = replace(trials, frame=trials.frame.assign(**payoffs))
    expected = -np.log(list(equations(rows, values))).sum()
    assert loss(recoded, model.fix(**values)) == pytest.approx(expected)


def test_the_common_transitions_come_from_the_data_whatever_the_labels():
    (trials, rows), model = session("two-step"), get_model("hybrid")
    values, frame = some_values(model), trials.frame
    swapped = Trials(frame.assign(state=frame["state"].map({"0": "z", "1": "a"})))
    latents = latent_variables(fit(swapped, model.fix(**values)))
    chances = latents[["choice_probability", "second_choice_probability"]].to_numpy().ravel()
    np.testing.assert_allclose(chances[~np.isnan(chances)], list(slow.two_step(rows, values)))
    for row in latents.join(swapped.frame[["state", "second_choice"]]).dropna().to_dict("records"):
        value = row[f"second_value_{row['state']}_{row['second_choice']}"]
        assert row["prediction_error"] == pytest.approx(row["reward"] - value)


def test_the_prediction_error_is_the_one_that_the_model_learns_from():
    frame = pd.DataFrame({"participant": 1, "choice": list("aaba"), "reward": [100, -400, 0, None]})
    model = "pvl-delta+learning_rate=0.5+consistency=1+utility_exponent=0.5+loss_aversion=3"
    errors = latent_variables(fit(Trials(frame), model))["prediction_error"]
    np.testing.assert_allclose(errors, [1, -6.5, 0, np.nan])


@pytest.mark.parametrize("labels", [("go", "no-go"), ("NoGo", "press"), ("0", "1")])
def test_go_is_found_by_its_name(labels):
    go = labels[labels[0] != "go"]
    frame = pd.DataFrame({"participant": [1], "choice": go, "reward": 0})
    model = "go-bias+learning_rate=0+outcome_sensitivity=1+exploration=0+go_bias=2"
    assert loss(Trials(frame, options=labels), model) == pytest.approx(np.log1p(np.exp(-2)))


FIRST = ["first-outcome", "free-first-rate", "lasting-first", "free-start", "optimistic"]


def test_the_first_outcome_parts_compose_with_every_value_learner():
    for name, part in product(RECIPES, FIRST):
        composed = get_model(f"{name}+{part}")
        assert PARTS[part].description in composed.description
        assert {each.name for each in PARTS[part].parameters} <= composed.bounds.keys()


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("fictitious+forgetting", "reversal", "makes no sense.*without an update"),
        ("pavlovian+softmax", "go", "makes no sense.*same job"),
        ("hybrid+relative", "two-step", "makes no sense"),
        ("normalized-rl+fixed-start", "reversal", "only a simulation knows"),
        ("hybrid", "reversal", "needs trials with a second choice"),
        ("kalman", "two-step", "two stages"),
        ("go-bias", "iowa", "needs two options"),
        ("go-by-valence", "reversal", "reads the column 'valence'"),
    ],
)
def test_a_model_that_makes_no_sense_or_does_not_suit_the_trials_is_refused(name, task, message):
    with pytest.raises(InputError, match=message):
        fit(session(task)[0], name)


def test_a_fit_does_not_plan_with_transitions_that_the_trials_deny():
    frame = pd.DataFrame({"participant": 1, "choice": [1, 2] * 100, "second_choice": 1})
    trials = Trials(frame.assign(reward=1, state=frame["choice"].mask(frame.index < 20, 1)))
    with pytest.raises(InputError, match="95% are"):
        History.of(trials, get_model("hybrid+free-first-rate"))
    for name in "hybrid+common_probability=0.7", "model-free":
        assert History.of(trials, get_model(name)).lengths == [200]
