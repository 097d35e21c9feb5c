"""The files of MATLAB, R and SPSS, and files without a header."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
import scipy.io

from primacy import InputError
from primacy.choice.reading.reader import read_trials
from primacy.tables import limits

FRAME = pd.DataFrame(
    {
        "subject": np.repeat([1.0, 2], 5),
        "choice": [1, 2, np.nan, 2, 1, 2, 2, 1, 1, 2],
        "reward": [0.5, 0, np.nan, 1, 1, -3, 0, 1, 0, 2],
    }
)
VECTORS = {name: cells.to_numpy() for name, cells in FRAME.items()}
PEOPLE = [
    {"choice": p["choice"].values, "reward": p["reward"].values}
    for _, p in FRAME.groupby("subject")
]
GRIDS = {name: VECTORS[name].reshape(2, 5) for name in ("choice", "reward")}
NAMED = {"columns": "subject,choice,reward"}


def structs(records):
    """MATLAB's array of structs."""
    array = np.empty(len(records), dtype=[(name, object) for name in records[0]])
    for position, record in enumerate(records):
        array[position] = tuple(record.values())
    return array


def cells(values):
    array = np.empty(len(values), dtype=object)
    array[:] = values
    return array


BY_TRIAL = [
    {k: [] if np.isnan(v) else v for k, v in row.items()} for row in FRAME.to_dict("records")
]
MATLAB = {
    "a matrix": ({"data": FRAME.to_numpy()}, NAMED),
    "the matrix of that width": ({"data": FRAME.to_numpy(), "walk": np.ones((9, 4))}, NAMED),
    "loose vectors, and a loop's counter": (VECTORS | {"trial": 5, "note": "pilot"}, {}),
    "a struct of vectors": ({"d": VECTORS | {"version": "b"}, "screen": np.eye(3)}, {}),
    "a struct for each trial": ({"d": structs(BY_TRIAL)}, {}),
    "a struct for each person": ({"data": structs([p | {"N": 5} for p in PEOPLE])}, {}),
    "cells of structs": ({"data": cells(PEOPLE)}, {}),
    "structs within structs": (
        {"s": structs([{"id": n, "log": structs(BY_TRIAL[n * 5 - 5 : n * 5])} for n in (1, 2)])},
        {"participant": "id"},
    ),
    "cells of matrices": (
        {"data": cells([np.column_stack(list(p.values())) for p in PEOPLE])},
        {"columns": "choice,reward"},
    ),
    "people by trials": ({"d": GRIDS}, {"participant": "array_row"}),
    "trials by people": ({name: grid.T for name, grid in GRIDS.items()} | {"subject": [1, 2]}, {}),
}


def assert_same_trials(trials):
    wanted = read_trials(FRAME).frame.reset_index(drop=True)
    pd.testing.assert_frame_equal(trials.frame[list(wanted)].reset_index(drop=True), wanted)


@pytest.fixture
def matlab(tmp_path):
    def write(variables, name="data.mat"):
        scipy.io.savemat(tmp_path / name, variables, do_compression=True)
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", MATLAB)
def test_matlab(matlab, form):
    variables, settings = MATLAB[form]
    assert_same_trials(read_trials(matlab(variables), **settings))


def test_matlab_7_3(tmp_path):
    """HDF5 behind a header of 512 bytes, with axes reversed and fields by reference."""

    def store(group, name, values):
        stored = group.create_dataset(name, data=np.atleast_2d(values).T)
        stored.attrs["MATLAB_class"] = np.bytes_("double")
        return stored.ref

    path = tmp_path / "new.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        store(file, "matrix", FRAME.to_numpy())
        hidden, people = file.create_group("#refs#"), file.create_group("people")
        people.attrs["MATLAB_class"] = np.bytes_("struct")
        for name in PEOPLE[0]:
            links = [[store(hidden, f"{name}{i}", each[name])] for i, each in enumerate(PEOPLE)]
            people.create_dataset(name, data=links, dtype=h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_same_trials(read_trials(path))
    assert_same_trials(read_trials(path, **NAMED))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"data": FRAME.to_numpy()}, "has no header: it starts 1, 1, 0.5.*--columns"),
        ({"main": VECTORS, "pilot": VECTORS}, r"main \(10 × 3\), pilot \(10 × 3\).*data.mat#main"),
        ({"d": GRIDS}, r"array_row \(1 to 2\), array_column \(1 to 5\)"),
        ({"d": structs([p | {"subject": 7} for p in PEOPLE])}, "array_element.*--block none"),
        ({"note": "hello"}, "holds no data frame, matrix or struct"),
    ],
    ids=range(5),
)
def test_what_a_matlab_file_leaves_open_is_asked(matlab, variables, message):
    with pytest.raises(InputError, match=message):
        read_trials(matlab(variables))


