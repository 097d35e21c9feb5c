import subprocess
import sys

import pytest

from primacy.cli.main import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(primacy, command):
    result = primacy(command, "--help")
    assert result.status == 0
    assert f"Example: primacy {command}" in result.out


def test_an_unknown_command_or_study_gets_the_nearest_name(primacy, tmp_path):
    assert "Did you mean analyze?" in primacy("analyse").err
    result = primacy("reproduce", "heavy-primer", "--out", tmp_path / "new")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert "Did you mean heavy-priming" in result.err


def test_the_overview_loads_no_heavy_library():
    code = "import sys; from primacy.cli.main import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "reproduce" in loaded
    assert not {"jax", "numpy", "pandas", "matplotlib"} & set(loaded.split())
