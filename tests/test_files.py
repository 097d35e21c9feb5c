import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.files import as_typed, atomic_write, write_csv


def test_formulas_become_text_and_numbers_stay(tmp_path):
    labels = ["=1+1", "@SUM(A1)", "-2", "-2+3", "007", None]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"label": labels, "=x": -1.5}))
    lines = (tmp_path / "t.csv").read_text().splitlines()
    cells = ["'=1+1", "'@SUM(A1)", "-2", "'-2+3", "007", ""]
    assert lines == ["label,'=x", *(f"{cell},-1.5" for cell in cells)]


@given(st.lists(st.text("'=+-@1.a ,", min_size=1), min_size=1))
def test_the_formula_guard_is_undone_exactly(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    write_csv(path, pd.DataFrame({"label": labels}))
    assert [as_typed(cell) for (cell,) in csv.reader(path.read_text().splitlines()[1:])] == labels


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_both_kinds_of_missing_value_are_written_as_empty(tmp_path):
    labels = pd.Series([None, float("nan"), "=a"], dtype=object)
    write_csv(tmp_path / "table.csv", pd.DataFrame({"label": labels, "n": [1, 2, 3]}))
    assert (tmp_path / "table.csv").read_text() == "label,n\n,1\n,2\n'=a,3\n"
