"""Training only once the start that runs have in common until their first resets."""

import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.configure import configure
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.outputs import PRIVATE
from primacy.progress import log
from primacy.sweeps.definition import Sweep
from primacy.sweeps.plan import PlannedRun, plan_runs
from primacy.sweeps.running import sweep
from primacy.sweeps.states import state_of


@dataclass(frozen=True)
class _Fork:
    """`run` is the same as its trunk, a run without resets, up to `step`."""

    run: PlannedRun
    trunk: str
    step: int


def share_starts(definition: Sweep, out: Path) -> None:
    """Leave the new runs of a sweep checkpointed where they part. They end as they would have."""
    forks, trunks = _forks(plan_runs(definition, out)), out / PRIVATE / "shared-starts"
    while waiting := [fork for fork in forks if state_of(fork.run)[0] == "pending"]:
        soonest: dict[str, _Fork] = {}
        for fork in sorted(waiting, key=lambda fork: fork.step):
            soonest.setdefault(fork.trunk, fork)
        arms = {name: _arm(fork.run.settings, fork.step) for name, fork in soonest.items()}
        plan = Sweep(agents=definition.agents, tasks=definition.tasks, seeds=1, arms=arms)
        log.info("Training %d shared starts.", len(arms))
        grown = sweep(plan, trunks, overwrite=True).set_index("arm")
        due = [fork for fork in waiting if fork.step == soonest[fork.trunk].step]
        for fork in due:
            if grown.loc[fork.trunk, "state"] == "finished":  # If not, the run fails by itself.
                trunk = RunFolder(Path(str(grown.loc[fork.trunk, "folder"])))
                trunk.branch(RunFolder(fork.run.folder), fork.run.settings, fork.run.label)
        forks = [fork for fork in waiting if fork not in due]
    shutil.rmtree(trunks, ignore_errors=True)


def _forks(runs: list[PlannedRun]) -> list[_Fork]:
    families: dict[str, list[PlannedRun]] = defaultdict(list)
    for run in runs:
        if run.settings.shared_start()[1]:
            families[repr(_arm(run.settings, run.settings.steps))].append(run)
    forks = []
    for number, family in enumerate(f for f in families.values() if len(f) > 1):
        partings = [run.settings.shared_start()[1] for run in family]
        for run, parting in zip(family, partings, strict=True):
            s = run.settings
            step = min(parting, sorted(partings)[-2], s.steps - 1) // s.eval_every * s.eval_every
            if _can_end_at(s.shared_start()[0], step):
                forks.append(_Fork(run, f"shared start {number + 1}", step))
    return [fork for fork in forks if not RunFolder(fork.run.folder).exists]


def _can_end_at(trunk: Settings, step: int) -> bool:
    with suppress(InputError):
        return bool(step and configure(**trunk.replace(steps=step).flat()))
    return False


def _arm(s: Settings, steps: int) -> dict[str, Any]:
    kept = s.shared_start()[0].flat()
    lists = {f"{name}s": [kept.pop(name)] for name in ("agent", "task", "seed")}
    return kept | lists | {"steps": steps}
