"""Gathering scores from run folders and from anyone's score tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from primacy.deep.environments.tasks import scores as columns_of
from primacy.deep.runs.folder import RESET_EVENTS
from primacy.errors import InputError, unknown_name
from primacy.outputs import PRIVATE
from primacy.progress import progress
from primacy.stats.scores import NORMALIZED, RETURN, RUN, Scores, join_scores, listed
from primacy.stats.sources import read_sources
from primacy.stats.success import SUCCESS
from primacy.sweeps.labels import StoredRun, labelled
from primacy.tables.reading import read_table
from primacy.tables.table import Table

# A sweep lists its runs in runs.csv, and keeps each in LABEL/TASK/SEED beside that file.
_PLAN_COLUMNS, _RUN_DEPTH = {b"label", b"task", b"seed", b"state", b"folder"}, 3
_MEASURES = {"return": RETURN, "human_normalized": NORMALIZED, SUCCESS: "success rate"}


def read_scores(
    *sources: str | Path | pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    pattern: str | None = None,
) -> Scores:
    """Scores from long tables (files or data frames), training logs and folders.

    A folder is searched for run folders and for logs, and if it has neither, for tables. A run's
    agent is its label, or else its algorithm with the settings in which it differs from the others.

    Atari runs count with their human-normalised score, unless `columns={"return": "return"}`.
    Steps are taken as given, so check that all sources count them alike.

    A table may be in any format that trial data may. Usual names, such as `algorithm`, `game` or
    `timesteps`, are recognised. Without an agent's column, the file's name stands in. Two equally
    likely scores are refused, as are two rows for one evaluation.

    Logs may hold 50 million scores in all. Nothing in them is unpickled or evaluated.

    - The score is an `evaluations.npz`'s `results`, `eval/mean_reward`, `eval/episodic_return`, a
      Monitor's `r`, `charts/episodic_return` or `rollout/ep_rew_mean`, in that order. Failing
      those, it is the one that is named like a return, reward or score.
    - Numbered Monitor files that were written at once are one run's environments, and those written
      in turn are seeds. A Monitor of evaluations is skipped, since it lacks the steps of training.
    - CleanRL's final evaluation counts as one, at the end of training.
    - A file that is cut off gives what it holds. Where a resumed run logs steps again, the new
      scores count. Of two attempts at one seed, the longer counts; two finished ones are refused.
    - In an unknown layout, the seed is the number after `seed`, or else the one that ends the path.
      The task is the Monitor's, or whatever is named like one. The agent is the rest, less any
      launch time.

    Args:
        columns: A table's column for `agent`, `task`, `seed`, `env_step` or `return`. The last
            also names the score in a log. `"algo,ratio"` joins two columns.
        pattern: Where the paths of logs or tables hold their names, as in `{agent}/seed{seed}`.
            It matches whole folder names anywhere in a path, and `*` matches within one. A field
            that occurs twice joins its parts. A W&B run's path is `FILE/RUN`.
    """
    if not sources:
        raise InputError("Name at least one run folder, log or score table.")
    folders: dict[Path, Path] = {}
    searched = []
    for source in sources:
        if not isinstance(source, pd.DataFrame) and (found := _run_folders(Path(source))):
            folders |= {folder.resolve(): folder for folder in found}
            searched.append(Path(source).resolve())
    parts = read_sources(sources, columns, pattern)
    column = (columns or {}).get("return")
    if not parts and column not in (None, *_MEASURES):
        raise unknown_name("score of a run folder", str(column), _MEASURES)
    theirs = {agent for part in parts for agent in part.runs["agent"]}
    ours = _read_runs(list(folders.values()), column, theirs)
    return _with_plans(join_scores([*ours, *parts]), searched)


def _run_folders(source: Path) -> list[Path]:
    found = (record.parent for record in source.rglob("run.json"))
    return sorted(folder for folder in found if PRIVATE not in folder.relative_to(source).parts)


def _with_plans(scores: Scores, searched: list[Path]) -> Scores:
    """Add the runs that a sweep planned within the folders `searched`, and that left no trace."""
    below = {file for folder in searched for file in folder.rglob("runs.csv")}
    below = {file for file in below if PRIVATE not in file.parts}
    above = {parent / "runs.csv" for folder in searched for parent in folder.parents[:_RUN_DEPTH]}
    plans = [plan for file in sorted(below | above) if (plan := _plan(file)) is not None]
    if not plans:
        return scores
    plan, roots = pd.concat(plans), set(searched)
    within = plan["folder"].map(lambda folder: not roots.isdisjoint([folder, *folder.parents]))
    absent = plan[within & ~plan["folder"].map(lambda folder: (folder / "run.json").exists())]
    return replace(
        scores,
        runs=pd.concat([scores.runs, absent[RUN]]).drop_duplicates(ignore_index=True),
        planned=frozenset(plan["agent"]) - frozenset(plan.loc[~within, "agent"]),
    )


def _plan(file: Path) -> pd.DataFrame | None:
    """A sweep's list of its runs, or None for any other file. The sweep may have been moved."""
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        if not _PLAN_COLUMNS.issubset(opened.readline(4096).strip().split(b",")):
            return None
    cells = read_table(file).cells
    folders = [
        file.parent.joinpath(*PureWindowsPath(f).parts[-_RUN_DEPTH:]) for f in cells["folder"]
    ]
    return cells.assign(agent=cells["label"], folder=folders)[[*RUN, "folder"]]


