"""The names of runs in a report. Runs share a name only if they are seeds of one learner."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from primacy.deep.runs.folder import RunFolder
from primacy.errors import InputError
from primacy.stats.scores import RUN
from primacy.sweeps.plan import shown


@dataclass(frozen=True)
class StoredRun:
    """What a run's record says. `learner` holds those of its settings that affect learning."""

    folder: Path
    label: str | None
    state: str
    settings: dict[str, Any]
    learner: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        record = RunFolder(folder).record()
        if absent := set(RUN) - record["settings"].keys():
            raise InputError(
                f"{folder / 'run.json'} has no {min(absent)}. Restore it from a backup."
            )
        learner = RunFolder(folder).label_settings()
        settings = record["settings"] | learner
        return cls(folder, record.get("label"), record["state"], settings, learner)

    @property
    def key(self) -> dict[str, str]:
        task, seed = self.settings["task"], self.settings["seed"]
        return {"agent": str(self.label), "task": str(task), "seed": str(seed)}


def labelled(runs: Sequence[StoredRun], taken: Collection[str]) -> list[StoredRun]:
    """Each run under its label or else its agent, with the settings that tell it from namesakes.

    Only a label can join runs to an agent of a table, whose names are `taken`.
    """
    namesakes: dict[tuple[bool, str], list[StoredRun]] = defaultdict(list)
    for run in runs:
        namesakes[bool(run.label), run.label or run.settings["agent"]].append(run)
    labels = {}
    for (given, name), group in namesakes.items():
        varying = _varying(group, [run.learner for run in group])
        if _clash([replace(run, label=_label(name, run, varying)) for run in group]):
            varying = _varying(group, [run.settings for run in group])  # Such as `steps`.
        for run in group:
            label = _label(name, run, varying if given else varying | {"interventions"})
            labels[run.folder] = label if given or label not in taken else f"{label} (your runs)"
    named = [replace(run, label=labels[run.folder]) for run in runs]
    if clash := _clash(named):
        (one, other), (agent, task, seed) = clash, clash[0].key.values()
        raise InputError(
            f"{one.folder} and {other.folder} both hold {agent!r} on {task} with seed {seed}. "
            "Leave one out, or give them different labels."
        )
    return named


def _varying(runs: Sequence[StoredRun], settings: Sequence[dict[str, Any]]) -> set[str]:
    """The settings that vary within a task. Presets vary others between tasks, but no method."""
    names = {name for each in settings for name in each} - {"seed"}
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run, values in zip(runs, settings, strict=True):
        for name in names:
            task = "" if name == "interventions" else run.key["task"]
            seen[task, name].add(repr(values.get(name)))
    return {name for (_, name), values in seen.items() if len(values) > 1}


def _label(name: str, run: StoredRun, mentioned: set[str]) -> str:
    values = {each: run.settings.get(each) for each in sorted(mentioned)}
    return " ".join([name, *(f"{n}={shown(v)}" for n, v in values.items() if v is not None)])


def _clash(runs: Sequence[StoredRun]) -> tuple[StoredRun, StoredRun] | None:
    first: dict[tuple[str, ...], StoredRun] = {}
    for run in runs:
        if (other := first.setdefault(tuple(run.key.values()), run)) is not run:
            return other, run
    return None
