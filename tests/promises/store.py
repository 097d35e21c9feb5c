"""Save an example of each format, all simulated. Run it when a format's version goes up:

    PYTHONPATH=tests python tests/promises/store.py tests/promises/stored/VERSION

The examples of a release are never changed or removed.
"""

import sys
from pathlib import Path

from deep.own_parts import Plain
from deep.tiny_runs import tiny
from hierarchy.invented import study

from primacy import choice, deep, studies

SMALL = {"batch_size": 4, "hidden_width": 8, "eval_episodes": 1, "n_step": 2}
DRQ = {"action_repeat": 100, "steps": 3_000, "warmup_steps": 500, "eval_every": 1_500}
DRQ |= {"buffer_size": 16, "channels": 2, "image_size": 8, "encoder_layers": 1, "feature_size": 4}
SPR = {"steps": 120, "warmup_steps": 50, "eval_every": 60, "atoms": 5}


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
    for spare in [out / ".primacy" / "folder.lock", *sorted(out.glob("checkpoints/*"))[:-1]]:
        spare.unlink(missing_ok=True)


def store_hierarchy(out):
    """A fit by NUTS, with a term between people and one within them."""
    trials = choice.Trials(study(6))
    nuts = choice.Nuts(chains=2, draws=200, effective_draws=50)
    fitted = choice.fit(trials, "win-stay", method=nuts, effects="* ~ group + pill")
    choice.save_fits([fitted], out)
    study(6).to_csv(out / "trials.csv", index=False)
    (out / ".primacy" / "folder.lock").unlink(missing_ok=True)


def store(out):
    store_hierarchy(out / "hierarchy")
    store_own_parts(out / "own-parts")
    runs = {
        "sac": tiny("gym:deep.toy_tasks:Ledge-v0", reset="auto", reset_budget=5, seed=3),
        "drq": deep.configure(
            "drq", "dmc:cartpole-swingup", "small", reset_at=1_500, **SMALL, **DRQ
        ),
        "spr": deep.configure("spr", "gym:CartPole-v1", "vector", reset_at=60, **SMALL, **SPR),
    }
    for name, settings in runs.items():
        deep.train(settings, out / name, label=name)
        for spare in [
            out / name / ".primacy" / "folder.lock",
            *sorted((out / name).glob("checkpoints/*"))[:-1],
        ]:
            spare.unlink(missing_ok=True)
    bandit = choice.Bandit.from_problems(choice.draw_problems(3), participants=3, trials=10)
    truth = {"learning_rate": 0.4, "inverse_temperature": 2, "exploration": 0.1}
    simulation = choice.simulate_and_analyze("ric", bandit, truth)
    simulation.save(out / "simulation")
    choice.fit_models(simulation.trials, ["ric", "win-stay"]).save(out / "fits")
    studies.Sweep(
        agents=["sac"],
        tasks=["gym:Pendulum-v1"],
        seeds=[3, 5],
        preset="small",
        settings={"steps": 4_000},
        per_task={"gym:Pendulum-v1": {"n_step": 3}},
        grid={"replay_ratio": [1, 8]},
        arms={"donor": {}, "heir": {"buffer_from_arm": "donor", "reset_every": 1_000}},
        slurm={"minutes": 30},
    ).write(out / "sweep.toml")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
