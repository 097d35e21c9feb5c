"""Published learning tasks, read as their authors saved them and checked against plain pandas."""

import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io

from primacy import InputError
from primacy.choice.reading.reader import read_trials


@pytest.fixture
def labs(data_folder):
    return data_folder / "labs"


def test_nussenbaum(labs):
    path, ages = (
        labs / "nussenbaum2020" / n for n in ("online_data_for_matlab.txt.gz", "mbmf_ages.csv.gz")
    )
    trials = read_trials(path, task="two-step", missed=0, participants=ages)
    raw, read = pd.read_csv(path), trials.frame.sort_index()
    whole = (raw[["choice_1", "choice_2", "state"]] > 0).all(axis=1)
    assert read["reward"].equals(raw["reward"].where(whole))
    assert read["second_choice"].astype(float).equals(raw["choice_2"].where(whole))
    assert trials.covariates.loc["sub2"].to_dict() == {"gender": "Female", "age": 14.575}


def test_zorowitz(labs):
    path, rejects = (labs / "zorowitz2023" / name for name in ("pgng.csv.gz", "reject.csv.gz"))
    trials = read_trials(
        path, task="go-no-go", choice="choice", participants=rejects, where="reject=0"
    )
    raw = pd.read_csv(path).loc[trials.frame.index]
    assert (len(trials.participants), trials.scored.sum()) == (110, 110 * 240)
    assert np.array_equal(trials.choice_codes, raw["choice"])
    assert np.array_equal(trials.frame["context"].astype(int), raw["stimulus"])


def test_ahn(labs):
    trials = read_trials(labs / "ahn2014", task="iowa", condition="file")
    assert trials.covariates["file"].value_counts().to_dict() == {
        "IGTdata_healthy_control": 48,
        "IGTdata_heroin": 43,
        "IGTdata_amphetamine": 38,
    }
    assert trials.frame.eval("gain - loss == reward").all()


def test_bavard(labs):
    path = labs / "bavard2021/data.mat.gz"
    read = read_trials(
        path,
        columns="1=participant,2=phase,4=context,8=choice,9=reward,10=other,14=experiment",
        where="phase=1",
        forgone="other",
        forgone_where="experiment=3,4,7,8",
        multiply_rewards="context=1,2:10",
    ).frame
    with gzip.open(path) as file:
        raw = scipy.io.loadmat(file)["data"][read.index]
    stake, shown = np.where(raw[:, 3] < 3, 10, 1), np.isin(raw[:, 13], [3, 4, 7, 8])
    other = np.where(read["choice"] == "1", read["forgone_0"], read["forgone_1"])
    assert len(read) == 800 * 120
    np.testing.assert_array_equal(read["reward"], raw[:, 8] * stake)
    np.testing.assert_array_equal(other, np.where(shown, raw[:, 9] * stake, np.nan))


def test_mason_is_asked_about_its_blocks(labs):
    with pytest.raises(InputError, match="--block none"):
        read_trials(labs / "mason2024/exp1.csv.gz", payoffs="L_reward,R_reward")