def _read_runs(folders: list[Path], column: str | None, theirs: set[str]) -> Iterator[Scores]:
    """One `Scores` for the runs with raw returns, and one for those with normalised scores.

    A `column` that run folders never have is meant for the other sources.
    """
    runs = labelled([StoredRun.read(folder) for folder in folders], theirs)
    notes = list(_unfinished(runs))
    by_measure: dict[str, list[tuple[StoredRun, pd.DataFrame]]] = defaultdict(list)
    with progress("Reading runs", len(runs)) as advance:
        for run in runs:
            usual = list(columns_of(run.key["task"], 0))[-1]
            score = column if column in ("return", SUCCESS) else usual
            by_measure[_MEASURES[score]].append((run, _evaluations(run, score, notes)))
            advance(1)
    for measure, read in by_measure.items():
        yield Scores(
            evaluations=_stacked(read),
            runs=pd.DataFrame([run.key for run, _ in read]),
            resets=_stacked([(run, _resets(run)) for run, _ in read]),
            measure=measure,
            notices=tuple(notes),
        )
        notes = []


def _unfinished(runs: list[StoredRun]) -> Iterator[str]:
    for state in ("running", "interrupted", "failed"):
        if unfinished := [run.folder for run in runs if run.state == state]:
            yield f"{len(unfinished)} run(s) are marked {state}: {listed(unfinished, most=3)}."


def _evaluations(run: StoredRun, score: str, notes: list[str]) -> pd.DataFrame:
    table = _table(run.folder / "evaluations.csv")
    if table is None:
        return pd.DataFrame({"env_step": [], "return": []})
    steps, scores = (table.numbers(table.column(name)) for name in ("env_step", score))
    frame = pd.DataFrame({"env_step": steps, "return": scores})
    if frame.isna().any(axis=None):
        notes.append(f"Skipped evaluations without a score in {table.name}.")
    if score != SUCCESS and SUCCESS in table.cells:
        frame[SUCCESS] = table.numbers(table.column(SUCCESS))
    return frame.dropna(subset=["env_step", "return"])


def _resets(run: StoredRun) -> pd.DataFrame:
    table = _table(run.folder / "events.csv")
    if table is None:
        return pd.DataFrame({"env_step": []})
    is_reset = table.cells[table.column("event")].isin(RESET_EVENTS).to_numpy()
    return pd.DataFrame({"env_step": table.numbers(table.column("env_step"))[is_reset]})


def _table(file: Path) -> Table | None:
    """None for a table that the run has not begun."""
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        begun = len(opened.read(4096).strip().splitlines()) > 1
    return read_table(file) if begun else None


def _stacked(frames: Sequence[tuple[StoredRun, pd.DataFrame]]) -> pd.DataFrame:
    by_run = {tuple(run.key.values()): frame for run, frame in frames}
    stacked = pd.concat(by_run, names=RUN).reset_index(RUN).reset_index(drop=True)
    return stacked.astype(dict.fromkeys(RUN, "str"))
