"""`anchored-habit` and the parts that test it, against a slow implementation in plain Python."""

import math

import pandas as pd
import pytest

from primacy.choice import Trials, check_model, fit, get_model

VALUES = {
    "learning_rate": 0.3,
    "first_learning_rate": 0.8,
    "sensitivity": 2.5,
    "cushion": 0.4,
    "trace_rate": 0.4,
    "trace_weight": 1.2,
    "curiosity": 3.0,
    "lasting_weight": 0.25,
}


def loss(trials, name, **changes):
    values = {each.name: (VALUES | changes)[each.name] for each in get_model(name).free}
    return fit(trials, get_model(name).fix(**values)).table["negative_log_likelihood"].sum()


def slow_value(name, payoffs, anchor):
    if not payoffs:
        return anchor
    if "recent-mean" in name:
        weights = [0.7**age for age in reversed(range(len(payoffs)))]
        return sum(w * r for w, r in zip(weights, payoffs, strict=True)) / sum(weights)
    value = anchor + 0.8 * (payoffs[0] - anchor)
    for payoff in payoffs[1:]:
        value += 0.3 * (payoff - value)
    return 0.75 * value + 0.25 * payoffs[0] if "lasting-first" in name else value


def slow_loss(trials, name):
    total = 0.0
    for _, block in trials.frame.dropna(subset="choice").groupby(["participant", "block"]):
        seen, past = {k: [] for k in trials.options}, []
        for row in block.to_dict("records"):
            every = [r for payoffs in seen.values() for r in payoffs] or [0]
            anchor, weights = block["reward"].iloc[0] if past else 0, {}
            for k in (k for k in seen if row[f"offered_{k}"]):
                value = slow_value(name, seen[k], anchor) / (max(every) - min(every) + 0.4)
                habit = sum(0.4 * 0.6**age for age, c in enumerate(reversed(past)) if c == k)
                urge = 0.5 / (len(seen[k]) + 1) - (1 / len(past) if past[-1:] == [k] else 0)
                weights[k] = math.exp(2.5 * value + 1.2 * habit + 3 * urge)
            share = weights[row["choice"]] / sum(weights.values())
            total -= math.log((1 - 0.005 * len(weights)) * share + 0.005)
            past.append(row["choice"])
            for k in seen:
                payoff = row["reward"] if k == row["choice"] else row[f"forgone_{k}"]
                seen[k] += [] if math.isnan(payoff) else [payoff]
    return total


@pytest.mark.parametrize(
    "name",
    [
        "anchored-habit",
        "anchored-habit+lasting-first",
        "anchored-start+recent-mean+range-softmax+habit+curiosity",
    ],
)
def test_the_likelihood_matches_a_slow_implementation_on_ragged_data(messy, name):
    assert loss(messy, name) == pytest.approx(slow_loss(messy, name), rel=1e-12)


def test_the_origin_and_the_unit_of_the_payoffs_do_not_matter(messy):
    paid = messy.frame.filter(regex="^(reward|forgone_)")
    moved = Trials(messy.frame.assign(**(100 * paid - 7_000)), options=messy.options)
    expected = loss(messy, "anchored-habit")
    assert loss(moved, "anchored-habit", cushion=40) == pytest.approx(expected, rel=1e-10)


@pytest.mark.slow
def test_it_keeps_the_promises_of_a_model():
    assert len(check_model("anchored-habit")) == 4


def test_forgetting_leads_back_to_the_anchor():
    rows = {"participant": 1, "choice": ["a", "a", "a", "b"], "reward": 100}
    trials = Trials(pd.DataFrame(rows))
    forgetful = loss(trials, "anchored-habit+forgetting", forgetting_rate=0.5)
    assert forgetful == pytest.approx(loss(trials, "anchored-habit"))
