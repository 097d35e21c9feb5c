"""Fixtures for the whole suite: the public data, and the command line."""

import os
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from primacy import InputError
from primacy.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Most of a test is compiling. So compile less hard, and share the code within this run."""
    os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")
    os.environ.setdefault("JAX_PLATFORMS", "cpu")  # Each worker would claim most of a GPU.
    # A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = tempfile.TemporaryDirectory(prefix="primacy-jax-", ignore_cleanup_errors=True)
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"


@pytest.fixture(scope="session")
def lacking():
    """`lacking(reason)` skips a test for want of data or a program. In CI it fails the test."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def data_folder(lacking):
    """The folder with the third-party data: `tournament/`, `labs/` and `scores/`."""
    folder = os.environ.get("PRIMACY_DATA")
    if not folder or not all((Path(folder) / n).is_dir() for n in ("tournament", "labs", "scores")):
        lacking("PRIMACY_DATA does not name a folder with tournament/, labs/ and scores/")
    return Path(folder)


@pytest.fixture(scope="session")
def drawing(lacking):
    """For tests in which MuJoCo draws."""
    from primacy.deep.environments.rendering import require_rendering

    try:
        require_rendering()
    except InputError as error:
        lacking(str(error))


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def primacy(capsys):
    """`primacy("fit", path, ...)` runs a command in this process."""

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        return Finished(status, *capsys.readouterr())

    return run
