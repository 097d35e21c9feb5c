"""Choosing how MuJoCo draws on a machine without a screen."""

import os
import subprocess
import sys

from primacy.errors import InputError

REMEDY = (
    "On Debian or Ubuntu run: apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri (or libosmesa6)."
)
_OFF = "disable"
_PROBE = "import mujoco; mujoco.GLContext(8, 8).make_current()"


def choose_backend() -> None:
    """Set `MUJOCO_GL`, unless the user has. MuJoCo reads it once, when it is first imported."""
    if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
        os.environ["MUJOCO_GL"] = next(filter(_works, ("egl", "osmesa", "glfw")), _OFF)


def require_rendering() -> None:
    if os.environ.get("MUJOCO_GL") in (_OFF, "off", "false", "0"):
        raise InputError(f"MuJoCo cannot draw here, or MUJOCO_GL turns drawing off. {REMEDY}")


def _works(backend: str) -> bool:
    """Try it in a child, since a failed backend can neither be unloaded nor always be caught."""
    environment = os.environ | {"MUJOCO_GL": backend}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
    return probe.returncode == 0
