"""Whatever a release stored opens whole, and what a later one stored is refused by name."""

import json
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deep.own_parts import Plain
from deep.tiny_runs import final
from promises.store import RESULTS, RUNS, STORED, store_result

from primacy import InputError, choice, deep, studies
from primacy.choice.inference.storage import read_posterior
from primacy.deep.environments.episodes import Stream, derived_seed
from primacy.deep.run import Run
from primacy.deep.runs.folder import RunFolder
from primacy.deep.runs.logbook import Logbook
from primacy.sweeps.plan import plan_runs


def examples(*names):
    """Run a test on each release's example. A release stores only the formats that it changed."""
    found = [path for name in names for path in sorted(STORED.glob(f"*/{name}"))]
    assert {path.name for path in found} == set(names)
    ids = [f"{path.parent.name}-{path.name}" for path in found]
    return pytest.mark.parametrize("example", found, ids=ids, indirect=True)


@pytest.fixture
def example(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / request.param.name)


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED / "0.1.0", tmp_path / "stored")


@examples(*RUNS)
def test_a_checkpoint_opens_whole(example, request):
    if example.name == "drq":
        request.getfixturevalue("drawing")
    parts = ("learner", "replay", "interventions", "sums")
    folder, before = RunFolder(example), final(example, *parts)
    settings = folder.settings()
    with closing(Logbook(folder.path, False)) as logbook, ExitStack() as cleanup:
        run = Run(settings, folder, settings.built_interventions(), logbook, cleanup)
        run.resume()
        run.save()
    after = final(folder.path, *parts)
    assert len(before) > 30 and run.clock.step == settings.steps
    np.testing.assert_equal({name: after[name] for name in before}, before)


@examples("sac")
def test_a_run_can_be_reported_evaluated_and_extended(example):
    run = example
    earlier = pd.read_csv(run / "evaluations.csv")
    assert studies.read_scores(run).evaluations["return"].tolist() == pytest.approx(
        earlier["return"]
    )
    policy = deep.load_policy(run)
    assert 2 <= policy.evaluate(1)["return"].item() <= 26
    later = deep.train(replace(policy.settings, steps=400), run)
    pd.testing.assert_frame_equal(later.iloc[:-1], earlier)


def test_a_run_with_statistics_wrappers_and_own_interventions_opens_whole(tmp_path, caplog):
    run = shutil.copytree(STORED / "0.2.0" / "own-parts", tmp_path / "run")
    folder, parts = RunFolder(run), ("learner", "replay", "interventions", "wrappers", "episode")
    before, settings, labelled = final(run, *parts), folder.settings(), folder.label_settings()
    assert (settings.shrink_rate, labelled["plain.strength"]) == (0.02, 0.25)
    assert before["learner/agent/statistics/observations/samples"] == 300

    best = deep.load_policy(run, "best")
    seed = derived_seed(0, Stream.EVALUATION, best.step)
    highest = folder.table("evaluations")["return"].max()
    assert best.evaluate(1, seed=seed)["return"].item() == pytest.approx(highest, rel=1e-4)

    with pytest.raises(InputError, match=r"plain\.strength was 0\.25"):
        deep.train(settings, run, interventions={"plain": Plain(0.5)})
    objects = {"plain": Plain(0.25)}
    folder.write(settings, None, "interrupted")
    deep.train(settings, run, interventions=objects)  # It resumes at its end, and saves again.
    np.testing.assert_equal(final(run, *parts), before)
    assert len(deep.train(replace(settings, steps=400), run, interventions=objects)) == 4
    assert "did not repeat" not in caplog.text


def test_trials_and_fits_mean_what_they_did(stored):
    trials = choice.read_trials(stored / "simulation" / "trials.csv")
    assert len(trials.frame) == 90
    assert len(choice.read_problems(stored / "simulation" / "problems.csv")) >= 3
    fits = choice.read_fits(stored / "fits", model="ric")
    first = fits.iloc[0]
    model = choice.get_model("ric")
    own = trials.select(trials.frame["participant"] == first["participant"])
    again = choice.fit(own, model.fix(**first[list(model.bounds)])).table
    assert again["negative_log_likelihood"].item() == pytest.approx(
        first["negative_log_likelihood"]
    )


