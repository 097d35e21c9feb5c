"""The reset studies' designs, and the machinery that they share."""

import importlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from deep.tiny_runs import TINY

from primacy import InputError, reports
from primacy.deep import train
from primacy.studies import StudyResult, Sweep, sweep
from primacy.studies.arms import Design, compare_arms
from primacy.studies.study import STUDIES
from primacy.sweeps.plan import plan_runs

MODULES = {name: importlib.import_module(module) for name, module in STUDIES.items()}
OF_ARMS = [name for name, module in MODULES.items() if callable(vars(module).get("design"))]


def design_of(study, scale):
    return MODULES[study].design(scale)


def first_seeds(design):
    """The settings of each arm by task. Other seeds only repeat them."""
    arms = defaultdict(dict)
    for run in plan_runs(replace(design.sweep, seeds=1), Path("out")):
        arms[run.label][run.settings.task] = run.settings
    return arms


@pytest.mark.parametrize("scale", ["small", "paper"])
@pytest.mark.parametrize("study", OF_ARMS)
def test_each_contrast_is_of_two_different_arms_on_the_same_tasks(study, scale, tmp_path):
    design = design_of(study, scale)
    design.sweep.write(tmp_path / "sweep.toml")
    arms = first_seeds(replace(design, sweep=Sweep.read(tmp_path / "sweep.toml")))
    assert {arm for pair in design.contrasts for arm in pair} == set(arms)
    assert set(design.published) <= {f"IQM of {label}" for label in arms}
    for arm, baseline in design.contrasts:
        assert arms[arm].keys() == arms[baseline].keys()
        assert all(arms[arm][task] != arms[baseline][task] for task in arms[arm])


def test_priming_at_the_papers_scale_is_that_of_its_section_3_1():
    arms = first_seeds(design_of("heavy-priming", "paper"))
    plain, primed = (arms[arm]["dmc:quadruped-run"].flat() for arm in ("plain", "primed"))
    assert {name: x for name, x in primed.items() if x != plain[name]} == {"prime_updates": 100_000}
    assert (primed["prime_transitions"], primed["replay_ratio"], primed["steps"]) == (100, 1, 10**6)


@pytest.mark.parametrize(
    ("study", "agent", "named"),
    [("replay_ratio", "sac", {1, 9, 32}), ("replay_ratio", "spr", {4}), ("n_step", "spr", {3, 20})],
)
def test_the_papers_scale_has_the_values_that_it_reports_with_and_without_resets(
    study, agent, named
):
    arms = first_seeds(design_of(study.replace("_", "-"), "paper")).values()
    found = {(getattr(s, study), s.reset) for arm in arms for s in arm.values() if s.agent == agent}
    assert found >= {(value, reset) for value in named for reset in ("off", "periodic")}


@pytest.mark.slow
def test_arms_are_trained_compared_by_seed_and_drawn(tmp_path):
    arms = {"plain": {}, "reset": {"reset_at": 200}}
    plan = Sweep(
        agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=2, preset="small", settings=TINY, arms=arms
    )
    replace(plan, slurm={"partition": "mine"}).write(tmp_path / "small.toml")
    design = Design("Tiny.", plan, [("reset", "plain")], published={"IQM of plain": -150})
    tables = compare_arms(design, tmp_path, "small")

    def final(arm, seed):
        (file,) = tmp_path.glob(f"small/sac_{arm}/*/seed-{seed}/evaluations.csv")
        return pd.read_csv(file)["return"].iloc[-1]

    first, second = (final("reset", seed) - final("plain", seed) for seed in (0, 1))
    results = tables["results"].set_index("quantity")
    gain = results.loc["reset minus plain"]
    assert gain["measured"] == pytest.approx((first + second) / 2)
    assert gain["high"] - gain["measured"] >= 12.706 * abs(first - second) / 2
    assert results.loc["IQM of plain", "published"] == -150
    assert Sweep.read(tmp_path / "small.toml").slurm == {"partition": "mine"}
    page = reports.report(StudyResult("heavy-priming", "small", tables), tmp_path).read_text()
    assert page.count("<img") == 2
    assert "small agents" in page


def test_heirs_go_stale_when_their_donor_is_extended(tmp_path):
    def plan(donor_steps):
        arms = {"donor": {"steps": donor_steps}, "heir": {"buffer_from_arm": "donor"}}
        tasks = ["gym:Pendulum-v1"]
        return Sweep(agents=["sac"], tasks=tasks, seeds=1, preset="small", settings=TINY, arms=arms)

    for run in plan_runs(plan(300), tmp_path):
        train(run.settings, run.folder)
    with pytest.raises(InputError, match="now longer"):
        sweep(plan(400), tmp_path)
