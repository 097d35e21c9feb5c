"""A program written against a release keeps working."""

import importlib
from pathlib import Path

import api
import pytest
from promises.surface import SNAPSHOT, surface


def test_nothing_public_has_gone_and_all_that_is_new_is_in_the_snapshot():
    now, promised = set(surface()), set(SNAPSHOT.read_text("utf-8").splitlines())
    assert not promised - now, "These were promised. Restore them."
    assert not now - promised, "If these are meant to be public for good, see surface.py."


@pytest.mark.parametrize("suffix", [s for s in api.PACKAGES if not s.endswith(("torch", "sb3"))])
def test_the_parsed_names_are_those_that_import(suffix):
    package = importlib.import_module(f"primacy{suffix}")
    found = {getattr(package, name).__name__ for name in package.__all__}
    assert found == {node.name for node in api.exports(package.__name__)}


def test_the_reference_is_up_to_date():
    assert Path(api.__file__).with_suffix(".md").read_text("utf-8") == api.page()
