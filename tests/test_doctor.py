"""`primacy doctor`."""

import sys

import pytest

from primacy.deep.environments.tasks import check_task


def line_of(result, check):
    (line,) = (line for line in result.out.splitlines() if line[9:].startswith(f"{check} "))
    return line


@pytest.mark.usefixtures("drawing")
def test_a_sound_machine(primacy, data_folder):
    result = primacy("doctor")
    assert result.status == 0
    for check in ("Control suite", "Atari", "Rendering", "Tournament data", "Published scores"):
        assert line_of(result, check).startswith("ok")


def test_each_lack_has_its_remedy_and_only_damage_fails(primacy, monkeypatch, tmp_path):
    check_task("dmc:cartpole-swingup")  # MuJoCo is loaded as usual.
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path))
    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "ale_py", None)
    result = primacy("doctor")
    assert result.status == 0
    remedies = {
        "Rendering": "apt-get install libegl1",
        "Atari": 'pip install ".[atari]"',
        "Tournament data": "primacy fetch tournament",
        "Published scores": "primacy fetch scores",
        "ffmpeg": "Install it",
    }
    for check, remedy in remedies.items():
        assert line_of(result, check).startswith("missing") and remedy in line_of(result, check)

    (tmp_path / "tournament").mkdir()
    (tmp_path / "tournament" / "estimation_data.mat").write_text("half a download")
    result = primacy("doctor")
    assert result.status == 1 and "Broken: Tournament data" in result.err
