"""What works on this machine, and how to get the rest."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
import psutil

from primacy import gpus
from primacy.cache import cache_folder
from primacy.deep.environments import rendering
from primacy.deep.environments.tasks import make_environment
from primacy.errors import InputError, PrimacyError, how_to_install

__all__ = ["check_machine"]

# By the module that each optional extra provides: the extra, and what it is for.
_EXTRAS = {
    "torch": ("torch", "resets and diagnostics for PyTorch"),
    "stable_baselines3": ("sb3", "the callback for Stable-Baselines3"),
    "submitit": ("slurm", "--executor slurm"),
    "flatbuffers": ("export", "evaluate --export"),
    "tensorboardX": ("tensorboard", "--tensorboard"),
}
_PROGRAMS = {
    "ffmpeg": "Install it to record .mp4 videos; a .gif needs nothing.",
    "sbatch": "Run sweeps with --executor slurm from a cluster's login node.",
}


def check_machine() -> pd.DataFrame:
    """A row for each `check`, with its `status` and a `detail` that names any remedy.

    The status is `ok`, `missing` for something that only some commands need, or `broken`.
    """
    checks: dict[str, Callable[[], str]] = {
        "Machine": _machine,
        "Devices": _devices,
        "GPU": _gpu,
        "Gymnasium": partial(_simulator, "gym:Pendulum-v1", "gymnasium"),
        "Control suite": partial(_simulator, "dmc:cartpole-swingup", "dm-control"),
        "Atari": partial(_simulator, "atari:Pong", "ale-py"),
        "Rendering": _rendering,
        "Tournament data": _tournament,
        "Published scores": _scores,
        **{module: partial(_extra, module) for module in _EXTRAS},
        **{program: partial(_program, program) for program in _PROGRAMS},
    }
    rows = [(name, *_outcome(check)) for name, check in checks.items()]
    return pd.DataFrame(rows, columns=["check", "status", "detail"])


def _outcome(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except InputError as error:
        return "missing", str(error)
    except PrimacyError as error:
        return "broken", str(error)
    except Exception as error:  # One failure must not hide the other checks.
        return "broken", f"{type(error).__name__}: {error}. Reinstall it in a fresh environment."


def _machine() -> str:
    memory = psutil.virtual_memory().available / 1e9
    return (
        f"primacy {version('primacy')}, Python {platform.python_version()}, {platform.system()}, "
        f"{os.cpu_count()} cores, {memory:.1f} GB free"
    )


def _devices() -> str:
    import jax

    (jax.numpy.ones(2) + 1).block_until_ready()
    kinds = ", ".join(device.device_kind for device in jax.devices())
    return f"JAX {version('jax')} computes on: {kinds}"


def _gpu() -> str:
    import jax

    return gpus.check(jax.default_backend())


def _simulator(task: str, package: str) -> str:
    environment = make_environment(task, 1)
    environment.start(0)
    environment.step(environment.spaces.random_action(np.random.default_rng(0)))
    return f"{package} {version(package)} ran {task}"


def _rendering() -> str:
    environment = make_environment("dmc:cartpole-swingup", 1)
    environment.start(0)
    backend = rendering.backend() or "its default"
    if not environment.render().any():
        raise PrimacyError(f"MuJoCo draws only black with {backend}. Try MUJOCO_GL=osmesa.")
    return f"MuJoCo draws with {backend}"


def _tournament() -> str:
    from primacy.choice.tournament import FILES

    for file in FILES.values():
        try:
            file.checked()
        except InputError as error:
            raise PrimacyError(error) if file.path.exists() else error from None
    return str(cache_folder() / "tournament")


def _scores() -> str:
    from primacy.stats.published import DIGESTS

    folder = cache_folder() / "scores"
    if not all((folder / f"primacy_{name}.csv.gz").is_file() for name in DIGESTS):
        raise InputError(f"{folder} lacks the released curves. Run `primacy fetch scores`.")
    return str(folder)


def _extra(module: str) -> str:
    extra, use = _EXTRAS[module]
    if importlib.util.find_spec(module) is None:
        raise InputError(f"For {use}. {how_to_install(extra)}")
    return f"for {use}"


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise InputError(_PROGRAMS[name])
