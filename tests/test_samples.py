"""`primacy samples`."""

from pathlib import Path

import make_samples

from primacy import choice


def test_the_samples_are_what_their_script_simulates(primacy, tmp_path):
    assert primacy("samples", "--out", tmp_path).status == 0
    written = {path.name: path.read_text("utf-8") for path in tmp_path.glob("[!.]*")}
    assert written == make_samples.files()


def test_they_are_read_without_flags(primacy, tmp_path):
    primacy("samples", "--out", tmp_path)
    trials = choice.read_trials(tmp_path / "choices.csv", participants=tmp_path / "people.csv")
    assert len(trials) == 40 * 120
    assert trials.covariates["group"].value_counts().to_dict() == {"control": 20, "patient": 20}


def test_a_file_of_the_users_is_kept(primacy, tmp_path):
    own = Path(tmp_path, "choices.csv")
    own.write_text("mine")
    assert primacy("samples", "--out", tmp_path, "--overwrite").status == 2
    assert own.read_text() == "mine"
