import re
import runpy
from pathlib import Path


def test_the_jax_example_resets_its_last_layer_twice(capsys):
    done = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "reset_jax.py"))
    layers = done["state"][1]["params"]
    assert [layers[name]["kernel"][0].count for name in layers] == [250, 50]
    assert "params.layers_2.kernel" in capsys.readouterr().out


def test_the_manuals_jax_example_redraws_only_its_last_layer():
    page = (Path(__file__).parents[2] / "docs/agents/resets.md").read_text("utf-8")
    first, *_, last = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(first + last, names := {})
    pairs = zip(names["params"].layers, names["init"](names["key"]).layers, strict=True)
    assert [(now.weight == then.weight).all() for now, then in pairs] == [True, False]
