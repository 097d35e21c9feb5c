"""SBX and Stable-Baselines3, as the SAC benchmarks install and run them."""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from primacy.deep.environments.tasks import make_environment

ROOT = Path(__file__).parent.parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "src"), "JAX_PLATFORMS": "cpu"}


def peer_python() -> Path:
    """PyTorch comes through pip, which honours a configured CPU index."""
    folder, uv = ROOT / ".venv-sac-peers", ROOT / ".uv/bin/uv"
    if not (folder / "installed").exists():
        packages = ["sbx-rl==0.28.*", "stable-baselines3==2.9.*", "dm-control", "lazy-loader"]
        for command in (
            [uv, "venv", "--seed", "--allow-existing", "--no-project", "-p", "3.11", folder],
            [folder / "bin/pip", "install", "--quiet", "torch==2.13.0"],
            [uv, "pip", "install", "--quiet", "--python", folder, *packages],
        ):
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return folder / "bin/python"


class SameTask(gymnasium.Env):
    """The peers get our wrapper of the simulator, so that it costs everyone the same."""

    def __init__(self, task: str, action_repeat: int) -> None:
        self.task = make_environment(task, action_repeat)
        spaces = self.task.spaces
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, spaces.observation_shape)
        self.action_space = gymnasium.spaces.Box(-1, 1, (spaces.actions,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return self.task.start(int(self.np_random.integers(2**31))), {}

    def step(self, action: np.ndarray) -> Any:
        observation, reward, terminal, over, *_ = self.task.step(action)
        return observation, reward, terminal, over and not terminal, {}


def peer_sac(system: str, task: SameTask, **options: Any) -> Any:
    """`system` is sbx or sb3. Call it in the peers' Python."""
    importlib.import_module("torch").set_num_threads(1)
    package = importlib.import_module({"sbx": "sbx", "sb3": "stable_baselines3"}[system])
    return package.SAC("MlpPolicy", task, **options)
