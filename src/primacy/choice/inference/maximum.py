"""The best parameters for a whole data set, in batches that survive an interruption."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from primacy.choice.checks import check_count, check_seed
from primacy.choice.inference.likelihood import Likelihood
from primacy.choice.inference.posterior import Posterior
from primacy.choice.inference.resuming import keep, recall
from primacy.choice.inference.search import Optima, search
from primacy.progress import progress

STARTS = 8
_TRIALS_A_BATCH, _STARTS_A_BATCH = 300_000, 8_000
_CHECKPOINT_FORMAT = 2


@dataclass(frozen=True)
class Maximiser:
    """The settings of the search. Finished batches are kept in `checkpoints`, if that is given."""

    starts: int = STARTS
    seed: int = 0
    checkpoints: str | Path | None = None

    def __post_init__(self) -> None:
        check_count("starts", self.starts, 1, 200)
        check_seed(self.seed)

    def __call__(self, objective: Likelihood | Posterior, label: str) -> Optima:
        lengths = objective.history.lengths
        load = np.maximum(lengths / _TRIALS_A_BATCH, self.starts / _STARTS_A_BATCH).cumsum()
        batches = np.array_split(np.arange(len(lengths)), min(int(load[-1]) + 1, len(lengths)))
        with progress(label, len(batches)) as advance:
            found = [self._batch(objective, people, advance) for people in batches]
        return Optima(*map(np.concatenate, zip(*found, strict=True)))

    def _batch(
        self,
        objective: Likelihood | Posterior,
        people: np.ndarray,
        advance: Callable[[float], None],
    ) -> Optima:
        path = self.checkpoints and Path(self.checkpoints) / self._file_name(objective, people)
        if path and (saved := recall(path, Optima._fields)):
            advance(1)
            return Optima(*saved)
        found = search(objective, people, objective.model.free, self.starts, self.seed, advance)
        if path:
            keep(path, found._asdict())
        return found

    def _file_name(self, objective: Likelihood | Posterior, people: np.ndarray) -> str:
        """Losses at a few points identify the data and the equations, whatever they are called."""
        probes = np.random.default_rng(0).random((4 * len(people), len(objective.model.free)))
        settings = repr((objective.model.parameters, self.starts, self.seed)).encode()
        digest = hashlib.sha256(settings + objective.loss(people.repeat(4), probes).tobytes())
        return f"fit-v{_CHECKPOINT_FORMAT}-{digest.hexdigest()[:32]}.npz"
