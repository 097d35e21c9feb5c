"""The whole study through its command, with fewer starts and simulations.

Fitting has tests of its own, so here only `arbitrary` with Q0 ≥ 0 is searched for.
"""

import math
from functools import partial

import pandas as pd
import pytest

from primacy.choice import Fit, fit
from primacy.cli.main import main
from primacy.studies.outcome_primacy import learners, reproduction

pytestmark = pytest.mark.slow

QUICK = reproduction.Effort(
    starts=1,
    simulations=6,
    figure_simulations=2,
    shifts=3,
    evaluations=6,
    prediction_standard_error=0.01,
)


REFERENCE = {"ric": "ric", "arbitrary-free": "arbitrary"}
COLUMNS = {
    "beta": "inverse_temperature",
    "eps": "exploration",
    "eta": "learning_rate",
    "q0": "initial_value",
    "nll": "negative_log_likelihood",
}


def quick_fit(data_folder, trials, model, **settings):
    """The optima of independent code where it has them, and fixed values for the side models."""
    if model.name == "arbitrary":
        return fit(trials, model, **settings)
    if model.name not in REFERENCE:
        return fit(trials, model.fix(**dict.fromkeys(model.bounds, 0.3)), **settings)
    table = pd.read_csv(data_folder / "tournament" / "reference_fits.csv").rename(columns=COLUMNS)
    table = table[table["model"] == REFERENCE[model.name]]
    table = table.assign(
        participant=table["set"] + "/" + table["subject"].astype(str),
        bic=2 * table["negative_log_likelihood"] + len(model.free) * math.log(1200),
        failure="",
    )
    table = table.set_index("participant").loc[list(trials.participants)].reset_index()
    return Fit(
        model=model.on(reward_scale=30, most_offered=2),
        table=table,
        trials=trials,
        starts=1,
        seed=0,
    )


@pytest.fixture(scope="module")
def out(data_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproduction, "EFFORT", QUICK)
        patch.setattr(learners, "fit", partial(quick_fit, data_folder))
        main(["reproduce", "outcome-primacy", "--out", str(folder)])
    return folder


@pytest.fixture(scope="module")
def results(out):
    return pd.read_csv(out / "results.csv", index_col=["learner", "measure"])


@pytest.fixture(scope="module")
def measured(results):
    return results["measured"]


def test_the_people_match_the_paper_unless_a_note_says_otherwise(results):
    people = results.loc["people"].dropna(subset="published")
    close = (people["measured"] - people["published"]).abs() <= (people["published"] / 200).clip(
        0.005
    )
    assert len(people) == 34
    assert set(people.index[~close]) == set(people["note"].dropna().index) - {"hedges_g"}


def test_only_the_quoted_scores_lack_a_measurement(results):
    assert results["quantity"].is_unique
    quoted = results[results["measured"].isna()]
    assert set(quoted.index.unique("learner")) == {"two-stage-sampler", "act-r"}
    assert quoted["note"].str.startswith("Quoted").all()


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        ("ric", [0.301, 0.458, 0.841, 0.513, 0.279]),
        ("arbitrary", [0.373, 0.398, 0.666, 0.525, 0.292]),
        ("arbitrary-free", [0.455, 0.494, 0.387, 0.497, 0.444]),
    ],
)
def test_fitted_models_behave_as_in_independent_code(measured, learner, expected):
    names = ["after_low", "after_high", "first_switch", "rate_common", "rate_rare"]
    assert list(measured[learner][names]) == pytest.approx(expected, abs=0.03)


def test_a_free_start_has_the_better_likelihood(measured):
    assert measured["arbitrary", "negative_log_likelihood"] == pytest.approx(119_971, rel=0.01)
    counts = ["likelier_than_ric", "bic_below_ric", "lowest_initial_value"]
    assert list(measured["arbitrary-free"][counts]) == [171, 166, 134]


@pytest.mark.parametrize(
    ("learner", "expected", "tolerance"),
    [
        ("basic-rl", [24.5, 26.4], 2),
        ("normalized-rl", [9.5, 8.6], 0.5),
        ("normalized-rl-inertia", [7.8, 7.9], 0.5),
        ("explorative-sampler", [7.2, 6.7], 0.5),
        ("instance-based", [6.1, 5.1], 0.5),
        ("arbitrary-published", [7.6, 7.0], 0.5),
        ("ric-published", [5.95, 6.45], 0.5),
        ("ric-heterogeneous", [5.1, 6.5], 0.5),
        ("sampling-noise", [4.4, 4.6], 0.05),
    ],
)
def test_table_1_matches_independent_code(measured, learner, expected, tolerance):
    found = measured[learner][["estimation_msd", "competition_msd"]]
    assert list(found) == pytest.approx(expected, abs=tolerance)


def test_the_variations(measured, out):
    assert measured["ric", "forgone"] == pytest.approx(0.062, abs=0.025)
    assert 0.1 < measured["ric", "long_run"] < measured["ric", "underweighting"]
    sweep = pd.read_csv(out / "safe_payoff_sweep.csv")
    sweep = sweep.pivot(index="shift", columns="measure", values="measured")
    assert sweep["after_low"].is_monotonic_decreasing
    assert (sweep["primacy"].idxmax(), sweep["primacy"].min() > 0) == (0, True)


def test_the_report_holds_every_figure_and_caution(out):
    html = (out / "report.html").read_text("utf-8")
    names = [*(f"figure_{number}" for number in range(1, 8)), "influence_curve"]
    files = {f"{name}.{kind}" for name in names for kind in ("png", "pdf")}
    assert {path.name for path in (out / "figures").iterdir()} == files
    assert html.count("data:image/png") == len(names)
    for words in ("635 rows", "misprinted as 149", "ACT-R (quoted)", "the wrong behaviour"):
        assert words in html


def test_without_the_data_it_says_how_to_fetch_them(primacy, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIMACY_DATA", str(tmp_path))
    finished = primacy("reproduce", "outcome-primacy", "--out", tmp_path / "out")
    assert (finished.status, "primacy fetch tournament" in finished.err) == (2, True)
