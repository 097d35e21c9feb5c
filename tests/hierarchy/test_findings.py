"""From draws to tables, files and pages. The sampler is replaced, so nothing here samples."""

import importlib
import json
import re
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray
from hierarchy.invented import SHAPE, invented, study
from scipy.special import ndtr

from primacy import InputError, PrimacyError, choice
from primacy.choice.inference.storage import read_posterior
from primacy.reports import page as page_module
from primacy.reports.choice import groups
from primacy.samples import write_samples

STUCK = ("R-hat is 1.2 for learning_rate.",)


@pytest.fixture(autouse=True)
def sampler(monkeypatch):
    stand_in = SimpleNamespace(sample=invented)
    monkeypatch.setitem(sys.modules, "primacy.choice.hierarchy.sampling", stand_in)
    few = partial(choice.predictive_checks, simulations=2)
    monkeypatch.setattr("primacy.choice.fit_set.predictive_checks", few)
    return stand_in


@pytest.fixture
def arviz():
    """Imported late, by one worker: ArviZ 0.23 fails if two processes first import it at once."""
    return importlib.import_module("arviz")


@pytest.fixture
def file(tmp_path):
    study().to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


def _skip(*_):
    """In place of drawing a figure, which takes a second."""
    return ""


def fit(*effects, **settings):
    return choice.fit(choice.Trials(study()), "q-learning", effects=effects, **settings)


def test_only_priors_that_the_design_uses_are_stated():
    plain = "typical person N(0, 1), spreads half-normal(1)"
    assert fit(method="nuts").posterior.describe_prior("learning_rate") == plain
    grouped = fit("learning_rate ~ group").posterior
    assert grouped.describe_prior("learning_rate") == choice.Prior().describe()
    adjusted = "typical person N(0, 1), effects N(0, 1), spreads half-normal(1)"
    assert grouped.describe_prior("inverse_temperature") == adjusted


def test_effects_and_groups_match_a_hand_calculation(sampler):
    sampler.sample = partial(invented, noise=1e-9)
    fitted = fit("learning_rate ~ group + age")
    sd, oldest = (
        study()["age"].std(ddof=0),
        np.quantile(study()["age"].unique(), 0.9, method="nearest"),
    )
    effects = fitted.effects.set_index("term")
    assert effects["estimate"].to_dict() == pytest.approx({"group[T.patient]": 0.5, "age": 1 / sd})
    assert effects["change"].tolist() == pytest.approx(
        [ndtr(0.25) - ndtr(-0.25), (ndtr(1) - ndtr(-1)) / (2 * sd)]
    )
    rates = fitted.groups.query("parameter == 'learning_rate'")
    assert rates["term"].tolist() == ["Intercept", "group", "group", "age", "age"]
    assert rates["participants"].tolist() == [12, 6, 6, 12, 12]
    assert rates["estimate"][[0, 1, 2, 4]].tolist() == pytest.approx(
        ndtr([0, -0.25, 0.25, (oldest - study()["age"].mean()) / sd])
    )


def test_intervals_are_the_central_95_percent_of_the_draws(arviz):
    fitted = fit("learning_rate ~ C(group, Treatment('patient'))")
    draws, (row,) = (
        -fitted.posterior.coefficients["learning_rate"][..., 1],
        fitted.effects.itertuples(),
    )
    assert [row.low, row.high] == pytest.approx(np.quantile(draws, [0.025, 0.975]))
    assert (row.term, row.probability_positive) == ("group[T.control]", 0)
    assert (row.r_hat, row.ess) == pytest.approx(
        (float(arviz.rhat(draws)), float(arviz.ess(draws)))
    )
    assert row.change_low < row.change < row.change_high < 0


def test_the_headline_says_which_way_the_clear_effects_point():
    fitted = fit("learning_rate ~ C(group, Treatment('patient')) + age")
    assert groups.headline(fitted).startswith(
        "In q-learning, on the scale of the link, learning_rate is lower for group control than "
        "for patient: \u22120.50\u00a0("
    )
    assert "learning_rate rises with each unit of age: 0.1" in groups.headline(fitted)
    nested = groups.headline(fit("learning_rate ~ pill * group"))
    assert "lower for pill placebo than for drug (at group control)" in nested
    assert "a positive term pill[T.placebo]:group[T.patient]" in nested


