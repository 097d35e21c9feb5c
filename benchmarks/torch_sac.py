"""What does an added reset do for a primed PyTorch SAC, and what does it cost a healthy one?

Each seed trains four small agents: primed or not, and with one full reset or none. Two imports and
three lines are marked `# Added`. Finished runs are kept, so it resumes if it is run again:

    make install-torch && .venv-torch/bin/python benchmarks/torch_sac.py
"""

import copy
import dataclasses
import itertools
import json
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
import tyro
from torch import Tensor, nn, optim

from primacy import stats
from primacy.files import write_json
from primacy.resets import Reset  # Added
from primacy.resets.torch import Resetter  # Added

WIDTH, BATCH, RATE, DISCOUNT, TAU, ACTOR_EVERY = 64, 64, 2e-3, 0.92, 0.1, 2
PRIMING_TRANSITIONS = 100
ARMS = "Healthy", "Primed"


@dataclass(frozen=True)
class Design:
    """Steps are decisions.

    Attributes:
        task: A DeepMind Control domain and task.
        priming: Updates on the first 100 transitions.
        episodes: How many evaluate the final policy.
    """

    task: str = "cartpole-swingup"
    action_repeat: int = 8
    steps: int = 2_250
    reset_at: int = 750
    random_steps: int = 125
    replay_ratio: int = 2
    priming: int = 4_000
    episodes: int = 5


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
        self.log_alpha = torch.tensor(math.log(0.1), requires_grad=True)
        self.networks = {"actor": self.actor, "critics": self.critics, "log_alpha": self.log_alpha}
        self.targets = {"critics": copy.deepcopy(self.critics).requires_grad_(False)}
        groups = self.critics.parameters(), [*self.actor.parameters(), self.log_alpha]
        self.optimizers = [optim.Adam(group, RATE, fused=True) for group in groups]
        self._entropy, self._updates = -actions / 2, 0
        slow = self.targets["critics"].parameters()
        self._followers = list(zip(slow, self.critics.parameters(), strict=True))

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
        self._updates += 1
        if self._updates % ACTOR_EVERY == 0:
            self._update_actor_and_targets(seen, alpha)

    def _update_actor_and_targets(self, seen: Tensor, alpha: Tensor) -> None:
        chosen, log_density = self.act(seen)
        actor_loss = alpha * log_density - values(self.critics, seen, chosen).amin(dim=0)
        alpha_loss = self.log_alpha.exp() * (-log_density.detach() - self._entropy)
        apply_gradients(self.optimizers[1], (actor_loss + alpha_loss).mean())
        for slow, weight in self._followers:
            slow.lerp_(weight.detach(), TAU)


def values(critics: nn.ModuleList, observations: Tensor, actions: Tensor) -> Tensor:
    inputs = torch.cat([observations, actions], dim=-1)
    return torch.stack([critic(inputs)[:, 0] for critic in critics])


def apply_gradients(optimizer: optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


class Run:
    def __init__(self, design: Design, seed: int, primed: bool) -> None:
        torch.manual_seed(seed)
        self.design, self.primed, self.step = design, primed, 0
        self.task = Task(design, seed)
        self.seen = self.task.start()
        self.agent = agent = Sac(len(self.seen), self.task.actions)
        reset = Reset(at=design.reset_at)  # Added
        self.resetter = Resetter(reset, agent.networks, agent.optimizers, agent.targets)  # Added
        shapes = self.seen.shape, (self.task.actions,), (), self.seen.shape
        self.buffer = [torch.zeros(design.steps, *shape) for shape in shapes]

    def train(self, until: int, with_reset: bool) -> Self:
        design = self.design
        while self.step < until:
            if with_reset:
                self.resetter.step(self.step)  # Added
            exploring = self.step < design.random_steps
            self._collect(exploring)
            priming = design.priming if self.primed and self.step == PRIMING_TRANSITIONS else 0
            for _ in range(priming + (0 if exploring else design.replay_ratio)):
                rows = torch.randint(self.step, (BATCH,))
                self.agent.update(*(column[rows] for column in self.buffer))
        return self

    @torch.no_grad()
    def _collect(self, exploring: bool) -> None:
        task, seen = self.task, self.seen
        action = 2 * torch.rand(task.actions) - 1 if exploring else self.agent.act(seen)[0]
        following, reward, over = task.step(action)
        for column, value in zip(self.buffer, (seen, action, reward, following), strict=True):
            column[self.step] = value
        self.seen, self.step = task.start() if over else following, self.step + 1


@torch.no_grad()
def evaluate(agent: Sac, design: Design, seed: int) -> float:
    task, total = Task(design, 1_000_000 + seed), 0.0
    for _ in range(design.episodes):
        seen, over = task.start(), False
        while not over:
            seen, reward, over = task.step(agent.act(seen, noise=0)[0])
            total += reward
    return float(total / design.episodes)


def scores(design: Design, seed: int, arm: str, out: Path) -> dict[str, float]:
    """The final return without the reset and with it. The two share their run until then."""
    path, settings = out / f"{arm.lower()}-{seed}.json", dataclasses.asdict(design)
    if not path.exists():
        trunk, found = Run(design, seed, arm == "Primed").train(design.reset_at, False), {}
        for name, with_reset in {arm: False, f"{arm}, reset": True}.items():
            with torch.random.fork_rng(devices=[]):
                branch = copy.deepcopy(trunk).train(design.steps, with_reset)
            found[name] = evaluate(branch.agent, design, seed)
        write_json(path, {"design": settings, "returns": found})
        print(f"Seed {seed}: {found}", file=sys.stderr)
    stored = json.loads(path.read_text())
    if stored["design"] != settings:
        sys.exit(f"{path} comes from another design. Choose another --out.")
    return stored["returns"]


def main(design: Design, seeds: int = 10, out: Path = Path("out/torch-sac")) -> None:
    """Print each final return, and with 95% intervals the means and the gains from the reset."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Dead units make tiny moments, which are slow.
    out.mkdir(parents=True, exist_ok=True)
    runs = pd.DataFrame(
        {"agent": name, "task": design.task, "seed": seed, "return": score}
        for seed, arm in itertools.product(range(seeds), ARMS)
        for name, score in scores(design, seed, arm, out).items()
    )
    pairs = [(f"{arm}, reset", arm) for arm in ARMS]
    means = stats.aggregate(runs).query("metric == 'mean'")
    for table in (
        runs.pivot(index="seed", columns="agent", values="return"),
        means.set_index("agent")[["estimate", "low", "high"]],
        stats.mean_difference(runs, pairs=pairs)[["agent", "baseline", "estimate", "low", "high"]],
    ):
        print(table.round().to_string(), end="\n\n")


if __name__ == "__main__":
    tyro.cli(main, config=(tyro.conf.OmitArgPrefixes,))