def test_a_matlab_string_in_a_file_is_not_taken_for_damage():
    path = Path(scipy.io.__file__).parent / "matlab/tests/data/testmatlabstring_7_WIN64.mat"
    with pytest.raises(InputError, match="strings cannot be read"):
        read_trials(path)


def test_a_variable_can_be_named(matlab):
    path = matlab({"main": VECTORS, "pilot": PEOPLE[0]})
    assert_same_trials(read_trials(f"{path}#main"))
    with pytest.raises(InputError, match="Did you mean main"):
        read_trials(f"{path}#mian")


def test_a_folder_of_matlab_files(matlab, save, tmp_path):
    for number, person in enumerate(PEOPLE, start=1):
        matlab(person, f"{number}.mat")
    matlab({"walks": np.eye(4)}, "schedule.mat")
    save("subject,age\n1,20\n2,30", "ages.csv")
    assert_same_trials(read_trials(tmp_path))


def test_a_workspace_beside_the_raw_files_is_left_out(matlab, save, tmp_path):
    save(FRAME.to_csv(index=False), "raw/all.csv")
    matlab(VECTORS, "analysis.mat")
    assert_same_trials(read_trials(tmp_path))


WRITERS = {
    "data.rds": lambda path: rdata.write_rds(path, FRAME),
    "ascii.rds": lambda path: rdata.write_rds(path, FRAME, file_format="ascii", compression=None),
    "data.RData": lambda path: rdata.write_rda(
        path, {"d": FRAME, "ages": FRAME[["subject", "reward"]]}
    ),
    "split.rds": lambda path: rdata.write_rds(
        path, {str(n): pd.DataFrame(each) for n, each in enumerate(PEOPLE, start=1)}
    ),
    "data.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "data.zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "data.mat": lambda path: scipy.io.savemat(path, VECTORS),
}


@pytest.mark.parametrize("name", WRITERS)
def test_r_and_spss_and_their_damage(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert_same_trials(read_trials(path))
    content = path.read_bytes()
    content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    path.write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        read_trials(path)


@pytest.mark.parametrize("name", ["data.rds", "data.sav", "data.mat"])
def test_too_many_cells_are_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="over 8 cells"):
        read_trials(tmp_path / name)


def test_spss_labels_and_missing_codes(tmp_path):
    pyreadstat.write_sav(
        FRAME.fillna(9).assign(arm=FRAME["subject"]).rename(columns={"arm": "group"}),
        tmp_path / "d.sav",
        variable_value_labels={"group": {1: "control", 2: "patient"}},
        missing_ranges={"choice": [9]},
    )
    trials = read_trials(tmp_path / "d.sav")
    assert_same_trials(trials)
    assert trials.covariates["group_label"].tolist() == ["control", "patient"]


BARE = FRAME.to_csv(index=False, header=False)


@pytest.mark.parametrize(
    "text",
    [BARE, BARE.replace(",", "\t"), "\ufeff" + BARE, f"# Study 1\n{BARE}", f"a,b,c\n{BARE}"],
    ids=range(5),
)
@pytest.mark.parametrize(
    "columns", [["subject", "choice", "reward"], {3: "reward", 1: "id", 2: "key"}]
)
def test_a_file_without_a_header(save, text, columns):
    assert_same_trials(read_trials(save(text), columns=columns))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("7,1,5,10\n7,2,6,0", {"choice": 5, "reward": 10}, "has no header"),
        ("s1,1,left,1\ns1,2,left,0", {"choice": "left", "reward": 1}, "has no header"),
        (BARE, {"columns": "choice,reward"}, "has 3 columns, and --columns names 2"),
        (BARE, {"columns": "4=choice"}, "from 1 to 3"),
        (BARE, {"columns": "a,a,b"}, "one name"),
    ],
    ids=range(5),
)
def test_no_row_is_lost_to_a_header(save, text, settings, message):
    with pytest.raises(InputError, match=message):
        read_trials(save(text), **settings)
