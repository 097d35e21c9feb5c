"""What does an added reset do for a primed PyTorch SAC, and what does it cost a healthy one?

Each seed trains four small agents: primed or not, and with one full reset or none. Two imports and
two lines are marked `# Added`. Finished runs are kept, so it resumes if it is run again:

    make install-torch && .venv-torch/bin/python benchmarks/torch_sac.py
"""

import copy
import dataclasses
import itertools
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import tyro
from torch import Tensor, nn, optim

from primacy import stats
from primacy.files import write_json
from primacy.resets import Reset  # Added
from primacy.resets.torch import Resetter  # Added

WIDTH, BATCH, RATE, DISCOUNT, TAU = 64, 64, 1e-3, 0.99, 0.005
PRIMING_TRANSITIONS = 100
ARMS = {
    "Healthy": (False, False),
    "Healthy, reset": (False, True),
    "Primed": (True, False),
    "Primed, reset": (True, True),
}


@dataclass(frozen=True)
class Design:
    """Steps are decisions. The reset comes at 40% of them.

    Attributes:
        task: A DeepMind Control domain and task.
        priming: Updates on the first 100 transitions.
        episodes: How many evaluate the final policy.
    """

    task: str = "cartpole-swingup"
    action_repeat: int = 4
    steps: int = 12_000
    random_steps: int = 1_000
    replay_ratio: int = 4
    priming: int = 50_000
    episodes: int = 10


class Task:
    def __init__(self, design: Design, seed: int) -> None:
        os.environ.setdefault("MUJOCO_GL", "disable")
        from dm_control import suite

        self._env = suite.load(*design.task.split("-"), task_kwargs={"random": seed})
        self._repeat, self.actions = design.action_repeat, self._env.action_spec().shape[0]

    def start(self) -> Tensor:
        return self._observation(self._env.reset())

    def step(self, action: Tensor) -> tuple[Tensor, float, bool]:
        """Episodes end only at their time limit."""
        reward = 0.0
        for _ in range(self._repeat):
            moment = self._env.step(action.numpy())
            reward += moment.reward
            if moment.last():
                break
        return self._observation(moment), reward, moment.last()

    def _observation(self, moment: Any) -> Tensor:
        return torch.tensor(np.hstack([np.ravel(x) for x in moment.observation.values()])).float()


def network(inputs: int, outputs: int, gain: float) -> nn.Sequential:
    """Initialised in the constructor, as in many scripts. The Resetter sees that by itself."""
    layers = [nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, outputs)]
    for layer, own in zip(layers, (2**0.5, 2**0.5, gain), strict=True):
        nn.init.orthogonal_(layer.weight, own)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


class Sac:
    def __init__(self, observations: int, actions: int) -> None:
        self.actor = network(observations, 2 * actions, 0.01)
        self.critics = nn.ModuleList(network(observations + actions, 1, 1) for _ in range(2))
        self.log_alpha = torch.zeros((), requires_grad=True)
        self.networks = {"actor": self.actor, "critics": self.critics, "log_alpha": self.log_alpha}
        self.targets = {"critics": copy.deepcopy(self.critics).requires_grad_(False)}
        groups = self.critics.parameters(), [*self.actor.parameters(), self.log_alpha]
        self.optimizers = [optim.Adam(group, RATE, fused=True) for group in groups]
        self._entropy = -actions / 2

    def act(self, observations: Tensor, noise: float = 1.0) -> tuple[Tensor, Tensor]:
        """Actions, and their log densities."""
        mean, log_std = self.actor(observations).chunk(2, dim=-1)
        log_std, draw = log_std.clamp(-10, 2), noise * torch.randn_like(mean)
        raw = mean + log_std.exp() * draw
        squashing = 2 * (np.log(2) - raw - nn.functional.softplus(-2 * raw))
        return raw.tanh(), (-(draw**2 + np.log(2 * np.pi)) / 2 - log_std - squashing).sum(dim=-1)

    def update(self, seen: Tensor, actions: Tensor, rewards: Tensor, following: Tensor) -> None:
        alpha, target = self.log_alpha.detach().exp(), self.targets["critics"]
        with torch.no_grad():
            next_actions, log_density = self.act(following)
            soft = values(target, following, next_actions).amin(dim=0) - alpha * log_density
        errors = values(self.critics, seen, actions) - (rewards + DISCOUNT * soft)
        apply_gradients(self.optimizers[0], errors.square().sum(dim=0).mean())
        chosen, log_density = self.act(seen)
        actor_loss = alpha * log_density - values(self.critics, seen, chosen).amin(dim=0)
        alpha_loss = self.log_alpha.exp() * (-log_density.detach() - self._entropy)
        apply_gradients(self.optimizers[1], (actor_loss + alpha_loss).mean())
        for slow, weight in zip(target.parameters(), self.critics.parameters(), strict=True):
            slow.lerp_(weight.detach(), TAU)


