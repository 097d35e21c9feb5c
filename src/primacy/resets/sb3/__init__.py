"""Resets and diagnostics for SAC, TD3, DDPG and DQN in Stable-Baselines3."""

from primacy.errors import import_extra

import_extra("stable_baselines3", "sb3")

from primacy.resets.sb3.callbacks import DiagnosticsCallback, ResetCallback  # noqa: E402
from primacy.resets.sb3.diagnosing import diagnose  # noqa: E402

__all__ = ["DiagnosticsCallback", "ResetCallback", "diagnose"]
