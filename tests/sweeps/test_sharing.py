"""Runs that share their start end exactly as they would have alone."""

from dataclasses import replace

import pytest
from deep.tiny_runs import TINY, assert_same_run

from primacy.deep import train
from primacy.studies import Sweep, sweep_states
from primacy.sweeps.plan import plan_runs
from primacy.sweeps.sharing import share_starts

pytestmark = pytest.mark.slow


def test_branches_are_bit_identical_to_whole_runs(tmp_path):
    arms = {"plain": {}, "early": {"reset_every": 150}, "late": {"reset_at": 200}}
    arms |= {"auto": {"reset": "auto"}, "other": {"n_step": 1, "reset_at": 200}}
    settings = TINY | {"warmup_steps": 100}
    plan = Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=1, preset="small", arms=arms)
    plan = replace(plan, settings=settings)
    share_starts(plan, tmp_path / "shared")
    assert sweep_states(plan, tmp_path / "shared")["state"].tolist()[3:] == [
        "interrupted",
        "pending",
    ]
    shared, whole = (plan_runs(plan, tmp_path / name)[:4] for name in ("shared", "whole"))
    starts = [max(run.folder.glob("checkpoints/*.npz")).stem[-3:] for run in shared]
    assert starts == ["200", "100", "200", "100"]
    for branch, alone in zip(shared, whole, strict=True):
        for run in (branch, alone):
            train(run.settings, run.folder)
        assert_same_run(branch.folder, alone.folder)
