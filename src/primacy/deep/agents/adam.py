"""Adam, with a step size that may fall linearly."""

from dataclasses import dataclass

import optax


@dataclass(frozen=True)
class Adam:
    """Equal settings give an equal optimiser, which lets runs share their compiled code."""

    learning_rate: float
    final_learning_rate: float = 0.0
    decay_updates: int = 0

    def __call__(self) -> optax.GradientTransformation:
        falling = self.learning_rate, self.final_learning_rate, self.decay_updates
        return optax.adam(optax.linear_schedule(*falling) if self.decay_updates else falling[0])
