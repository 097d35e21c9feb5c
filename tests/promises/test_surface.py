"""A program written against a release keeps working."""

import importlib
from pathlib import Path

import api
import pytest
from promises.surface import promised, surface


def test_nothing_promised_has_gone():
    assert not promised() - surface().keys(), "These were promised. Restore them."


def test_all_that_the_docs_newly_show_is_promised():
    shown = {fact for fact, shown in surface().items() if shown}
    assert not shown - promised(), "If these are meant to be public for good, see surface.py."


@pytest.mark.parametrize("suffix", [s for s in api.PACKAGES if not s.endswith(("torch", "sb3"))])
def test_the_parsed_names_are_those_that_import(suffix):
    package = importlib.import_module(f"primacy{suffix}")
    found = {getattr(package, name).__name__ for name in package.__all__}
    assert found == {node.name for node in api.exports(package.__name__)}


def test_the_reference_is_up_to_date():
    assert (Path(api.__file__).parent / "reference/api.md").read_text("utf-8") == api.page()
