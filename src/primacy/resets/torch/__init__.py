"""Resets and diagnostics for any PyTorch module. Nothing here imports JAX."""

from primacy.errors import import_extra

import_extra("torch", "torch")

from primacy.resets.torch.diagnosing import diagnose  # noqa: E402
from primacy.resets.torch.redo import ReDo  # noqa: E402
from primacy.resets.torch.regularizers import L2Init, Projection  # noqa: E402
from primacy.resets.torch.resetter import Resetter  # noqa: E402

__all__ = ["L2Init", "Projection", "ReDo", "Resetter", "diagnose"]