def test_wide_intervals_are_no_finding(sampler):
    sampler.sample = partial(invented, noise=1)
    assert groups.headline(fit("learning_rate ~ group")).endswith("there is no clear difference.")


def test_the_table_has_a_row_a_person_and_the_likelihood_of_their_cells():
    fitted = fit("learning_rate ~ pill")
    cells = fitted.individuals.pivot(
        index=["participant", "pill"], columns="parameter", values="estimate"
    )
    means = cells.groupby("participant").mean().loc[list(fitted.trials.participants)]
    np.testing.assert_allclose(fitted.estimates[means.columns], means)
    assert fitted.method == "nuts" and fitted.table[["aic", "bic"]].isna().all(axis=None)
    loss = 0
    for pill, values in cells.loc["p3"].iterrows():
        own = choice.Trials(study().query(f"participant == 'p3' and pill == '{pill}'"))
        loss += choice.fit(own, fitted.model.fix(**values)).table["negative_log_likelihood"].item()
    assert fitted.table["negative_log_likelihood"][3] == pytest.approx(loss)


def test_each_method_is_stated_and_what_needs_another_refuses():
    sampled, plain = fit(method="nuts"), fit(starts=1)
    pooled = fit(method="empirical-bayes", starts=1)
    assert (plain.method, pooled.method) == ("maximum likelihood", "empirical Bayes")
    pd.testing.assert_frame_equal(pooled.group, choice.fit_hierarchical(plain).group)
    assert sampled.effects.empty and len(sampled.groups) == len(sampled.model.free)
    for name in "profile_intervals", "robustness", "reliability", "fit_hierarchical":
        with pytest.raises(InputError, match="needs a maximum-likelihood fit"):
            getattr(choice, name)(sampled)
    with pytest.raises(InputError, match="needs a fit by the method nuts"):
        _ = plain.effects
    with pytest.raises(InputError, match="priors takes a Prior"):
        fit(method=choice.Nuts(priors={"learning_rate": {"spread": 1}}))


def test_the_command_writes_every_model_s_findings(primacy, file, tmp_path, monkeypatch, arviz):
    drawn = {f"model_1_{name}": page_module._save for name in ("effects", "groups", "individuals")}
    monkeypatch.setattr(
        page_module, "_save", lambda plot, to: drawn.get(plot.name, _skip)(plot, to)
    )
    out = tmp_path / "out"
    effects = ["--effect", "learning_rate ~ group * pill", "--effect", "inverse-temperature ~ age"]
    models = ["--model", "q-learning", "win-stay"]
    done = primacy(
        "fit", file, *models, *effects, "--prior", "effect=0.5", "--intervals", "--out", out
    )
    assert done.status == 0, done.err
    table = pd.read_csv(out / "effects.csv")
    assert list(table)[:6] == ["model", "parameter", "term", "estimate", "low", "high"]
    terms = ["group[T.patient]", "pill[T.placebo]", "group[T.patient]:pill[T.placebo]", "age"]
    assert table["term"].tolist() == terms
    page = (out / "report.html").read_text()
    assert all(term in done.out and term in page for term in terms)
    assert "effects N(0, 0.5)" in page and "Predictive checks" in page
    assert set(choice.read_fits(out)["method"]) == {"nuts"}
    for name in "groups", "individuals", "spreads", "convergence", "predictive", "intervals":
        assert set(pd.read_csv(out / f"{name}.csv")["model"]) == {"q-learning", "win-stay"}

    stored = arviz.from_netcdf(out / "posterior.nc")
    assert stored.posterior["learning_rate"].shape == (*SHAPE, 24)
    means = stored.posterior["learning_rate_effect"].mean(["chain", "draw"]).to_series()
    assert means.to_dict() == pytest.approx(dict(zip(terms[:3], table["estimate"], strict=False)))
    assert len(arviz.summary(stored, var_names="learning_rate_effect")) == 3
    spreads = pd.read_csv(out / "spreads.csv").dropna().set_index(["term", "level"])["estimate"]
    by_level = stored.posterior["learning_rate_level_spread"].mean(["chain", "draw"]).to_series()
    assert by_level["pill, group=patient"] == pytest.approx(spreads["pill", "patient"])
    assert spreads.tolist() == pytest.approx([0.3, 0.6] * 2, abs=0.02)
    assert "between groups (learning_rate by group)" in page
    cells, values = read_posterior(out, "win-stay")
    individuals = pd.read_csv(out / "individuals.csv").query("model == 'win-stay'")
    assert cells.to_dict("list") == individuals[:24][list(cells)].to_dict("list")
    np.testing.assert_allclose(np.hstack([*values.values()]).mean(axis=0), individuals["estimate"])


