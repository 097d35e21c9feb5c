"""From a sweep to its runs, each with checked settings, a label and a folder."""

import math
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

from primacy.deep.settings.configure import configure
from primacy.deep.settings.fields import checked, fields_of
from primacy.deep.settings.settings import LoopSettings, Settings
from primacy.errors import InputError, unknown_name
from primacy.sweeps.definition import Sweep

MAX_RUNS = 100_000

_ARM_KEYS = ("agents", "tasks", "seeds", "grid", "per_task", "buffer_from_arm")


@dataclass(frozen=True)
class PlannedRun:
    """`donor` is the folder of the run that must finish first."""

    label: str
    arm: str
    settings: Settings
    folder: Path
    donor: Path | None = None

    def __str__(self) -> str:
        return f"{self.label} on {self.settings.task}, seed {self.settings.seed}"


def plan_runs(sweep: Sweep, out: Path) -> list[PlannedRun]:
    """Every run, seed by seed, so that a sweep cut short has all its arms."""
    arms = {name: _Arm.of(sweep, name) for name in sweep.arms or [""]}
    if (count := sum(arm.size for arm in arms.values())) > MAX_RUNS:
        raise InputError(f"The sweep has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    tasks = {task for arm in arms.values() for task in arm.tasks}
    if unknown := sweep.per_task.keys() - tasks:
        raise unknown_name("task in per_task", min(unknown), tasks)
    several = len({agent for arm in arms.values() for agent in arm.agents}) > 1
    variants = [run for arm in arms.values() for run in _variants(sweep, arm, out, several)]
    _refuse_shared_folders(variants)
    variants = [_with_donor(run, arms, variants) for run in variants]
    runs = [_seeded(run, seed) for run in variants for seed in arms[run.arm].seeds]
    return sorted(runs, key=lambda run: run.settings.seed)


@dataclass(frozen=True)
class _Arm:
    name: str
    agents: list[str]
    tasks: list[str]
    seeds: list[int]
    grid: dict[str, list[Any]]
    settings: dict[str, Any]
    per_task: Mapping[str, Any]
    donor: str | None

    @classmethod
    def of(cls, sweep: Sweep, name: str) -> "_Arm":
        own = sweep.arms.get(name, {})
        grid = {**sweep.grid, **own.get("grid", {})}
        arm = cls(
            name,
            agents=_distinct(own.get("agents", sweep.agents), "agents", str),
            tasks=_distinct(own.get("tasks", sweep.tasks), "tasks", str),
            seeds=_seeds(own.get("seeds", sweep.seeds)),
            grid={key: _distinct(values, f"grid.{key}") for key, values in grid.items()},
            settings={key: value for key, value in own.items() if key not in _ARM_KEYS},
            per_task=own.get("per_task", {}),
            donor=str(own["buffer_from_arm"]) if "buffer_from_arm" in own else None,
        )
        if unknown := arm.per_task.keys() - arm.tasks:
            raise unknown_name(f"task in arms.{name}.per_task", min(unknown), arm.tasks)
        return arm

    @property
    def size(self) -> int:
        points = math.prod(map(len, self.grid.values()))
        return len(self.agents) * len(self.tasks) * len(self.seeds) * points


def _variants(sweep: Sweep, arm: _Arm, out: Path, name_agent: bool) -> Iterator[PlannedRun]:
    """The arm's runs without their seeds."""
    for agent, task, *values in product(arm.agents, arm.tasks, *arm.grid.values()):
        point = dict(zip(arm.grid, values, strict=True))
        words = [agent, arm.name, *(f"{key}={shown(value)}" for key, value in point.items())]
        label = " ".join(filter(None, words if name_agent or not arm.name else words[1:]))
        try:
            settings = configure(agent, task, **_overrides(sweep, arm, task, point))
        except InputError as error:
            raise InputError(f"In {label} on {task}: {error}") from error
        if settings.interventions and not arm.name and "interventions" not in point:
            label += f" interventions={shown(settings.interventions)}"  # It is not the plain agent.
        name = " ".join(filter(None, [*words[:2], *sorted(words[2:])]))  # In any order of the grid.
        folder = out / _slug(name) / _slug(task)
        yield PlannedRun(label, arm.name, settings, folder)


def _overrides(sweep: Sweep, arm: _Arm, task: str, point: dict[str, Any]) -> dict[str, Any]:
    fixed = {
        **sweep.settings,
        **sweep.per_task.get(task, {}),
        **arm.settings,
        **arm.per_task.get(task, {}),
    }
    if both := fixed.keys() & point.keys():
        raise InputError(f"{min(both)} is in the grid and is also given one value. Remove one.")
    given = {"preset": sweep.preset} | fixed | point
    if misplaced := given.keys() & {"agent", "task", "seed", "agents", "tasks", "seeds"}:
        name = min(misplaced)
        raise InputError(
            f"{name} is no setting. Give `{name.rstrip('s')}s` above the first [table]."
        )
    return given | {"preset": str(given["preset"])}


def _with_donor(run: PlannedRun, arms: dict[str, _Arm], runs: list[PlannedRun]) -> PlannedRun:
    if (name := arms[run.arm].donor) is None:
        return run
    if name not in arms:
        raise unknown_name("arm in buffer_from_arm", name, arms)
    shared = ["agent", "task", *(arms[name].grid.keys() & arms[run.arm].grid.keys())]
    ours = run.settings.flat()
    donors = [r for r in runs if r.arm == name]
    donors = [r for r in donors if all(r.settings.flat()[key] == ours[key] for key in shared)]
    lacking = set(arms[run.arm].seeds) - set(arms[name].seeds)
    if len(donors) != 1 or lacking or arms[name].donor is not None:
        raise InputError(
            f"Arm {run.arm!r} needs exactly one run of arm {name!r} for each seed on "
            f"{run.settings.task}, and that arm must collect its own buffer."
        )
    return replace(run, donor=donors[0].folder)


def _seeded(run: PlannedRun, seed: int) -> PlannedRun:
    donor = run.donor and run.donor / f"seed-{seed}"
    buffer_from = str(donor.resolve()) if donor else run.settings.buffer_from
    settings = replace(run.settings, seed=seed, buffer_from=buffer_from)
    return replace(run, settings=settings, folder=run.folder / f"seed-{seed}", donor=donor)


def _refuse_shared_folders(runs: list[PlannedRun]) -> None:
    taken: dict[str, PlannedRun] = {}
    for run in runs:
        # Case does not tell folders apart on macOS and Windows.
        if (other := taken.setdefault(str(run.folder).casefold(), run)) is not run:
            raise InputError(f"{other.label!r} and {run.label!r} would share a folder. Rename one.")


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, Integral) and not isinstance(seeds, bool) and 0 < int(seeds) <= MAX_RUNS:
        return list(range(seeds))
    if not isinstance(seeds, list | tuple | range):
        raise InputError(f"seeds must be a list, or a count from 1 to {MAX_RUNS:,}, not {seeds!r}.")
    return [checked(fields_of(LoopSettings)["seed"], seed) for seed in _distinct(seeds, "seeds")]


def _distinct(values: Any, name: str, kind: type = object) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    items = list(values) if isinstance(values, list | tuple | range) else [values]
    if not items or not all(isinstance(item, kind) for item in items):
        raise InputError(f"{name} must list one or more {'names' if kind is str else 'values'}.")
    if len(set(map(shown, items))) < len(items):
        raise InputError(f"{name} lists a value twice. Remove the repeat.")
    return items


def shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(shown, value)) or "none"
    if isinstance(value, Mapping):
        return shown([f"{key}={shown(each)}" for key, each in value.items()])
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _slug(text: str) -> str:
    """A name that is safe as one folder on any system."""
    slug = re.sub(r"[^\w.+-]+", "_", text.replace("=", "-")).strip(".")
    return slug if len(slug) <= 80 else f"{slug[:71]}-{zlib.crc32(text.encode()):08x}"
