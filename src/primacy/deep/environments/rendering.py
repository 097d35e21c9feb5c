"""Choosing how MuJoCo draws on a machine without a screen."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from primacy.errors import InputError, PrimacyError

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


@contextmanager
def explaining_failure() -> Iterator[None]:
    """A backend that does not work fails on import or at the first frame, in many ways."""
    try:
        yield
    except PrimacyError:
        raise
    except Exception as error:
        backend = os.environ.get("MUJOCO_GL", "")
        raise InputError(
            f"MuJoCo failed with MUJOCO_GL={backend} ({error}). Unset that variable, so that a "
            f"backend that works is chosen. {REMEDY}"
        ) from error


def _works(backend: str) -> bool:
    """Try it in a child, since a failed backend can neither be unloaded nor always be caught."""
    environment = os.environ | {"MUJOCO_GL": backend}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True)
    return probe.returncode == 0
