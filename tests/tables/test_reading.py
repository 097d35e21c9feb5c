"""A table gives the same cells however it was saved, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.errors import InputError
from primacy.files import write_csv
from primacy.tables import limits
from primacy.tables.reading import read_table, read_tables, table_files
from primacy.tables.table import concatenate

CLEAN = "id,choice,reward\n007,café,0.5\n007,thé,-1250.25\n010,café,3\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


TYPED = [ROWS[0], *([*row[:2], float(row[2])] for row in ROWS[1:])]
FRAME = pd.DataFrame(TYPED[1:], columns=ROWS[0])
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "french": CLEAN.replace(",", ";").replace(".", ",").replace("-1250", "\u22121\u202f250"),
    "thousands": CLEAN.replace("-1250.25", '"-1,250.25"'),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Study 1,,\nExported:,today,\n\n" + CLEAN,
    "comments": "# one, two, three, four\n# more\n" + CLEAN,
    "numpy header": "# " + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the body": CLEAN.replace("\n", ",\n").replace("reward,", "reward"),
    "joined files": CLEAN.replace("010", "id,choice,reward\n010"),
    "footer": CLEAN + "\nExported by the lab\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "units": CLEAN.replace("reward\n", "reward\n,,(points)\n"),
    "descriptions and types": CLEAN.replace("reward\n", "reward\nWho,What,Won\nint,str,float\n"),
    "joined files with units": CLEAN.replace("010", "id,choice,reward\n010").replace(
        "reward\n", "reward\n-,key,USD\n"
    ),
    "accounting": CLEAN.replace("-1250.25", '"($1,250.25)"').replace("0.5", "$0.50 "),
    "dos": CLEAN + "\x1a",
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2, fastest": bz2.compress(CLEAN.encode(), 1),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"a.csv": CLEAN, "__MACOSX/._a.csv": "\0", "README.txt": "Hello"}),
    "excel": workbook(Notes=[["About"]], Data=[["Study 1"], [], *TYPED]),
    "parquet": FRAME.to_parquet(),
    "json": FRAME.to_json(orient="records", indent=2),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "json with a comment": "// Exported\r\n" + FRAME.to_json(orient="records", indent=2),
    "json lines with comments": f"# Pilot\n{FRAME.to_json(orient='records', lines=True)}# End",
}


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, sheet=""):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(f"{path}{sheet}")

    return save_and_read


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(read, form):
    table = read(SAVED[form])
    assert table.columns == ROWS[0]
    assert table.cells[["id", "choice"]].to_numpy().tolist() == [row[:2] for row in ROWS[1:]]
    assert table.numbers("reward").tolist() == [0.5, -1250.25, 3]


def test_a_frame_keeps_its_named_index_and_its_gaps():
    frame = FRAME.assign(reward=[0.1, np.nan, 1e-7], tag=["a", None, "b"]).set_index("id")
    table = read_table(frame)
    assert table.cells["id"].tolist() == ["007", "007", "010"]
    assert table.cells["tag"].tolist() == ["a", "", "b"]
    np.testing.assert_array_equal(table.numbers("reward"), [0.1, np.nan, 1e-7])


def test_lines_count_titles_blanks_and_multi_line_cells(read):
    table = read('Title\n\na,b,c\n1,"two\r\nlines",3\n\n4,x,oops\n')
    assert table.lines.tolist() == [4, 7]
    assert table.cells["b"][0] == "two\nlines"
    assert "1 title row" in table.notes[0]
    with pytest.raises(InputError, match=r"data.csv, line 7: 'oops' in column 'c' is not a number"):
        table.take([1]).numbers("c")
    np.testing.assert_array_equal(table.numbers("c", strict=False), [3, np.nan])


def test_a_row_that_ends_early_is_noted(read):
    assert read("a,b,c\n1,2,3\n4,5").notes[0].endswith("1 row(s) end early, the first on line 3.")


def test_row_names_from_r_do_not_shift_the_columns(read):
    table = read('"a","b"\n"s1",1,2\n"s2",3,4\n')
    assert table.cells.iloc[1].to_dict() == {"row name": "s2", "a": "3", "b": "4"}


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a,b\n1.234,1\n", [1.234]),
        ("a;b\n1.234;0,5\n", [1234]),
        ("a;b\n1,234;0,5\n", [1.234]),
        ('a,b\n"1,234",0.5\n', [1234]),
        ("a;b\n1,234;1\n0,5;1\n", [1.234, 0.5]),
        ("a,b\nNA,1\n,1\n1e3,1\n", [np.nan, np.nan, 1000]),
    ],
)
def test_the_column_or_else_the_file_settles_the_decimal_mark(read, content, values):
    np.testing.assert_array_equal(read(content).numbers("a"), values)


@pytest.mark.parametrize(
    "cell",
    [
        *("($250.00)", "(250)", "$(250.00)", "$  (250.00)", "(250,00 €)", "(250,00) €", "250.00-"),
        *("-₹250", "₩-250", "-$ 250", "－２５０", "(¥250)"),
    ],
)
def test_ways_to_write_a_loss(read, cell):
    assert read(f"a\tb\n{cell}\t1\n$ -\t1\n").numbers("a").tolist() == [-250, 0]


@pytest.mark.parametrize("first", ["s1,left,timeout", "s9,up,", "s9,up,$5"])
def test_a_first_trial_is_not_taken_for_units(read, first):
    assert len(read(f"id,key,pay\n{first}\ns1,left,1\ns1,right,0\n")) == 3


@pytest.mark.parametrize("copies", [1, 3000])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[("Zoë", each) for each in ("cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be")],
        *[("Мария", "cp1251"), ("Dvořák", "cp1250"), ("田中", "utf-8")],
    ],
)
def test_short_and_long_files_in_the_usual_encodings(read, name, encoding, copies):
    rows = f"{name};1;1;1,5\r\n{name};2;2;2\r\nTom;1;1;0,5\r\n" * copies
    table = read(f"participant;trial;choice;reward\r\n{rows}".encode(encoding))
    assert table.cells["participant"].tolist() == [name, name, "Tom"] * copies
    assert table.numbers("reward").tolist() == [1.5, 2, 0.5] * copies
    assert bool(table.notes) != encoding.startswith("utf")


@pytest.mark.parametrize("encoding", ["cp932", "gbk", "big5", "cp949"])
def test_a_code_page_that_may_be_mistaken_costs_no_row_or_number(read, encoding):
    table = read("id;reward\r\n田中;1,5\r\n田中;2\r\n山本;0,5\r\n".encode(encoding))
    assert pd.factorize(table.cells["id"])[0].tolist() == [0, 0, 1]
    assert table.numbers("reward").tolist() == [1.5, 2, 0.5]
    assert "if names look wrong" in table.notes[0]


def test_a_lone_accent_late_in_a_file_is_seen(read):
    assert read("a,b\n" + "x,1\n" * 100_000 + "é,1\n").cells["a"].iloc[-1] == "é"


def test_each_file_has_its_own_decimal_mark(read):
    table = concatenate([read("a;b\n1,234;0,5\n"), read('a,c\n"1,234",0.5\n')])
    assert table.numbers("a").tolist() == [1.234, 1234]
    assert table.cells["c"].tolist() == ["", "0.5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"1,234",1\n', "line 2: '1,234' in column 'a' could be 1234 or 1.234"),
        ("a;b\n1.234;1\n", "could be 1.234 or 1234"),
        ("a;b\n1.5;1\n2.5;1\n2,5;1\n", "line 4: '2,5' .* another decimal mark"),
        ("a,b\ninf,1\n", "'inf' in column 'a' is not a number"),
        ("a,b\n1,2\n1,2,5\n3,4\n", "line 3: the row has more cells"),
        ("a,b,\ns1,1,2\ns2,3,4\n", "one name fewer"),
        ('a,b\n1,"open\n2,3\n', "line 2: a quoted cell"),
        (workbook(One=[["a", "b"], ["240.000", "0,5"]]), "could be 240 or 240000"),
        ("", "is empty"),
        ("[]", "is empty"),
        ('[{"a": 1}, {"a": ', "not valid JSON"),
        ('[{"a": 1}]\n[{"a": [2]}]', r"record 2: '\[2\]' in column 'a' is not a number"),
        ("a,b\n", "no rows"),
        (bytes(range(256)) * 9, "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (SAVED["parquet"][:-9], "damaged"),
        (SAVED["excel"][:900], "damaged"),
        (b"\xd0\xcf\x11\xe0...", "old or encrypted Excel"),
        (workbook(One=TYPED, Two=[["x", "y"], [1, 2]]), "data.csv#One"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_doubt_and_damage_get_a_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("a")


def test_a_sheet_can_be_named(read):
    assert read(workbook(One=TYPED, Two=[["x", "y"], [1, 2]]), "#Two").columns == ["x", "y"]


def test_columns_are_found_by_their_usual_names(read):
    table = read(" Subject ID ,Reward (points),x,x\n1,2,3,4\n")
    assert table.find_column("participant", ["subject_id", "id"]) == "Subject ID"
    assert table.find_column("choice", ["choice"]) is None
    assert table.column("reward") == "Reward (points)"
    with pytest.raises(InputError, match=r"'x' and 'x \(2\)' could each be the choice"):
        table.find_column("choice", ["x"])
    with pytest.raises(InputError, match="Did you mean Subject ID"):
        table.column("subjct id")


def test_folders_and_archives_list_their_tables(tmp_path):
    for name in ["b.csv.gz", "a.XLSX", "~$a.xlsx", ".hidden.csv", "README.txt", "run.log"]:
        (tmp_path / name).touch()
    (tmp_path / "c.zip").write_bytes(zipped(**{"p2.csv": CLEAN, "p1.csv": CLEAN}))
    assert [path.name for path in table_files(tmp_path)] == ["a.XLSX", "b.csv.gz", "c.zip"]
    assert [table.name[-6:] for table in read_tables(tmp_path / "c.zip")] == ["p1.csv", "p2.csv"]


def test_our_guard_against_formulas_is_undone(tmp_path):
    typed = ["=1+1", "'=x", "'plain", "-left", "@a"]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"label": typed, "n": range(5)}))
    assert read_table(tmp_path / "t.csv").cells["label"].tolist() == typed


def test_bombs_are_refused(read):
    bulk = b"a,b\n" + b"0" * 60_000_000
    for bomb in gzip.compress(bulk), zipped(**{"xl/workbook.xml": bulk}):
        with pytest.raises(InputError, match="over 300 times its size"):
            read(bomb)


def test_a_long_text_repeated_through_a_parquet_file_is_refused(read):
    cells = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    content = io.BytesIO()
    pq.write_table(pa.table({"a": cells}), content, store_schema=False)
    with pytest.raises(InputError, match="over 1,000 MB"):
        read(content.getvalue())


@pytest.mark.parametrize("form", ["clean", "excel", "parquet"])
def test_too_many_cells_are_refused(read, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="over 8 cells"):
        read(SAVED[form])


@given(
    st.lists(st.tuples(st.text('ab ,;\t"\né'), st.floats(-1e9, 1e9)), min_size=3, max_size=8),
    st.sampled_from(",\t|"),
)
def test_any_text_and_number_survive(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "number"), *rows])
    table = read_table(path)
    assert table.cells["text"].tolist() == [text.strip() for text, _ in rows]
    assert table.numbers("number").tolist() == [number for _, number in rows]


def test_the_labs_files_have_their_known_shapes(data_folder):
    shapes = {
        "steingroever2015/choice_100.csv": (504, 101),
        "tomov2020/data.csv": (9880, 15),
        "hbayesdm/igt_exampleData.txt": (400, 5),
        "mason2024/exp1.csv.gz": (45000, 11),
    }
    assert {n: read_table(data_folder / "labs" / n).cells.shape for n in shapes} == shapes
