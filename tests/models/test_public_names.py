"""What `primacy.choice` exports has to keep working, so it is documented and can grow."""

import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path

import pytest

from primacy import choice

# What a call is about may be given by position, even where it has a default.
SUBJECTS = {"trials", "models", "parameters", "column", "count"}
MADE_BY_USERS = {"Trials", "Model", "Part", "Parameter", "Task"}
PAGES = [
    Path(__file__).parents[2] / f"docs/people/{n}.md"
    for n in ("reading-data", "groups", "measures", "models", "catalogue", "tasks")
]


@pytest.mark.parametrize("name", choice.__all__)
def test_an_export_has_a_docstring_and_a_place_in_the_manual(name):
    assert not getattr(choice, name).__doc__.startswith(f"{name}(")
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert re.search(rf"(`|choice\.){name}\b", manual)


@pytest.mark.parametrize("name", choice.__all__)
def test_options_and_the_fields_of_results_go_by_keyword(name):
    export = getattr(choice, name)
    if inspect.isfunction(export) or is_dataclass(export):
        arguments = inspect.signature(export).parameters.values()
        positional = [each for each in arguments if each.kind is each.POSITIONAL_OR_KEYWORD]
        assert {each.name for each in positional if each.default is not each.empty} <= SUBJECTS
        assert not (positional and is_dataclass(export) and name not in MADE_BY_USERS)
