"""Training only once the start that runs have in common until an intervention parts them."""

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
    """`run` is the same as its trunk, a run of `settings`, up to `step`."""

    run: PlannedRun
    trunk: str
    settings: Settings
    step: int


def share_starts(definition: Sweep, out: Path) -> None:
    """Leave the new runs of a sweep checkpointed where they part. They end as they would have."""
    forks, trunks = _forks(plan_runs(definition, out)), out / PRIVATE / "shared-starts"
    while waiting := [fork for fork in forks if state_of(fork.run)[0] == "pending"]:
        soonest: dict[str, _Fork] = {}
        for fork in sorted(waiting, key=lambda fork: fork.step):
            soonest.setdefault(fork.trunk, fork)
        arms = {name: _arm(fork) for name, fork in soonest.items()}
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
    families: dict[Settings, list[tuple[PlannedRun, int]]] = defaultdict(list)
    for run in runs:
        trunk, parting = run.settings.shared_start()
        if parting:
            families[trunk].append((run, parting))
    forks = []
    shared = {trunk: family for trunk, family in families.items() if len(family) > 1}
    for number, (trunk, family) in enumerate(shared.items(), 1):
        last_with_company = sorted(parting for _, parting in family)[-2]
        for run, parting in family:
            latest = min(parting, last_with_company, trunk.steps - 1)
            step = latest // trunk.eval_every * trunk.eval_every
            if _can_end_at(trunk, step) and not RunFolder(run.folder).exists:
                forks.append(_Fork(run, f"shared start {number}", trunk, step))
    return forks


def _can_end_at(trunk: Settings, step: int) -> bool:
    with suppress(InputError):
        return bool(step and configure(**trunk.replace(steps=step).flat()))
    return False


def _arm(fork: _Fork) -> dict[str, Any]:
    kept = fork.settings.flat()
    lists = {f"{name}s": [kept.pop(name)] for name in ("agent", "task", "seed")}
    return kept | lists | {"steps": fork.step}
