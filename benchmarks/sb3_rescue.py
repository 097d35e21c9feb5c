"""Does the callback rescue a heavily primed Stable-Baselines3 agent?

A small DQN on CartPole. The two primed arms share their run up to the reset, where it is saved and
loaded. It takes about 3 minutes of one core, and resumes if it is run again:

    make install-torch && .venv-torch/bin/python benchmarks/sb3_rescue.py [FOLDER [SEED...]]
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import torch
from stable_baselines3 import DQN

from primacy import stats
from primacy.files import write_json
from primacy.resets import Reset
from primacy.resets.sb3 import ResetCallback

TASK = "CartPole-v1"
SEEDS = (0, 1, 2, 3, 4)
PRIMING_TRANSITIONS, PRIMING_UPDATES = 100, 2_000
RESET_AT, END, SCORED = 1_500, 4_000, 1_000
ROUND = 100  # So many steps, then so many updates, and then the target is copied.


def new_agent(seed: int) -> DQN:
    return DQN(
        "MlpPolicy",
        TASK,
        learning_rate=2e-3,
        batch_size=64,
        buffer_size=END,
        learning_starts=1_000,
        train_freq=ROUND,
        gradient_steps=ROUND,
        target_update_interval=ROUND,
        exploration_initial_eps=0.05,
        exploration_final_eps=0.05,
        policy_kwargs={"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}},
        seed=seed,
        device="cpu",
    )


def primed_agent(seed: int) -> DQN:
    """The target follows after every update, which does the harm in few updates."""
    model = new_agent(seed).learn(PRIMING_TRANSITIONS)
    for _ in range(PRIMING_UPDATES):
        model.train(1, model.batch_size)
        model.q_net_target.load_state_dict(model.q_net.state_dict())
    return model


def final_score(model: DQN, callback: ResetCallback | None = None) -> float:
    """Train to the end, and average the training episodes that ended in the last steps."""
    model.learn(END - SCORED - model.num_timesteps, callback, reset_num_timesteps=False)
    returns = model.get_env().get_attr("episode_returns")[0]
    earlier = len(returns)
    model.learn(SCORED, callback, reset_num_timesteps=False)
    return float(np.mean(returns[earlier:]))


def one_seed(seed: int, out: Path) -> dict[str, float]:
    result, agent, buffer = (out / f"{seed}.{suffix}" for suffix in ("json", "zip", "pkl"))
    if not result.exists():
        trunk = primed_agent(seed).learn(RESET_AT - PRIMING_TRANSITIONS, reset_num_timesteps=False)
        trunk.save(agent)
        trunk.save_replay_buffer(buffer)
        scores = {"Not primed": final_score(new_agent(seed))}
        arms = {"Primed": None, "Primed, then reset": ResetCallback(Reset(at=RESET_AT))}
        for arm, callback in arms.items():
            model = DQN.load(agent, gymnasium.make(TASK), device="cpu")
            model.load_replay_buffer(buffer)
            scores[arm] = final_score(model, callback)
        write_json(result, scores)
        print(seed, scores, file=sys.stderr)
    return json.loads(result.read_text())


def main(folder: str = "out/sb3-rescue", *seeds: str) -> None:
    torch.set_num_threads(1)
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = [one_seed(int(seed), Path(folder)) for seed in seeds or SEEDS]
    runs = pd.DataFrame(rows).melt(var_name="agent", value_name="return").assign(task=TASK)
    means = stats.aggregate(runs).query("metric == 'mean'").set_index("agent")
    print("| Agent | Return, by seed | Mean (95% interval) |\n| --- | --- | --- |")
    for arm, scores in runs.groupby("agent", sort=False)["return"]:
        mean, low, high = means.loc[arm, ["estimate", "low", "high"]]
        each = ", ".join(f"{score:.0f}" for score in scores)
        print(f"| {arm} | {each} | {mean:.0f} ({low:.0f} to {high:.0f}) |")


if __name__ == "__main__":
    main(*sys.argv[1:])
