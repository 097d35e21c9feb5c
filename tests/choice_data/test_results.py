"""The folder of results: nothing is replaced unasked, and nothing stale is left in it."""

import pytest

from primacy import InputError
from primacy.choice import analyze, read_trials
from primacy.cli.results import COMPARE, replacing, resumable
from primacy.files import write_text

TINY = "choice,reward\na,1"


def names(folder):
    return {path.name for path in folder.rglob("*") if path.is_file()}


def test_overwriting_leaves_only_new_results_and_the_users_files(primacy, save, tmp_path):
    data, fresh, used = save(TINY), tmp_path / "fresh", tmp_path / "used"
    for name in ("primacy_cells.csv", "figures/rare_events.png", "mine.csv"):
        save("old", f"used/{name}")
    assert "already exists" in primacy("analyze", data, "--out", used).err
    assert primacy("analyze", data, "--choice", "x", "--out", used, "--overwrite").status == 2
    assert len(names(used)) == 3
    for out in (fresh, used):
        assert primacy("analyze", data, "--out", out, "--overwrite").status == 0
    assert names(used) == names(fresh) | {"mine.csv"}


def test_saving_an_analysis_removes_the_tables_that_it_lacks(save, tmp_path):
    stale = save("old", "primacy_cells.csv")
    analysis = analyze(read_trials(save(TINY)))
    with pytest.raises(InputError, match="already exists"):
        analysis.save(tmp_path)
    assert stale.read_text() == "old"
    analysis.save(tmp_path, overwrite=True)
    assert not stale.exists()


def test_an_input_is_never_replaced(primacy, save, tmp_path):
    data = save(TINY, "trials.csv")
    finished = primacy("simulate", data, "--model", "chance", "--out", tmp_path, "--overwrite")
    assert (finished.status, "replace the input" in finished.err) == (2, True)
    assert data.read_text() == TINY


def test_a_run_that_was_interrupted_while_writing_resumes(tmp_path):
    def run(interrupted):
        with resumable(tmp_path) as checkpoints, replacing(tmp_path, COMPARE, [], False) as folder:
            checkpoints.mkdir(exist_ok=True)
            write_text(folder / "fits.csv", "new")
            if interrupted:
                raise KeyboardInterrupt
            write_text(folder / "report.html", "new")

    with pytest.raises(KeyboardInterrupt, match="same command"):
        run(interrupted=True)
    run(interrupted=False)
    assert names(tmp_path) == {"fits.csv", "report.html"}
    with pytest.raises(InputError, match="already exists"):
        run(interrupted=False)


def test_an_interrupted_fit_is_no_licence_to_replace_finished_results(primacy, save, tmp_path):
    data, finished = save(TINY), save("finished", "out/fits.csv")
    save("batch", "out/.fit-checkpoints/fit.npz")
    assert "already exists" in primacy("compare", data, "--out", tmp_path / "out").err
    assert finished.read_text() == "finished"


@pytest.mark.parametrize("out", ["figures", "figures/results", "."])
def test_results_stay_out_of_a_folder_of_data(primacy, save, tmp_path, out):
    data = save(TINY, "figures/alternation.csv")
    finished = primacy("analyze", data.parent, "--out", tmp_path / out, "--overwrite")
    assert (finished.status, "among the data" in finished.err) == (2, True)
    assert (names(tmp_path), data.read_text()) == ({data.name}, TINY)
