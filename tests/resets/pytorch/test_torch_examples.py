import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def counts(optimizer):
    return {int(state["step"]) for state in optimizer.state.values()}


def test_the_pytorch_example_resets_its_last_layers_twice(capsys):
    assert counts(runpy.run_path(str(EXAMPLES / "reset_torch.py"))["optimizer"]) == {250, 50}
    assert "Reset at step 200" in capsys.readouterr().out


def test_the_stable_baselines_example_resets_its_last_layers_once(capsys):
    model = runpy.run_path(str(EXAMPLES / "reset_sb3.py"))["model"]
    assert counts(model.critic.optimizer) == {100, 50}
    assert "log_ent_coef" in capsys.readouterr().out


def test_the_manuals_examples_run():
    page = (EXAMPLES.parent / "docs/agents/resets.md").read_text("utf-8")
    *blocks, _jax = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec("\n".join(blocks), names := {})
    assert counts(names["model"].critic.optimizer) == {50, 30}
    assert len(names["resetter"].preview()) == 4


def test_the_sac_demonstration_runs_and_resumes(tmp_path, capsys):
    script = runpy.run_path(str(EXAMPLES.parent / "benchmarks" / "torch_sac.py"))
    sizes = {"steps": 105, "reset_at": 102, "random_steps": 100, "priming": 5, "episodes": 1}
    design = script["Design"](action_repeat=50, replay_ratio=1, **sizes)
    script["main"](design, 2, tmp_path)
    first = capsys.readouterr()
    assert len({path.read_text() for path in tmp_path.iterdir()}) == 4
    (tmp_path / "primed-1.json").unlink()
    script["main"](design, 2, tmp_path)
    second = capsys.readouterr()
    assert second.out == first.out and second.err.count("Seed") == 1
