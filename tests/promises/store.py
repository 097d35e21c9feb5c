"""Save examples of the formats, all simulated. Name those that are new or have changed:

    PYTHONPATH=tests python tests/promises/store.py tests/promises/stored/VERSION NAME...

The examples of a release are never changed or removed.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

from deep.own_parts import Plain
from deep.tiny_runs import TINY, tiny
from hierarchy.invented import study

from primacy import choice, deep, studies
from primacy.cli.main import main

STORED = Path(__file__).with_name("stored")
SMALL = {"batch_size": 4, "hidden_width": 8, "eval_episodes": 1, "n_step": 2}
DRQ = {"action_repeat": 100, "steps": 3_000, "warmup_steps": 500, "eval_every": 1_500}
DRQ |= {"buffer_size": 16, "channels": 2, "image_size": 8, "encoder_layers": 1, "feature_size": 4}
SPR = {"steps": 120, "warmup_steps": 50, "eval_every": 60, "atoms": 5}
RUNS = {
    "sac": lambda: tiny("gym:deep.toy_tasks:Ledge-v0", reset="auto", reset_budget=5, seed=3),
    "drq": lambda: deep.configure(
        "drq", "dmc:cartpole-swingup", "small", reset_at=1_500, **SMALL, **DRQ
    ),
    "spr": lambda: deep.configure("spr", "gym:CartPole-v1", "vector", reset_at=60, **SMALL, **SPR),
    "xqc": lambda: deep.configure("xqc", "gym:Pendulum-v1", "small", **TINY | {"n_step": 1}),
    "lean": lambda: deep.configure("lean", "gym:Pendulum-v1", **TINY | {"atoms": 5}),
    "plasticity": lambda: tiny(
        layer_norm=True, interventions=["continual-backprop", "normalize-and-project"]
    ),
}
FITTING = "--model win-stay chance --starts 1"
# Results that users' own programs read. Each is made from the same trials.
RESULTS = {
    "analysis": "analyze",
    "comparison": f"compare {FITTING} --folds 2 --simulations 2",
    "recovery": f"recover {FITTING} --simulated-participants 10 --simulations 2",
}


def store_run(name, out):
    deep.train(RUNS[name](), out, label=name)


def store_own_parts(out):
    """A run with running statistics, normalising wrappers, and both kinds of own intervention."""
    settings = tiny(
        "deep.quirky_tasks:normalised",
        env_wrappers="deep.quirky_tasks:Bonus(amount=2)",
        normalize_observations=True,
        interventions="deep.own_parts:Shrink",
        shrink_rate=0.02,
    )
    deep.train(settings, out, interventions={"plain": Plain(0.25)})


def store_hierarchy(out):
    """A fit by NUTS, with a term between people and one within them."""
    trials = choice.Trials(study(6))
    nuts = choice.Nuts(chains=2, draws=200, effective_draws=50)
    fitted = choice.fit(trials, "win-stay", method=nuts, effects="* ~ group + pill")
    choice.save_fits([fitted], out)
    study(6).to_csv(out / "trials.csv", index=False)


def store_task(task, out):
    """Trials with a schedule, and with contexts or two stages."""
    main(
        ["simulate", "--task", task, "--model", "chance", "--participants", "2", "--out", str(out)]
    )


def store_result(name, out):
    command, *flags = RESULTS[name].split()
    main([command, str(STORED / "0.1.0/simulation/trials.csv"), *flags, "--out", str(out)])


def store_sweep(out):
    """A sweep's file and its finished runs."""
    arms = {"plain": {}, "reset": {"reset_at": 200}}
    tasks = ["gym:Pendulum-v1"]
    plan = studies.Sweep(
        agents=["sac"], tasks=tasks, seeds=1, preset="small", settings=TINY, arms=arms
    )
    studies.sweep(plan, out / "runs", workers=1)
    plan.write(out / "sweep.toml")


EXAMPLES = {
    **{name: partial(store_run, name) for name in RUNS},
    **{task: partial(store_task, task) for task in ("go-no-go", "two-step")},
    **{name: partial(store_result, name) for name in RESULTS},
    "own-parts": store_own_parts,
    "hierarchy": store_hierarchy,
    "sweep": store_sweep,
}


def prune(out):
    """Leave out what nothing reads back: locks, logs, pages and all but the last checkpoint."""
    for folder in out.rglob("checkpoints"):
        for spare in sorted(folder.iterdir())[:-1]:
            spare.unlink()
    for pattern in ("*.lock", "*.log", "log.txt", "*.html"):
        for spare in list(out.rglob(pattern)):
            spare.unlink()
    shutil.rmtree(out / "figures", ignore_errors=True)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        EXAMPLES[name](Path(sys.argv[1], name))
        prune(Path(sys.argv[1], name))
