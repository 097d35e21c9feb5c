"""Resets, gentler interventions and diagnostics for Stable-Baselines3, sb3-contrib and SBX."""

from primacy.errors import import_extra

import_extra("stable_baselines3", "sb3")

from primacy.resets.sb3.callbacks import DiagnosticsCallback, ResetCallback, diagnose  # noqa: E402
from primacy.resets.sb3.interventions import (  # noqa: E402
    L2InitCallback,
    ProjectionCallback,
    ReDoCallback,
)

__all__ = [
    "DiagnosticsCallback",
    "L2InitCallback",
    "ProjectionCallback",
    "ReDoCallback",
    "ResetCallback",
    "diagnose",
]
