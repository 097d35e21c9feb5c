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
