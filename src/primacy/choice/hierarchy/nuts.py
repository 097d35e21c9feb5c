"""`Nuts`: the settings of the sampler."""

from dataclasses import dataclass, field

from primacy.choice.checks import check_count
from primacy.choice.hierarchy.priors import Prior, Priors


@dataclass(frozen=True, kw_only=True)
class Nuts:
    """How the full hierarchy is sampled. A run that has not converged goes on by itself.

    Attributes:
        priors: A `Prior` for every parameter, or priors by name, where "*" stands for the rest.
        draws: The least number of draws that each chain keeps.
        effective_draws: The effective sample size that every group-level quantity must reach.
    """

    priors: Priors = field(default_factory=Prior)
    chains: int = 4
    draws: int = 500
    effective_draws: int = 400

    def __post_init__(self) -> None:
        check_count("chains", self.chains, 2, 64)
        check_count("draws", self.draws, 50, 20_000)
        check_count("effective_draws", self.effective_draws, 50, 100_000)