def test_a_run_that_has_not_converged_has_no_findings(primacy, sampler, file, tmp_path):
    sampler.sample, out = partial(invented, problems=STUCK), tmp_path / "out"
    done = primacy(
        "fit", file, "--model", "q-learning", "--effect", "* ~ group", "--latents", "--out", out
    )
    page = (out / "report.html").read_text()
    assert done.status == 1 and "did not converge" in done.err
    for text in done.out, page:
        assert STUCK[0] in text and "--draws" in text and "T.patient" not in text
    kept = {"fits.csv", "fits.json", "convergence.csv", "posterior.nc", "report.html", ".primacy"}
    assert {path.name for path in out.iterdir()} == kept
    assert not choice.read_fits(out)["converged"].any()
    assert json.loads((out / "fits.json").read_text())["models"][0]["problems"] == list(STUCK)
    with xarray.open_datatree(out / "posterior.nc") as tree:
        assert tree.attrs["converged"] == 0 and "learning_rate_effect" not in tree["posterior"]
    with pytest.raises(PrimacyError, match="has not converged"):
        _ = fit("learning_rate ~ group").effects

    pooled = ["--method", "empirical-bayes", "--model", "q-learning", "--starts", "1"]
    assert primacy("fit", file, *pooled, "--out", out, "--overwrite").status == 0
    assert {each.name for each in out.iterdir()} == {
        "fits.csv",
        "fits.json",
        "group.csv",
        ".primacy",
    }


def test_the_manual_s_first_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/people/groups.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page_module, "_save", _skip)
    write_samples()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert "learning_rate is higher for group patient" in Path("groups/report.html").read_text()
    assert pd.read_csv("groups/effects.csv")["term"].tolist() == ["group[T.patient]"]


def test_odd_names_and_levels_stay_text(tmp_path):
    odd = study().assign(estimate=study()["group"].map({"control": "=1+1", "patient": "<b>/é$x$"}))
    fitted = choice.fit(choice.Trials(odd), "q-learning", effects="learning_rate ~ estimate")
    choice.save_fits([fitted], tmp_path)
    assert "'=1+1" in pd.read_csv(tmp_path / "groups.csv")["file_estimate"].tolist()
    assert set(read_posterior(tmp_path, "q-learning")[0]["estimate"]) == {"=1+1", "<b>/é$x$"}
    assert "<b>/é$x$ for estimate" in groups.methods([fitted])[1]


def test_a_damaged_or_newer_posterior_is_refused(tmp_path):
    choice.save_fits([fit(method="nuts")], tmp_path)
    with xarray.open_datatree(tmp_path / "posterior.nc") as tree:
        newer = tree.load()
    newer.attrs["format_version"] = 99
    newer.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    with pytest.raises(InputError, match="format version 99"):
        read_posterior(tmp_path, "q-learning")
    (tmp_path / "posterior.nc").write_text("nothing")
    with pytest.raises(InputError, match="damaged"):
        read_posterior(tmp_path, "q-learning")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "ml", "--effect", "learning_rate ~ group"], "Effects need the method nuts"),
        (["--chains", "2"], "need --method nuts"),
        (["--method", "nuts", "--hierarchical"], "hierarchical already"),
        (["--method", "nuts", "--prior", "learning_rat.spread=1"], "Did you mean learning_rate"),
        (["--method", "nuts", "--prior", "link=identity"], "Use the link probit"),
        (["--effect", "learning_rate ~ grup"], "Did you mean group"),
        (["--effect", "learning_rate", "~", "group"], "in quotes"),
        (["--effect", "learning_rate ~ group", "--fix", "learning_rate=0.2"], "is fixed"),
    ],
)
def test_bad_flags_are_refused_before_sampling(primacy, sampler, file, tmp_path, flags, message):
    sampler.sample = None
    done = primacy("fit", file, *flags, "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err
