"""Getting and reading the data sets of the study `first-outcomes`."""

import functools
import gzip
import hashlib
import http.server
import threading
from dataclasses import replace

import pandas as pd
import pytest
import rdata

from primacy.studies.first_outcomes import sources
from primacy.studies.first_outcomes.datasets import DATA_SETS

BY_NAME = {each.name: each for each in DATA_SETS}
PEOPLE = {
    "gershman2018": 45,
    "tomov2020": 31,
    "mason2024": 125,
    "bahrami2020": 965,
    "steingroever2015": 233,
    "bavard2021": 800,
    "zorowitz2023": 110,
    "nussenbaum2020": 151,
}


def unpacked(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize("name", PEOPLE)
def test_each_data_set_is_read_as_its_source_gives_it(name, data_folder, tmp_path, monkeypatch):
    folder = tmp_path / "labs" / name
    folder.mkdir(parents=True)
    for path in (data_folder / "labs" / name).glob("*.*"):
        (folder / path.name.removesuffix(".gz")).write_bytes(unpacked(path))
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path))
    assert len(BY_NAME[name].read().participants) == PEOPLE[name]
    assert all(file.pinned.checked() for file in sources.PINNED if file.folder == name)


def test_an_r_file_reads_like_its_export(data_folder, tmp_path, monkeypatch):
    expected, path = BY_NAME["mason2024"].read(), tmp_path / "labs" / sources.MASON.name
    table = pd.read_csv(sources.MASON.find()).head(720)
    path.parent.mkdir(parents=True)
    texts = table.select_dtypes("str").astype(object)
    rdata.write_rda(path, {"Mason_2024_Exp1": table.assign(**texts)})
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path))
    names = ["participant", "choice", "reward", "offered_A", "payoff_B"]
    pd.testing.assert_frame_equal(
        BY_NAME["mason2024"].read().frame[names], expected.frame[names].head(720)
    )


def test_without_any_data_each_set_is_named(primacy, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path / "empty"))
    finished = primacy("reproduce", "first-outcomes", "--out", tmp_path / "out")
    assert finished.status == 2
    assert all(f"Skipping {name}" in finished.err for name in BY_NAME)


def test_fetch_gets_the_rest_when_one_file_is_gone(primacy, tmp_path, monkeypatch):
    digest = hashlib.sha256(b"trials").hexdigest()
    gone, there = (replace(each, sha256=digest) for each in (sources.BAHRAMI, sources.ZOROWITZ))
    served = tmp_path / there.repository / there.commit / there.path
    served.parent.mkdir(parents=True)
    served.write_bytes(b"trials")
    monkeypatch.setattr(sources, "PINNED", (gone, there))
    monkeypatch.setattr("primacy.cache.RETRIES", 0)
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        finished = primacy("fetch", "labs")
        server.shutdown()
    assert (finished.status, gone.path in finished.err) == (1, True)
    assert there.find().read_bytes() == b"trials"
    assert gone.find() is None
