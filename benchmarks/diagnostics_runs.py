"""Small SAC runs that branch: one branch goes on as it is, and the other after one full reset.

`diagnostics_evidence.py` scores them.
"""

import dataclasses
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import jax
import pandas as pd

from primacy import deep
from primacy.deep.interventions.own import described
from primacy.deep.interventions.periodic import PeriodicReset
from primacy.deep.interventions.redrawing import train_other
from primacy.deep.runs.folder import RunFolder
from primacy.files import write_csv
from primacy.resets import Reset

# Each task's number of seeds, and its lowest and highest return. The thresholds under test were
# fitted to the last two tasks and walker-stand, with other seeds and the preset `small`.
TASKS = {
    "dmc:ball_in_cup-catch": (3, 0, 1_000),
    "dmc:cartpole-balance": (3, 0, 1_000),
    "dmc:cartpole-balance_sparse": (3, 0, 1_000),
    "gym:InvertedPendulum-v5": (3, 0, 1_000),
    "dmc:cartpole-swingup": (3, 0, 1_000),
    "gym:Pendulum-v1": (3, -1_600, 0),
}
FIRST_SEED, PRIMING = 600, (0, 500, 5_000)  # A seed's priming is PRIMING[seed % 3].
BRANCH, END, SCORED = 1_000, 2_500, 500  # In decisions. A score is that of the last episodes.
PROBE_UPDATES, PROBE_EPISODES = BRANCH, 3
AGENT = {"hidden_width": 64, "replay_ratio": 2, "eval_episodes": 0}  # On top of the preset `fast`.


@dataclass(frozen=True)
class Probe(deep.Intervention):
    """At the end, a fresh agent trains on a copy of the buffer, and both agents are evaluated."""

    def init(self, learner: deep.Learner, state: deep.LearnerState) -> int:
        return 0

    def due(self, clock: deep.Clock, memory: int) -> bool:
        return clock.decisions == BRANCH and not memory

    def apply(self, moment: deep.Moment, memory: int) -> tuple[deep.LearnerState, int]:
        state = jax.tree.map(jax.numpy.copy, moment.state)
        _, fresh = train_other(moment.learner, state, moment.fresh_agent(), PROBE_UPDATES)
        agents = {"incumbent": moment.state.agent, "fresh_copy": fresh}
        moment.record("probe", **{n: moment.evaluate(a, PROBE_EPISODES) for n, a in agents.items()})
        return moment.state, 1


def train_branches(task: str, seed: int, folder: Path) -> None:
    repeat = 8 if task.startswith("dmc:") else 1
    chosen = {"action_repeat": repeat, "steps": BRANCH * repeat, "prime_updates": PRIMING[seed % 3]}
    trunk = deep.configure("sac", task, "fast", seed=seed, **AGENT, **chosen)
    whole = dataclasses.replace(trunk, steps=END * repeat)
    # No reset fires at the end of a run, so only the branch called "reset" gets one.
    reset, never = (
        {"probe": Probe(), "reset": PeriodicReset(Reset(at=s.steps))} for s in (trunk, whole)
    )
    deep.train(trunk, folder / "trunk", interventions=reset)
    for name, interventions in {"kept": never, "reset": reset}.items():
        if not (folder / name).exists():
            shutil.copytree(folder / "trunk", folder / "copy", dirs_exist_ok=True)
            RunFolder(folder / "copy").write(
                whole, name, "interrupted", "", described(interventions)
            )
            (folder / "copy").rename(folder / name)
        deep.train(whole, folder / name, label=name, interventions=interventions)


def score(run: Path, share: float) -> float:
    """The mean return of the training episodes in the last `share` of a run."""
    episodes = pd.read_csv(run / "episodes.csv")
    late = episodes["env_step"] > (1 - share) * episodes["env_step"].max()
    return episodes["return"][late].mean()


def one_run(task: str, seed: int, out: Path) -> pd.DataFrame:
    folder = out / f"{task.partition(':')[2]}-{seed}"
    if not (folder / "result.csv").exists():
        print(folder, file=sys.stderr)
        train_branches(task, seed, folder)
        row = {
            "task": task,
            "seed": seed,
            "priming": PRIMING[seed % 3],
            "before": score(folder / "trunk", 1 / 3),
            **{name: score(folder / name, SCORED / END) for name in ("kept", "reset")},
            **pd.read_csv(folder / "trunk" / "probe.csv").iloc[0][["incumbent", "fresh_copy"]],
        }
        write_csv(folder / "result.csv", deep.diagnose(folder / "trunk").table.assign(**row))
    return pd.read_csv(folder / "result.csv")


def all_runs(out: Path) -> pd.DataFrame:
    """A row for each run. Finished ones are read, and interrupted ones resume."""
    plan = [(task, FIRST_SEED + n) for task, own in TASKS.items() for n in range(own[0])]
    return pd.concat([one_run(task, seed, out) for task, seed in plan], ignore_index=True)
