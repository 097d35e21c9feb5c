"""Other people's results, from their own files. docs/anchors.py fits everyone; this fits a few."""

import anchors
import numpy as np
import pytest

from primacy.choice import fit

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def labs(data_folder):
    return data_folder / "labs"


def first(trials, count):
    return trials.select(trials.frame["participant"].isin(trials.participants[:count]))


@pytest.mark.parametrize(
    ("study", "people", "total", "tolerance"),
    [(anchors.nussenbaum, 151, 28_812.119, 1e-4), (anchors.bavard, 800, 46_548.927, 1e-10)],
)
def test_the_authors_objective_is_reproduced_and_our_fits_reach_it(
    labs, study, people, total, tolerance
):
    published = study(labs)
    found = published.at_their_estimates()
    assert (len(found), found.sum()) == (people, pytest.approx(total, abs=0.01))
    np.testing.assert_allclose(found, published.fits["objective"], rtol=0, atol=tolerance)
    few = published.of(published.trials.participants[:4])
    assert (few.at_our_estimates() < few.fits["objective"] + anchors.TOLERANCE).all()


def test_zorowitz_is_read_with_flags_alone_and_predicted_as_the_authors_did(labs):
    trials = anchors.zorowitz(labs)
    assert (len(trials.participants), len(trials)) == (110, 26_400)
    assert anchors.zorowitz_agreement(labs, trials) > 0.99
    biases = fit(first(trials, 8), "go-by-valence").estimates.median()
    assert biases["win_go_bias"] > biases["lose_go_bias"]


def test_ahn_is_read_with_flags_alone_and_fitted_in_the_published_unit(labs):
    trials = anchors.ahn(labs)
    assert sorted(trials.covariates["file"].value_counts()) == [38, 43, 48]
    table = fit(first(trials, 8), "pvl-delta").table
    assert (table["payoff_unit"] == 100).all()
    assert table["negative_log_likelihood"].sum() < table["trials"].sum() * np.log(4) - 8 * 4


@pytest.mark.parametrize(
    ("model", "people", "best"),
    [("vpp", [4, 26, 32], [124.903, 102.405, 126.829]), ("orl", [13, 47], [108.394, 120.508])],
)
def test_default_starts_find_optima_that_lie_on_or_near_a_bound(labs, model, people, best):
    """The best losses are those that 64 starts found for these controls."""
    trials = anchors.ahn(labs)
    controls = trials.covariates.index[trials.covariates["file"].str.endswith("control")]
    few = trials.select(trials.frame["participant"].isin(controls[people]))
    np.testing.assert_allclose(fit(few, model).table[anchors.LOSS], best, rtol=0, atol=0.05)
