import errno
import importlib
import re
import subprocess
import sys
from unittest.mock import Mock

import pyarrow
import pytest

from primacy.cli.main import COMMANDS
from primacy.cli.repeats import merged
from primacy.deep.settings.components import AGENTS
from primacy.studies.study import STUDIES


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(primacy, command):
    result = primacy(command, "--help")
    assert result.status == 0
    assert f"Example: primacy {command}" in result.out


@pytest.mark.parametrize(("command", "names"), [("train", AGENTS), ("reproduce", STUDIES)])
def test_the_help_names_every_agent_and_study(primacy, monkeypatch, command, names):
    monkeypatch.setenv("COLUMNS", "1000")
    words = re.findall(r"[\w-]+", primacy(command, "--help").out)
    assert not names.keys() - words, f"Add them to the docstring in cli/{command}.py."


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


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (MemoryError(), 2, "not enough memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), 2, "not enough memory"),
        (RuntimeError("RESOURCE_EXHAUSTED: Out of memory"), 2, "not enough memory"),
        (OSError(errno.EACCES, "Permission denied", "études"), 2, "études: Permission denied."),
        (OSError(errno.EROFS, "Read-only file system", "out"), 2, "out: Read-only file system."),
        (OSError(errno.ENOSPC, "No space left on device", "out"), 1, "No space left"),
    ],
)
def test_the_systems_refusals_become_one_line(primacy, monkeypatch, error, status, words):
    monkeypatch.setattr("primacy.cli.main._dispatch", Mock(side_effect=error))
    result = primacy("analyze")
    assert (result.status, result.err.count("\n")) == (status, 1)
    assert words in result.err


def test_a_bug_keeps_its_traceback(primacy, monkeypatch):
    monkeypatch.setattr("primacy.cli.main._dispatch", Mock(side_effect=RuntimeError("a bug")))
    with pytest.raises(RuntimeError, match="a bug"):
        primacy("analyze")


def test_lack_of_memory_is_not_taken_for_a_damaged_file(primacy, monkeypatch, tmp_path):
    (tmp_path / "scores.parquet").write_bytes(b"PAR1\0")
    failing = Mock(side_effect=pyarrow.ArrowMemoryError("malloc failed"))
    monkeypatch.setattr("primacy.tables.reading.read_parquet", failing)
    result = primacy("report", tmp_path / "scores.parquet", "--out", tmp_path / "out")
    assert "not enough memory" in result.err


@pytest.mark.parametrize("command", ["report", "reproduce"])
def test_a_folder_that_cannot_be_made_is_refused_before_the_work(primacy, tmp_path, command):
    (tmp_path / "file").touch()
    result = primacy(command, "absent", "--out", tmp_path / "file" / "new")
    assert result.status == 2
    assert "Cannot write to" in result.err


@pytest.mark.parametrize(
    ("command", "typed", "meant"),
    [
        ("report", "runs --agents a --at 5 --agents b c", "runs --at 5 --agents a b c"),
        ("report", "--tasks=a runs --tasks=b", "runs --tasks a b"),
        ("recover", "--sample-sizes 5 --sample_sizes 9", "--sample-sizes 5 9"),
        ("report", "runs --column seed=a --column task=b", None),
        ("fit", "x --model ric --where a=1 --model chance --where b=2", None),
        ("fit", "x --block a --seed 1 --block a --seed 2", None),
    ],
)
def test_a_list_that_is_given_twice_keeps_all_its_values(command, typed, meant):
    function = importlib.import_module(f"primacy.cli.{command}").main
    assert merged(function, typed.split()) == (meant or typed).split()


def test_two_texts_for_one_flag_are_refused(primacy):
    result = primacy("analyze", "x.csv", "--context", "cue", "--context", "side")
    assert result.status == 2
    assert "--context is given twice" in result.err
