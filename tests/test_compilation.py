"""The cache of compiled code. JAX opens its cache once, so real launches get a process each."""

import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

from primacy import keep_compiled_code

LAUNCH = """
import jax, primacy
primacy.keep_compiled_code()
jax.monitoring.register_event_listener(lambda event, **_: print(event))
print("result", jax.jit(lambda x: 3 * x + 1)(2.0))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith("JAX_") and "CACHE" in name]:
        monkeypatch.delenv(name)
    return tmp_path / "primacy" / "compiled"


@pytest.fixture
def config(folder, monkeypatch):
    config = Mock(jax_compilation_cache_dir=None, jax_enable_compilation_cache=True)
    monkeypatch.setattr("jax.config", config)
    return config


def launch():
    done = subprocess.run([sys.executable, "-c", LAUNCH], capture_output=True, text=True)
    assert "result 7.0" in done.stdout and not done.stderr
    return "cache_hits" in done.stdout


def test_a_second_launch_compiles_nothing_and_an_entry_cut_short_is_written_again(folder):
    assert [launch(), launch()] == [False, True]
    assert folder.stat().st_mode & 0o777 == 0o700
    (entry,), (time,) = folder.glob("*-cache"), folder.glob("*-atime")
    entry.write_bytes(entry.read_bytes()[:100])
    time.unlink()
    assert [launch(), launch()] == [False, True]


def test_its_size_is_bounded_unless_the_user_says_otherwise(config, monkeypatch):
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "5")
    keep_compiled_code()
    updated = dict(call.args for call in config.update.call_args_list)
    assert updated.keys() == {"jax_compilation_cache_dir", "jax_compilation_cache_max_size"}
    assert 0 < updated["jax_compilation_cache_max_size"] < 1e9


@pytest.mark.parametrize(
    "own", [{"jax_compilation_cache_dir": "mine"}, {"jax_enable_compilation_cache": False}]
)
def test_a_users_own_choice_stands(config, folder, own):
    config.configure_mock(**own)
    keep_compiled_code()
    assert not config.update.called and not folder.parent.exists()


def test_a_folder_that_others_can_write_to_or_that_cannot_be_made_is_not_used(config, folder):
    folder.parent.touch()
    keep_compiled_code()
    folder.parent.unlink()
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    keep_compiled_code()
    assert not config.update.called


def test_commands_that_compile_turn_it_on(primacy, config, folder):
    assert primacy("fit", "--help").status == 0
    config.update.assert_any_call("jax_compilation_cache_dir", str(folder))
