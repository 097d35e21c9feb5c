"""Claims about arms: their effects, their verdicts, and the studies that settle them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deep.tiny_runs import TINY
from scipy import stats

from primacy.studies import Sweep, normalized_agents, reset_claims
from primacy.studies.arms import Design
from primacy.studies.claims import POOLED, Claim, contrasts_of, judge, mean_effect
from primacy.studies.reset_claims import arms
from primacy.sweeps.plan import plan_runs

RUNS = pd.MultiIndex.from_product([["cart", "walker"], range(10)], names=["task", "seed"])
NOISE = np.resize([-30.0, 30.0], 20)  # Its mean has a margin of 2.101 × 10 / √2 = 14.9.
BETTER = Claim("a beats b", ("a", "b"))


def finals(**effects):
    """The arm `b` differs widely between runs, and the others differ from it by these effects."""
    b = pd.Series(np.arange(20) * 40.0, RUNS)
    return pd.DataFrame({"b": b} | {arm: b + effect for arm, effect in effects.items()})


@pytest.mark.parametrize(
    ("effect", "plain", "denied"),
    [
        (90, "holds", "does not hold"),
        (80, "does not hold", "holds"),
        (-300, "does not hold", "holds"),
        (-NOISE, "undecided", "undecided"),  # The runs are the same.
        (90 + 10 * NOISE, "undecided", "undecided"),
    ],
)
def test_a_denial_has_the_opposite_verdict(effect, plain, denied):
    scores = finals(a=effect + NOISE)
    assert BETTER.verdict(scores) == plain
    assert replace(BETTER, denied=True).verdict(scores) == denied


@pytest.mark.parametrize("denied", [False, True])
def test_a_claim_is_undecided_where_its_premise_does_not_hold(denied):
    resting = replace(BETTER, denied=denied, given=Claim("c beats b", ("c", "b")))
    assert resting.verdict(finals(a=300 + NOISE, c=NOISE)) == "undecided"
    assert resting.verdict(finals(a=300 + NOISE, c=300 + NOISE)) != "undecided"


def test_two_clear_gains_need_not_differ():
    scores = finals(a=300 + NOISE, c=50, d=340)
    larger = Claim("a gains more than d", ("a", "b"), beyond=("d", "c"))
    assert mean_effect(larger.effects(scores)) == pytest.approx((10, -4.86, 24.86), abs=0.01)
    assert larger.verdict(scores) == "does not hold"


def test_the_interval_is_welchs_and_tasks_weigh_the_same():
    rng = np.random.default_rng(0)
    cart, walker = rng.normal(50, 10, 4), rng.normal(300, 200, 9)
    effects = pd.concat({"cart": pd.Series(cart), "walker": pd.Series(walker)})
    of_the_sum = stats.ttest_ind(cart, -walker, equal_var=False).confidence_interval()
    expected = np.array([cart.mean() + walker.mean(), *of_the_sum]) / 2
    assert mean_effect(effects.sample(frac=1, random_state=0)) == pytest.approx(expected)


def test_each_task_has_an_interval_and_only_their_mean_a_verdict():
    scores = finals(a=np.repeat([0, 400], 10) + NOISE)
    long = scores.rename_axis(columns="agent").stack().rename("return").reset_index()
    table = judge({"Topic": [BETTER]}, long.sample(frac=1, random_state=0)).set_index("task")
    assert table["estimate"].to_dict() == {POOLED: 200, "cart": 0, "walker": 400}
    assert table.loc["walker", "high"] == pytest.approx(422.62, abs=0.01)
    assert table["verdict"].tolist() == ["holds", "", ""]
    assert table["above_0"].tolist() == [15, 5, 10]


def test_small_runs_have_a_reset_every_80_000_updates_at_the_high_ratio():
    runs = plan_runs(reset_claims.design("small").sweep, Path("out"))
    high = [run.settings for run in runs if run.label == arms.HIGH_RESETS]
    assert len(high) == 20
    assert {s.reset_every / s.action_repeat * s.replay_ratio for s in high} == {80_000}


@pytest.mark.slow
def test_the_command_trains_judges_and_draws(primacy, tmp_path, monkeypatch):
    plan = Sweep(
        agents=["sac"],
        tasks=["gym:Pendulum-v1"],
        seeds=2,
        preset="small",
        settings=TINY,
        arms={"plain": {}, "reset": {"reset_at": 200}},
    )
    topics = {"One reset": [Claim("It <b>helps</b>", ("reset", "plain"), smallest=1e6)]}
    monkeypatch.setattr(reset_claims, "TOPICS", topics)
    monkeypatch.setattr(reset_claims, "design", lambda _: Design("", plan, contrasts_of(topics)))
    assert primacy("reproduce", "reset-claims", "--out", tmp_path).status == 0

    def mean(arm):
        files = tmp_path.glob(f"small/sac_{arm}/*/seed-*/evaluations.csv")
        return np.mean([pd.read_csv(file)["return"].iloc[-1] for file in files])

    (result,) = pd.read_csv(tmp_path / "results.csv").itertuples()
    assert result.measured == pytest.approx(mean("reset") - mean("plain"))
    assert pd.read_csv(tmp_path / "claims.csv")["verdict"][0] == "does not hold"
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 2
    assert "It &lt;b&gt;helps" in page


def test_challengers_and_handovers_are_counted_from_the_events(tmp_path):
    events = ["delay", "challenge", "dismissal", "challenge", "handover", "challenge"]
    pd.DataFrame({"env_step": range(6), "event": events}).to_csv(tmp_path / "events.csv")
    runs = pd.DataFrame({"task": "t", "seed": [0, 1], "folder": [tmp_path, tmp_path / "quiet"]})
    counted = normalized_agents.challengers(runs)
    assert counted[["challengers", "handovers"]].to_numpy().tolist() == [[3, 1], [0, 0]]
