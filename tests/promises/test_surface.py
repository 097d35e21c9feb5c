"""A program written against a release keeps working."""

import importlib

import pytest
from generators import source
from promises.surface import promised, surface


def test_nothing_promised_has_gone():
    assert not promised() - surface(), "These were promised. Restore them."


def test_all_that_the_reference_newly_shows_is_promised():
    assert not surface() - promised(), "If these are meant to be public for good, see surface.py."


@pytest.mark.parametrize("name", [p for p in source.PACKAGES if not p.endswith(("torch", "sb3"))])
def test_the_parsed_names_are_those_that_import(name):
    package = importlib.import_module(name)
    found = {getattr(package, each).__name__ for each in package.__all__}
    assert found == {node.name for node in source.exports(name)}
