"""Gathering scores from run folders and from anyone's score tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from primacy.deep.environments.tasks import scores as columns_of
from primacy.deep.runs.folder import RESET_EVENTS, RunFolder
from primacy.errors import InputError
from primacy.outputs import PRIVATE
from primacy.progress import progress
from primacy.stats.scores import NORMALIZED, RETURN, RUN, Scores, join_scores, listed
from primacy.stats.sources import read_sources
from primacy.sweeps.plan import shown
from primacy.tables.reading import read_table
from primacy.tables.table import Table

# A sweep lists its runs in runs.csv, and keeps each in LABEL/TASK/SEED beside that file.
_PLAN_COLUMNS, _RUN_DEPTH = {b"label", b"task", b"seed", b"state", b"folder"}, 3


def read_scores(
    *sources: str | Path | pd.DataFrame, columns: Mapping[str, str] | None = None
) -> Scores:
    """Scores from long tables (files or data frames) and folders.

    A folder is searched for run folders, and if it has none, for tables. A run's agent is its
    label, or else its algorithm with the settings in which it differs from the other runs.
    `columns` names a table's column for `agent`, `task`, `seed`, `env_step` or `return`.
    """
    if not sources:
        raise InputError("Name at least one run folder or score table.")
    folders: dict[Path, Path] = {}
    searched, others = [], []
    for source in sources:
        if not isinstance(source, pd.DataFrame) and (found := _run_folders(Path(source))):
            folders |= {folder.resolve(): folder for folder in found}
            searched.append(Path(source).resolve())
        else:
            others.append(source)
    parts = read_sources(others, columns)
    raw = (columns or {}).get("return") == "return"
    theirs = {agent for part in parts for agent in part.runs["agent"]}
    ours = _read_runs(list(folders.values()), raw, theirs)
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


@dataclass(frozen=True)
class _Run:
    folder: Path
    name: str | None
    settings: dict[str, Any]
    state: str
    labelled: dict[str, Any]

    @property
    def key(self) -> dict[str, str]:
        task, seed = self.settings["task"], self.settings["seed"]
        return {"agent": str(self.name), "task": str(task), "seed": str(seed)}


def _read_runs(folders: list[Path], raw: bool, theirs: set[str]) -> Iterator[Scores]:
    """One `Scores` for the runs with raw returns, and one for those with normalised scores."""
    runs = _named([_open(folder) for folder in folders], theirs)
    notes = list(_remarks(runs))
    by_measure: dict[str, list[tuple[_Run, pd.DataFrame]]] = defaultdict(list)
    with progress("Reading runs", len(runs)) as advance:
        for run in runs:
            normalized = "human_normalized" in columns_of(run.key["task"], 0) and not raw
            scores = _evaluations(run, "human_normalized" if normalized else "return", notes)
            by_measure[NORMALIZED if normalized else RETURN].append((run, scores))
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


def _open(folder: Path) -> _Run:
    record = RunFolder(folder).record()
    if absent := set(RUN) - record["settings"].keys():
        raise InputError(f"{folder / 'run.json'} has no {min(absent)}. Restore it from a backup.")
    labelled = RunFolder(folder).label_settings()
    return _Run(
        folder, record.get("label"), record["settings"] | labelled, record["state"], labelled
    )


def _named(runs: list[_Run], taken: set[str]) -> list[_Run]:
    """Only a label can join runs to an agent of a table, whose names are `taken`."""
    unlabelled = [run for run in runs if not run.name]
    for incidental in (False, True):  # Such as `steps`: only where two runs would share a name.
        differing = _differing(unlabelled, incidental)
        named = [replace(run, name=run.name or _name(run, differing, taken)) for run in runs]
        folders: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for run in named:
            folders[tuple(run.key.values())].append(run.folder)
        clashes = [(key, found) for key, found in folders.items() if len(found) > 1]
        if not clashes:
            return named
    (agent, task, seed), (one, other, *_) = clashes[0]
    raise InputError(
        f"{one} and {other} both hold {agent!r} on {task} with seed {seed}. "
        "Leave one out, or give them different labels."
    )


def _differing(runs: Sequence[_Run], incidental: bool) -> dict[str, list[str]]:
    """By algorithm, the settings that vary within a task. Presets vary others between tasks."""
    seen: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for run in runs:
        for name in (run.settings if incidental else run.labelled).keys() - {"seed"}:
            seen[run.settings["agent"], run.key["task"], name].add(repr(run.settings[name]))
    differing: dict[str, list[str]] = defaultdict(list)
    for agent, name in sorted({(a, name) for (a, _, name), v in seen.items() if len(v) > 1}):
        differing[agent].append(name)
    return differing


def _name(run: _Run, differing: Mapping[str, list[str]], taken: set[str]) -> str:
    values = {name: run.settings.get(name) for name in differing.get(run.settings["agent"], [])}
    told = {name: value for name, value in values.items() if value is not None}
    name = " ".join([run.settings["agent"], *(f"{n}={shown(v)}" for n, v in told.items())])
    return f"{name} (your runs)" if name in taken else name


def _remarks(runs: list[_Run]) -> Iterator[str]:
    for state in ("running", "interrupted", "failed"):
        if unfinished := [run.folder for run in runs if run.state == state]:
            yield f"{len(unfinished)} run(s) are marked {state}: {listed(unfinished, most=3)}."
    by_name = [replace(run, settings=run.settings | {"agent": run.name}) for run in runs]
    for name, settings in _differing(by_name, False).items():
        yield f"Runs labelled {name!r} count as one agent, yet differ in {listed(settings)}."


def _evaluations(run: _Run, score: str, notes: list[str]) -> pd.DataFrame:
    table = _table(run.folder / "evaluations.csv")
    if table is None:
        return pd.DataFrame({"env_step": [], "return": []})
    steps, scores = (table.numbers(table.column(name)) for name in ("env_step", score))
    frame = pd.DataFrame({"env_step": steps, "return": scores})
    if frame.isna().any(axis=None):
        notes.append(f"Skipped evaluations without a score in {table.name}.")
    return frame.dropna()


def _resets(run: _Run) -> pd.DataFrame:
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


def _stacked(frames: Sequence[tuple[_Run, pd.DataFrame]]) -> pd.DataFrame:
    by_run = {tuple(run.key.values()): frame for run, frame in frames}
    stacked = pd.concat(by_run, names=RUN).reset_index(RUN).reset_index(drop=True)
    return stacked.astype(dict.fromkeys(RUN, "str"))
