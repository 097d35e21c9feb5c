"""`Nuts`: the settings of the sampler."""

from dataclasses import dataclass, field

from primacy.choice.checks import check_count
from primacy.choice.hierarchy.priors import Prior, Priors


@dataclass(frozen=True, kw_only=True)
class Nuts:
    """How the full hierarchy is sampled. A run that has not converged goes on by itself.

    NumPyro's No-U-Turn sampler moves in coordinates that warm-up learns from a normal approximation
    of each person's likelihood. The posterior is exact however poor that is. Before each
    trajectory, Metropolis moves cross between a person's modes. A coefficient whose likelihood is
    too rugged for gradients is moved by these alone. Chains start apart, share what warm-up learns,
    and run one to a core.

    A run has converged when every group-level quantity has a rank-normalised R-hat of at most 1.01
    and enough effective draws in bulk and tails, every participant has a split R-hat of at most
    1.1, and at most 0.1% of trajectories diverge. One that lacks only draws goes on, by default to
    4,000 a chain. Otherwise it is tuned again for longer, at an acceptance rate of 0.95 and then
    0.99 in place of 0.8. The draws may hold at most 400 million numbers.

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