def values(critics: nn.ModuleList, observations: Tensor, actions: Tensor) -> Tensor:
    inputs = torch.cat([observations, actions], dim=-1)
    return torch.stack([critic(inputs)[:, 0] for critic in critics])


def apply_gradients(optimizer: optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


def train(design: Design, seed: int, primed: bool, reset: Reset) -> Sac:
    torch.manual_seed(seed)
    task = Task(design, seed)
    seen = task.start()
    agent = Sac(len(seen), task.actions)
    resetter = Resetter(reset, agent.networks, agent.optimizers, agent.targets)  # Added
    shapes = seen.shape, (task.actions,), (), seen.shape
    buffer = [torch.zeros(design.steps, *shape) for shape in shapes]
    for step in range(1, design.steps + 1):
        with torch.no_grad():
            exploring = step <= design.random_steps
            action = 2 * torch.rand(task.actions) - 1 if exploring else agent.act(seen)[0]
        following, reward, over = task.step(action)
        for column, value in zip(buffer, (seen, action, reward, following), strict=True):
            column[step - 1] = value
        seen = task.start() if over else following
        priming = design.priming if primed and step == PRIMING_TRANSITIONS else 0
        for _ in range(priming + (0 if exploring else design.replay_ratio)):
            rows = torch.randint(step, (BATCH,))
            agent.update(*(column[rows] for column in buffer))
        resetter.step(step)  # Added
    return agent


@torch.no_grad()
def evaluate(agent: Sac, design: Design, seed: int) -> float:
    task, total = Task(design, 1_000_000 + seed), 0.0
    for _ in range(design.episodes):
        seen, over = task.start(), False
        while not over:
            seen, reward, over = task.step(agent.act(seen, noise=0)[0])
            total += reward
    return total / design.episodes


def score(design: Design, seed: int, arm: str, out: Path) -> float:
    path, settings = (
        out / f"{arm.lower().replace(', ', '-')}-{seed}.json",
        dataclasses.asdict(design),
    )
    if not path.exists():
        primed, with_reset = ARMS[arm]
        reset = Reset(at=round(0.4 * design.steps) if with_reset else design.steps + 1)
        found = evaluate(train(design, seed, primed, reset), design, seed)
        write_json(path, {"design": settings, "return": found})
        print(f"Seed {seed}, {arm}: {found:.0f}", file=sys.stderr)
    stored = json.loads(path.read_text())
    if stored["design"] != settings:
        sys.exit(f"{path} comes from another design. Choose another --out.")
    return stored["return"]


def main(design: Design, seeds: int = 10, out: Path = Path("out/torch-sac")) -> None:
    """Print each final return, and with 95% intervals the means and the gains from the reset."""
    torch.set_num_threads(1)
    out.mkdir(parents=True, exist_ok=True)
    runs = pd.DataFrame(
        {"agent": arm, "task": design.task, "seed": seed, "return": score(design, seed, arm, out)}
        for seed, arm in itertools.product(range(seeds), ARMS)
    )
    pairs = [(f"{arm}, reset", arm) for arm in ("Healthy", "Primed")]
    means = stats.aggregate(runs).query("metric == 'mean'")
    for table in (
        runs.pivot(index="seed", columns="agent", values="return"),
        means.set_index("agent")[["estimate", "low", "high"]],
        stats.mean_difference(runs, pairs=pairs)[["agent", "baseline", "estimate", "low", "high"]],
    ):
        print(table.round().to_string(), end="\n\n")


if __name__ == "__main__":
    tyro.cli(main, config=(tyro.conf.OmitArgPrefixes,))
