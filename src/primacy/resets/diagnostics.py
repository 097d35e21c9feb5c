"""One moment's diagnostics: a trained network beside a freshly drawn one."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from primacy.resets.measures import Experience, value_bias
from primacy.resets.signs import in_words


class Readings(NamedTuple):
    """The measures that a fresh network has too."""

    dormant_share: float
    feature_rank: float
    weight_norm: float
    probe_loss: float


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What could not be measured is NaN. Each `fresh_` twin is a new network's, on the same batch.

    The probe trains a copy on 64 samples, towards its own values plus unit noise, with Adam at step
    size 0.001. With many inputs, both networks can reach 0. In our own agents the gradient norm is
    the running root mean square that Adam keeps, and the returns of SAC include its entropy bonus.

    Attributes:
        dormant_share: Hidden units whose mean activity is at most a tenth of their layer's.
        feature_rank: Singular values that make up 99% of the last hidden layer's.
        weight_norm: The Euclidean norm of all trained arrays.
        probe_loss: The share of random targets that a copy leaves unfitted after 200 steps.
        gradient_norm: The Euclidean norm of the training gradient.
        value: The mean estimate over the newest decisions.
        value_bias: How far that exceeds the discounted return that followed.
    """

    dormant_share: float
    fresh_dormant_share: float
    feature_rank: float
    fresh_feature_rank: float
    weight_norm: float
    fresh_weight_norm: float
    probe_loss: float
    fresh_probe_loss: float
    gradient_norm: float = math.nan
    value: float = math.nan
    value_bias: float = math.nan

    def with_value_bias(self, experience: Experience, discount: float) -> Self:
        """These diagnostics, with `value` and `value_bias` measured on consecutive decisions."""
        value, bias = value_bias(experience, discount)
        return dataclasses.replace(self, value=value, value_bias=bias)

    def signs(self) -> dict[str, float]:
        """Each diagnostic as one number that rises with the trouble that it is said to show.

        `dormant_excess` and `probe_gap` are differences from the fresh twin, `weight_growth` is a
        ratio to it, and `rank_lost` is 1 less that ratio. `value_error` is the size of the bias,
        over those of estimate and return together.
        """
        observed = self.value - self.value_bias
        return {
            "dormant_excess": self.dormant_share - self.fresh_dormant_share,
            "rank_lost": 1 - _ratio(self.feature_rank, self.fresh_feature_rank),
            "weight_growth": _ratio(self.weight_norm, self.fresh_weight_norm),
            "gradient_norm": self.gradient_norm,
            "value_error": _ratio(abs(self.value_bias), abs(self.value) + abs(observed)),
            "probe_gap": self.probe_loss - self.fresh_probe_loss,
        }

    def advice(self) -> str:
        """The measures in plain words. It recommends nothing, since no measure has earned that."""
        return in_words(dataclasses.asdict(self))


def side_by_side(trained: Readings, fresh: Readings, gradient_norm: float) -> Diagnostics:
    twins = {f"fresh_{name}": value for name, value in fresh._asdict().items()}
    return Diagnostics(**trained._asdict(), **twins, gradient_norm=gradient_norm)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
