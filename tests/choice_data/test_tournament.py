"""The tournament, and the model-free results of Shteingart, Neiman and Loewenstein (2013)."""

import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import pandas as pd
import pytest

from primacy.choice import tournament as source
from primacy.choice.measures import first_outcome, openings, rarity
from primacy.choice.reading.reader import read_trials


def digits(*values, places):
    return pytest.approx(values, abs=0.5001 * 10**-places)


def test_the_files_hold_the_whole_experiment(tournament, data_folder):
    assert (len(tournament), len(tournament.participants)) == (240_000, 200)
    assert "635 rows" in tournament.source.notices[0]
    reference = pd.read_csv(data_folder / "tournament" / "problems.csv")
    problems = source.tournament_problems()
    columns = ["set", "high", "p_high", "low", "medium"]
    pd.testing.assert_frame_equal(problems[columns], reference[columns])
    rates = (tournament.frame["choice"] == "risky").groupby(tournament.frame["problem"]).mean()
    assert list(rates[problems["problem"]]) == pytest.approx(list(reference["r_repeated_raw"]))


def test_outcome_primacy(tournament):
    effect = first_outcome.outcome_primacy(tournament)
    assert (effect.problems, effect.df) == (88, 174)
    assert (effect.after_low, effect.after_high) == digits(0.3099, 0.4710, places=4)
    assert (effect.t_low, effect.t_high) == digits(0.0970, 0.2252, places=4)
    assert (effect.t, effect.hedges_g) == digits(4.961, 0.745, places=3)
    every = first_outcome.outcome_primacy(tournament, all_cells=True)
    assert (every.cells_after_high, every.cells_after_low, round(every.hedges_g, 3)) == (
        105,
        103,
        0.840,
    )
    cells = first_outcome.primacy_cells(tournament).query("paired")
    assert tuple(cells.groupby("first_outcome")["rate"].sem()) == digits(0.024, 0.022, places=3)


def test_masking_the_zero_filled_rows(data_folder):
    trials = read_trials("tournament", mask_zero_filled=True)
    effect = first_outcome.outcome_primacy(trials)
    assert trials.frame["choice"].isna().sum() == 635
    assert (effect.after_low, effect.after_high) == digits(0.3103, 0.4716, places=4)


def test_the_effect_by_trial(tournament):
    curve = first_outcome.primacy_curve(tournament, all_cells=True).set_index("trial")
    shares = curve.loc[[2, 100], ["after_high", "after_low"]].to_numpy().ravel()
    assert tuple(shares) == digits(0.2041, 0.1403, 0.4203, 0.2844, places=4)
    assert tuple(curve["t"][[2, 100]]) == digits(2.038, 3.397, places=3)
    assert list(curve["df"][[2, 100]]) == [186, 206]
    assert (curve["p"] < 0.05).all()


def test_the_influence_curve(tournament):
    curve = first_outcome.influence_curve(tournament).set_index("outcome")
    expected = digits(0.161, 0.099, 0.133, 0.128, 0.128, 0.123, places=3)
    assert tuple(curve["difference"][[1, 2, 3, 4, 5, 10]]) == expected
    assert curve["standard_error"].between(0.025, 0.035).all()


def test_how_blocks_open(tournament):
    switches = openings.alternation(tournament)
    assert switches[["count", "total"]][:3].values.tolist() == [
        [2006, 2400],
        [1301, 2400],
        [1017, 2400],
    ]
    counts = openings.opening_counts(tournament)[["count", "total"]]
    assert counts.values.tolist() == [[2212, 2396], [516, 645], [492, 569]]
    rule = openings.choice_rule(tournament)
    assert (len(rule), rule["total"].sum(), round(rule["share"][0], 2)) == (25, 2006, 0.14)


def test_rare_events(tournament):
    rare = rarity.rare_events(tournament)
    assert (rare.rate_common, rare.rate_rare) == digits(0.5056, 0.2705, places=4)
    assert (rare.test.t, rare.test.df, rare.explained) == digits(9.107, 89, 0.598, places=3)
    assert round(rare.predicted_common - rare.predicted_rare, 4) == 0.1406
    assert tuple(rare.cells["rate"]) == digits(0.254, 0.502, 0.344, 0.513, places=3)
    assert list(rare.cells["cells"]) == [43, 28, 31, 48]
    assert tuple(rare.anova["F"]) == digits(36.13, 2.08, 1.28, places=2)
    assert set(rare.anova["df"]) == {146}


def test_flags_narrow_the_tournament(data_folder):
    trials = read_trials("tournament", where={"set": "competition"})
    assert (len(trials), trials.options, trials.risky) == (120_000, ("safe", "risky"), "risky")
    assert trials.frame.index.min() == 120_000
    assert set(trials.frame["set"]) == {"competition"}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Stand-ins for the two files on a loopback server, and an empty cache."""
    served = tmp_path / "served"
    served.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, file in source.FILES.items():
            (served / file.name).write_text(name)
            url = f"http://127.0.0.1:{server.server_port}/{file.name}"
            local = replace(file, url=url, sha256=hashlib.sha256(name.encode()).hexdigest())
            monkeypatch.setitem(source.FILES, name, local)
        monkeypatch.setenv("PRIMACY_DATA", str(tmp_path / "cache"))
        monkeypatch.setattr("primacy.cache.RETRIES", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served
        server.shutdown()


def test_fetch_fills_the_cache_and_mends_it(mirror, primacy, tmp_path):
    missing = primacy("analyze", "tournament", "--out", tmp_path / "out")
    assert (missing.status, "primacy fetch tournament" in missing.err) == (2, True)
    cached = source.FILES["estimation"].path
    assert str(cached) in primacy("fetch", "tournament").out
    cached.write_text("damaged")
    assert "corrupt" in primacy("analyze", "tournament", "--out", tmp_path / "out").err
    (mirror / "competition_data.mat").unlink()  # A sound copy is not fetched again.
    assert primacy("fetch", "tournament").status == 0
    assert cached.read_text() == "estimation"
    assert (cached.parent / "replaced-1" / cached.name).read_text() == "damaged"


def test_a_failed_fetch_keeps_nothing(mirror, primacy):
    (mirror / "estimation_data.mat").write_text("something else")
    wrong = primacy("fetch", "tournament")
    assert (wrong.status, "wrong hash" in wrong.err) == (1, True)
    (mirror / "estimation_data.mat").unlink()
    assert "Could not download" in primacy("fetch", "tournament").err
    assert not list(source.FILES["estimation"].path.parent.iterdir())
    assert "Did you mean tournament" in primacy("fetch", "turnament").err
