"""Resets and diagnostics for any JAX parameter tree, its targets and its Optax state."""

from primacy.resets.jax.diagnosing import diagnose
from primacy.resets.jax.optimizers import per_parameter
from primacy.resets.jax.redo import ReDo
from primacy.resets.jax.regularizers import l2_init, projection
from primacy.resets.jax.resetter import Resetter

__all__ = ["ReDo", "Resetter", "diagnose", "l2_init", "per_parameter", "projection"]