def test_a_posterior_means_what_it_did():
    folder = STORED / "0.2.0" / "hierarchy"
    cells, values = read_posterior(folder, "win-stay")
    individuals = pd.read_csv(folder / "individuals.csv")
    assert cells.to_dict("list") == individuals[:12][list(cells)].to_dict("list")
    means = {name: each.mean(axis=0) for name, each in values.items()}
    np.testing.assert_allclose(np.hstack([*means.values()]), individuals["estimate"])
    by_person = pd.DataFrame(means).groupby(cells["participant"]).mean()
    np.testing.assert_allclose(by_person, choice.read_fits(folder)[list(means)])


def test_a_sweep_file_plans_the_same_runs(stored):
    runs = plan_runs(studies.Sweep.read(stored / "sweep.toml"), Path("out"))
    last = runs[-1]
    assert (len(runs), last.settings.n_step, last.settings.reset_every) == (8, 3, 1_000)
    assert last.folder.as_posix() == "out/sac_heir_replay_ratio-8/gym_Pendulum-v1/seed-5"


@examples("sweep")
def test_a_finished_sweep_is_reported_and_not_trained_again(example):
    before = {path: path.read_bytes() for path in example.rglob("step-*.npz")}
    states = studies.sweep(example / "sweep.toml", example / "runs")
    assert states["state"].tolist() == ["finished"] * 2
    assert len(before) == 2 and before == {path: path.read_bytes() for path in before}
    scores = studies.read_scores(example / "runs")
    assert scores.evaluations.groupby("agent").size().to_dict() == {"plain": 3, "reset": 3}


@examples("go-no-go", "two-step")
def test_trials_keep_their_contexts_stages_and_schedule(example):
    written = pd.read_csv(example / "trials.csv", dtype="str")
    trials = choice.read_trials(example / "trials.csv")
    for name in written.columns.intersection(["choice", "context", "state", "second_choice"]):
        assert trials.frame[name].astype("str").tolist() == written[name].tolist()
    replay = choice.task_of(trials)
    assert (replay.name, replay.doubt) == (example.name, None)


def _names(path):
    return set(pd.read_csv(path) if path.suffix == ".csv" else json.loads(path.read_text("utf-8")))


@pytest.mark.slow
@examples(*RESULTS)
def test_results_keep_their_files_columns_and_keys(example, tmp_path):
    store_result(example.name, tmp_path / "today")
    files = [*example.glob("*.csv"), *example.glob("*.json")]
    lost = {path.name: _names(path) - _names(tmp_path / "today" / path.name) for path in files}
    assert len(lost) > 5 and not any(lost.values()), lost


def _in_the_record(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))


def _in_the_archive(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {"format_version": 99})


def _in_the_table(path):
    pd.read_csv(path).assign(format_version=99).to_csv(path, index=False)


def _in_the_text(path):
    path.write_text("format_version = 99\n" + path.read_text().partition("\n")[2])


@pytest.mark.parametrize(
    ("pattern", "raise_version", "read"),
    [
        ("sac/run.json", _in_the_record, lambda path: studies.read_scores(path.parent)),
        ("sac/checkpoints/*", _in_the_archive, lambda path: deep.load_policy(path.parents[1])),
        ("fits/fits.csv", _in_the_table, choice.read_fits),
        ("sweep.toml", _in_the_text, studies.Sweep.read),
    ],
)
def test_a_newer_format_is_refused_by_name(stored, pattern, raise_version, read):
    (path,) = stored.glob(pattern)
    raise_version(path)
    with pytest.raises(InputError, match=rf"{path.name} has format version 99.*Upgrade"):
        read(path)
