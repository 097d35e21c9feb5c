from dataclasses import replace

import pytest
from deep.tiny_runs import TINY

from primacy.demo import run as demo
from primacy.studies import heavy_priming

pytestmark = pytest.mark.slow


def test_without_data_the_demo_runs_on_a_cohort_that_it_calls_simulated(
    primacy, tmp_path, monkeypatch
):
    plan = heavy_priming.small_sweep({"gym:Pendulum-v1": 300}, seeds=1)
    arms = {name: {**arm, "prime_updates": 10 * bool(arm)} for name, arm in plan.arms.items()}
    tiny = replace(demo._priming(), sweep=replace(plan, settings=TINY, arms=arms))
    monkeypatch.setattr(demo, "_priming", lambda: tiny)
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path / "empty"))

    result = primacy("demo", "--out", tmp_path)
    assert result.status == 0, result.err
    assert result.out.startswith("SIMULATED people")
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert all("primed agents recover by themselves" in text for text in (page, result.out))
    assert "participants are SIMULATED" in page
    assert page.count('src="data:image/png') == 2
    assert "already exists" in primacy("demo", "--out", tmp_path).err
