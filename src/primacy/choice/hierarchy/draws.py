"""Draws from the posterior of a hierarchy."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.priors import Link, Prior


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Draws:
    """Arrays by free parameter. Each starts with an axis of chains and an axis of draws.

    Attributes:
        coefficients: (..., K), of the columns of `Terms.fixed`.
        spreads: (..., S), the standard deviations across people of the distinct `random_names`.
            Where they differ between groups, this is the geometric mean over the levels.
        people: (..., participants, R). In a cell, the linear predictor is `Terms.random` times
            these, which include the fixed effects.
        fixed: The values of the other parameters, by participant.
        statistics: (chains, draws) arrays: `diverging`, `n_steps`, `energy` and `step_size`.
        diagnostics: `quantity`, `r_hat`, `ess_bulk` and `ess_tail` of each coefficient and spread.
        problems: Why the draws cannot be trusted, as sentences; none if the run has converged.
        warmup: The iterations of each chain that were spent on tuning.
        level_spreads: (chains, draws) spreads by parameter, source, factor and level.
    """

    design: Design
    priors: Mapping[str, Prior]
    links: Mapping[str, Link]
    coefficients: Mapping[str, np.ndarray]
    spreads: Mapping[str, np.ndarray]
    people: Mapping[str, np.ndarray]
    fixed: Mapping[str, np.ndarray]
    statistics: Mapping[str, np.ndarray]
    diagnostics: pd.DataFrame
    problems: tuple[str, ...]
    warmup: int
    level_spreads: Mapping[tuple[str, str, str, str], np.ndarray] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of chains and of draws in each."""
        chains, draws = self.statistics["diverging"].shape
        return chains, draws

    def describe_prior(self, parameter: str) -> str:
        """Those of its priors that the design uses."""
        return self.priors[parameter].describe(
            effects=len(self.design.terms[parameter].fixed_names) > 1,
            ratios=any(name == parameter for name, *_ in self.level_spreads),
        )

    def values(self, count: int | None = None) -> dict[str, np.ndarray]:
        """Every parameter in its own units, as (count, cells), from evenly spaced draws."""
        total, person = int(np.prod(self.shape)), self.design.participant_of_cell
        picked = np.linspace(0, total, count or total, endpoint=False).astype(int)
        values = {
            name: np.broadcast_to(each[person], (len(picked), len(person)))
            for name, each in self.fixed.items()
        }
        for name, terms in self.design.terms.items():
            own = self.people[name].reshape(total, *self.people[name].shape[2:])[picked]
            predictor = np.einsum("dcr,cr->dc", own[:, person], terms.random)
            values[name] = self.links[name].value(predictor)
        return values
