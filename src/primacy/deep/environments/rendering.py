"""Choosing how MuJoCo draws, on the machine that draws.

On Linux each process tries EGL, OSMesa and GLFW in turn, unless `MUJOCO_GL` is set. Learning from
states needs none of them, except on quadruped-escape.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from primacy.errors import InputError, PrimacyError

REMEDY = (
    "On Debian or Ubuntu run: apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri (or libosmesa6)."
)
_OFF = ("disable", "off", "false", "0")
_PROBE = "import mujoco; mujoco.GLContext(8, 8).make_current()"
_VARIABLES = ("MUJOCO_GL", "PYOPENGL_PLATFORM")


def backend() -> str:
    """The user's `MUJOCO_GL` if it works here, or without one the first that works."""
    wanted = os.environ.get("MUJOCO_GL", "")
    if sys.platform != "linux" or wanted in _OFF:
        return wanted
    return next(filter(_works, [wanted] if wanted else ["egl", "osmesa", "glfw"]), _OFF[0])


@contextmanager
def chosen_backend() -> Iterator[None]:
    """MuJoCo reads its variables on import. They are put back, since jobs inherit them."""
    before = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    if chosen := backend():
        os.environ["MUJOCO_GL"] = chosen
    try:
        yield
    finally:
        for name in _VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(before)


def require_rendering() -> None:
    if backend() in _OFF:
        raise _failure("MuJoCo cannot draw here")


@contextmanager
def explaining_failure() -> Iterator[None]:
    """A backend that passed the probe can still fail on import or at the first frame."""
    try:
        yield
    except PrimacyError:
        raise
    except Exception as error:
        raise _failure(f"MuJoCo failed ({error})") from error


def _failure(problem: str) -> InputError:
    if wanted := os.environ.get("MUJOCO_GL"):
        problem += f" with MUJOCO_GL={wanted}. Unset that, so that a backend that works is chosen"
    return InputError(f"{problem}. {REMEDY}")


@cache
def _works(backend: str) -> bool:
    """Try it in a child, since a failed backend can neither be unloaded nor always be caught."""
    environment = os.environ | {"MUJOCO_GL": backend}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
    return probe.returncode == 0
