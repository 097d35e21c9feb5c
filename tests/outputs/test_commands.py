"""Every command treats its output folder by the same rules."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deep.tiny_runs import TINY, flags, tiny
from gymnasium.envs.classic_control import PendulumEnv

from primacy import choice
from primacy.cli.main import COMMANDS
from primacy.deep import train
from primacy.files import write_csv
from primacy.outputs import own_log, sole_writer
from primacy.progress import log
from primacy.reports.figures import panels
from primacy.reports.page import Page, Plot, Section
from primacy.studies import StudyResult, Sweep
from primacy.sweeps.jobs import _logging_to

STORED = Path(__file__).parents[1] / "promises" / "stored" / "0.1.0"
OWN = [
    "notes.csv",
    "figures/mine.png",
    "checkpoints/step-best.npz",
    "tensorboard/events.out.tfevents.1",
]
FITTING = "--model win-stay chance --starts 1"


@dataclass(frozen=True)
class Case:
    """`collision` is a file that the command writes. One that `resumes` may be run again."""

    arguments: str
    collision: str
    resumes: bool = False


CASES = {
    "analyze": Case("{inputs}/trials.csv --out {out}", "summary.json"),
    "fit": Case(f"{{inputs}}/trials.csv {FITTING} --out {{out}}", "fits.csv"),
    "compare": Case(
        f"{{inputs}}/trials.csv {FITTING} --folds 2 --simulations 2 --out {{out}}", "fits.csv"
    ),
    "simulate": Case("{inputs}/trials.csv --model chance --out {out}", "trials.csv"),
    "recover": Case(
        f"{{inputs}}/trials.csv {FITTING} --simulated-participants 10 --simulations 2 "
        "--out {out}",
        "report.html",
    ),
    "train": Case(" ".join(flags()[1:]) + " --out {out}", "metrics.csv", resumes=True),
    "evaluate": Case("{inputs}/run --episodes 1 --video {out}/film.gif", "film.gif"),
    "sweep": Case("{inputs}/sweep.toml --out {out}", "runs.csv", resumes=True),
    "report": Case("{inputs}/run --resamples 100 --out {out}", "aggregates.csv"),
    "diagnose": Case("{inputs}/run --out {out}", "diagnosis.csv"),
    "demo": Case("--out {out}", "figures/plot.png"),
    "samples": Case("--out {out}", "choices.csv"),
    "reproduce": Case("n-step --out {out}", "figures/plot.pdf"),
}


def test_every_command_that_takes_a_folder_has_a_case():
    assert set(COMMANDS) - set(CASES) == {"fetch", "doctor"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    bandit = choice.Bandit.from_problems(choice.draw_problems(4), participants=4, trials=12)
    write_csv(folder / "trials.csv", choice.simulate("chance", bandit).frame)
    train(tiny(), folder / "run")
    plan = Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=1, preset="small", settings=TINY)
    plan.write(folder / "sweep.toml")
    return folder


@pytest.fixture
def quick(monkeypatch):
    """The two long commands get a result at once, and nothing is rendered."""

    def page(_):
        with panels() as (figure, _):
            return Page("Title", "Lead", [Section("Section", [Plot("plot", figure, "")])])

    result = StudyResult("n-step", "small", {"results": pd.DataFrame({"quantity": ["a"]})})
    monkeypatch.setattr("primacy.cli.reproduce.run_study", lambda *_: result)
    monkeypatch.setattr("primacy.studies.n_step.page.page", page)
    monkeypatch.setattr("primacy.demo.run.demo", lambda _: None)
    monkeypatch.setattr("primacy.demo.page.page", page)
    monkeypatch.setattr("primacy.demo.page.summary", str)
    monkeypatch.setattr("primacy.reports.page.render", lambda *_: b"figure")
    monkeypatch.setattr(PendulumEnv, "render", lambda _: np.zeros((4, 4, 3), np.uint8))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".primacy" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def place(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"mine")
    return dict.fromkeys(names, b"mine")


@pytest.mark.slow
@pytest.mark.parametrize("command", CASES)
def test_a_command_touches_only_its_own_files(command, primacy, inputs, quick, tmp_path):
    case = CASES[command]
    arguments = [each.format(inputs=inputs, out=tmp_path) for each in case.arguments.split()]

    def run(*more):
        return primacy(command, *arguments, *more)

    own = place(tmp_path, *OWN, case.collision)
    refused = run("--overwrite")
    assert (refused.status, contents(tmp_path)) == (2, own), refused.err
    assert Path(case.collision).name in refused.err and "--overwrite" not in refused.err

    (tmp_path / case.collision).unlink()
    del own[case.collision]
    with sole_writer(tmp_path, *(["film.gif"] if command == "evaluate" else [])):
        assert "Another process is writing" in run("--overwrite").err
    assert contents(tmp_path) == own

    first = run()
    assert first.status == 0, first.err
    written = contents(tmp_path)
    assert case.collision in written
    again = run()
    assert (again.status, contents(tmp_path)) == (0 if case.resumes else 2, written)
    assert case.resumes or "--overwrite" in again.err

    assert run("--overwrite").status == 0
    changed = contents(tmp_path).keys() ^ written.keys()
    assert all("step-0" in name for name in changed)  # The clock decides when a run saves.
    assert contents(tmp_path).items() >= own.items()


def test_a_sweep_adds_to_no_log_but_its_own(tmp_path):
    own = place(tmp_path, "workers.log", "run/log.txt", "run/log-1.txt")
    for _ in range(2):
        with _logging_to([tmp_path / "run"]):
            log.info("A line.")
    assert (tmp_path / "run/log-2.txt").read_text() == "A line.\n" * 2
    assert own_log(tmp_path / "workers.log") == tmp_path / "workers-1.log"
    assert contents(tmp_path).items() >= own.items()


def test_an_input_is_never_replaced(primacy, inputs, tmp_path):
    options = ["--model", "chance", "--out", tmp_path, "--overwrite"]
    assert primacy("simulate", inputs / "trials.csv", *options).status == 0
    before = contents(tmp_path)
    assert "replace the input" in primacy("simulate", tmp_path / "trials.csv", *options).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("out", ["figures", "figures/results", "."])
def test_results_stay_out_of_a_folder_of_data(primacy, inputs, tmp_path, out):
    (tmp_path / "figures").mkdir()
    shutil.copy(inputs / "trials.csv", tmp_path / "figures")
    refused = primacy("analyze", tmp_path / "figures", "--out", tmp_path / out, "--overwrite")
    assert (refused.status, "among the data" in refused.err) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["figures", "trials.csv"]


def test_a_run_is_not_discarded_for_its_own_heir(primacy, inputs, tmp_path):
    donor = shutil.copytree(inputs / "run", tmp_path / "run")
    (tmp_path / "link").symlink_to(donor)
    before = contents(donor)
    refused = primacy(*flags(buffer_from=tmp_path / "link", out=donor), "--overwrite")
    assert (refused.status, "its donor" in refused.err, contents(donor)) == (2, True, before)


@pytest.mark.slow
def test_a_run_without_a_manifest_is_discarded_without_the_files_beside_it(tmp_path):
    run = shutil.copytree(STORED / "sac", tmp_path / "run")
    own = place(run, *OWN)
    train(tiny(steps=100), run, overwrite=True)
    assert contents(run).items() >= own.items()
    assert [path.name for path in run.glob("checkpoints/step-0*")] == ["step-0000000100.npz"]


def test_another_programs_run_json_is_no_run(primacy, tmp_path):
    (tmp_path / "run.json").write_text('{"status": "COMPLETED"}')
    before = contents(tmp_path) | place(tmp_path, "metrics.csv")
    assert primacy(*flags(out=tmp_path), "--overwrite").status == 2
    assert contents(tmp_path) == before


def test_a_resumed_run_leaves_a_table_that_it_never_wrote(inputs, tmp_path):
    run = shutil.copytree(inputs / "run", tmp_path / "run")
    own = place(run, "diagnostics.csv", *OWN)
    train(tiny(steps=500), run)
    assert contents(run).items() >= own.items()


def test_results_without_a_manifest_are_set_aside(primacy, inputs, tmp_path):
    out = shutil.copytree(STORED / "fits", tmp_path / "fits")
    before = contents(out)
    arguments = ["fit", inputs / "trials.csv", *FITTING.split(), "--out", out]
    assert "--overwrite" in primacy(*arguments).err
    assert [primacy(*arguments, "--overwrite").status for _ in range(2)] == [0, 0]
    assert contents(out / "replaced-1") == before
    assert not (out / "replaced-2").exists()
