"""Why JAX does not use an NVIDIA GPU that is here."""

import os
import re
import shutil
import subprocess
from importlib.metadata import distributions, version

from primacy.errors import InputError, PrimacyError, how_to_install

# The oldest Linux driver and compute capability for each extra, from JAX's installation guide.
_NEEDS = {"cuda13": (580, 7.5), "cuda12": (525, 5.2)}
_QUERY = ["--query-gpu=driver_version,compute_cap,name", "--format=csv,noheader"]


def check(backend: str) -> str:
    """Say that all is well when JAX computes on `backend`, or raise the cause and the remedy.

    What the user has not yet asked for is an `InputError`, and what is damaged a `PrimacyError`.
    """
    if backend != "cpu":
        return f"JAX uses the {backend.upper()}"
    if not shutil.which("nvidia-smi"):
        return "there is no NVIDIA driver, so JAX uses the CPU"
    name, driver, capability = _first_gpu()
    unused = f"JAX does not use the {name}"
    _refuse_if_hidden(unused)
    suitable = [
        extra for extra, need in _NEEDS.items() if driver >= need[0] and capability >= need[1]
    ]
    if not suitable:
        raise InputError(
            f"{unused}: it needs driver 525 and compute capability 5.2, and here they are "
            f"{driver} and {capability}."
        )
    raise _about_plugins(unused, suitable)


def _first_gpu() -> tuple[str, int, float]:
    answer = subprocess.run(["nvidia-smi", *_QUERY], capture_output=True, text=True, timeout=60)
    if found := re.match(r"(\d+)[\d.]*, (\d+\.\d+), (.*)", answer.stdout):
        return found[3], int(found[1]), float(found[2])
    said = " ".join((answer.stdout + answer.stderr).split())
    raise InputError(
        f"nvidia-smi shows no GPU ({said}). If there is one, install its driver again."
    )


def _refuse_if_hidden(unused: str) -> None:
    if os.environ.get("JAX_PLATFORMS", "").startswith("cpu"):
        raise InputError(f"{unused}, since JAX_PLATFORMS asks for the CPU. Unset it.")
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        raise InputError(f"{unused}, since CUDA_VISIBLE_DEVICES hides it. Unset that.")


def _about_plugins(unused: str, suitable: list[str]) -> PrimacyError:
    plugins, jaxlib = _plugins(), version("jaxlib")
    if not plugins:
        return InputError(
            f"{unused}, for want of the {suitable[0]} extra. {how_to_install(suitable[0])}"
        )
    if len(plugins) == 1 and any(plugins.get(extra) == jaxlib for extra in suitable):
        return PrimacyError(
            f"{unused}, though its plugin fits. Unset LD_LIBRARY_PATH, which may name other CUDA "
            "libraries. `JAX_PLATFORMS=cuda primacy doctor` gives JAX's own reason."
        )
    found = " and ".join(f"{extra} {number}" for extra, number in plugins.items())
    return PrimacyError(
        f"{unused}: it takes one plugin, {suitable[0]} {jaxlib}, and has {found}. "
        f"Start from a new environment. {how_to_install(suitable[0])}"
    )


def _plugins() -> dict[str, str]:
    """The version of each CUDA plugin that is installed, by its extra."""
    return {
        extra: plugin.version
        for extra in _NEEDS
        for plugin in distributions(name=f"jax-{extra}-plugin")
    }
