"""The reset studies' designs, and the machinery that they share."""

import importlib
from dataclasses import replace

import pandas as pd
import pytest
from deep.tiny_runs import TINY

from primacy import InputError, reports
from primacy.deep import train
from primacy.studies import StudyResult, Sweep, sweep, sweep_states
from primacy.studies.arms import Design, compare_arms
from primacy.sweeps.plan import plan_runs

RUNS = {
    "heavy_priming": (30, 30),
    "buffer_transfer": (25, 50),
    "replay_ratio": (18, 2 * 10 * (4 * 10 + 3 * 26)),
    "n_step": (18, 2 * 10 * (3 * 10 + 4 * 26)),
    "auto_reset": (3 * 6 * 2 * 5, 3 * 6 * 10 * 10),
    "what_to_reset": (33, 10 * (9 * 19 + 8 * 3 * 10)),
}


@pytest.mark.parametrize("study", RUNS)
def test_both_scales_are_valid_sweeps_whose_contrasts_name_their_arms(study, tmp_path):
    for scale, count in zip(("small", "paper"), RUNS[study], strict=True):
        design = importlib.import_module(f"primacy.studies.{study}").design(scale)
        design.sweep.write(tmp_path / f"{scale}.toml")
        runs = sweep_states(tmp_path / f"{scale}.toml", tmp_path)
        assert len(runs) == count
        assert {arm for pair in design.contrasts for arm in pair} == set(runs["label"])
        assert set(design.published) <= {f"IQM of {label}" for label in runs["label"]}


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
