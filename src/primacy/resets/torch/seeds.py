"""Seeds that differ between networks and between runs, and agree between replicas."""

import zlib

import numpy as np
import torch

from primacy.resets.torch.networks import Networks, is_distributed, trained


class Seeds:
    """Each seed depends on the user's, on the occasion, and on the weights about to be replaced.

    Those weights are what tells twin critics apart. Replicas share them, and so does a resumed run.
    """

    def __init__(self, networks: Networks, seed: int | None) -> None:
        self._networks, self._given = networks, seed
        self._global, self._first = torch.initial_seed(), _checksum(networks)

    def __call__(self, *occasion: int) -> int:
        default = 0 if is_distributed() else self._global  # Which is often set by rank.
        # Twins that have diverged may hold the very same NaNs.
        finite = all(x.isfinite().all() for x in trained(self._networks))
        identity = _checksum(self._networks), 0 if finite else self._first
        seed = default if self._given is None else self._given
        sequence = np.random.SeedSequence(seed % 2**64, spawn_key=(*identity, *occasion))
        return int(sequence.generate_state(1)[0])


def _checksum(networks: Networks) -> int:
    """Of the matrices alone: replicas do not always keep a lone temperature in step."""
    total = 0
    for matrix in (x for x in trained(networks) if x.ndim > 1):
        total = zlib.crc32(matrix.detach().cpu().flatten().view(torch.uint8).numpy().data, total)
    return total
