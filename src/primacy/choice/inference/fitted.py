"""`Fit`: what every method of fitting returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from primacy.choice.hierarchy import summaries
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.models.model import Model
from primacy.choice.models.parameters import Parameter
from primacy.choice.trials import Trials
from primacy.errors import InputError, PrimacyError

_REMEDY = (
    "Ask for more --draws; hold a parameter that the task cannot measure with --fix; narrow a "
    "prior, as in --prior spread=0.5; or use a simpler model or formula."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """One model's estimates, likelihoods and diagnostics, by participant.

    Attributes:
        model: The model, with absolute bounds: the widest, where they differ between participants.
        table: One row a participant: `participant`, `model`, a column a parameter, then
            `negative_log_likelihood`, `trials` (the free choices), `free_parameters`, `aic`,
            `bic`, `converged`, `starts_agreeing` (descents that ended within 0.05 of the best),
            `on_bounds` (names of parameters), `unidentified` (those with a standard error above
            half their range), and `failure` (the reason, where there are no estimates). After
            NUTS, parameters are posterior means, averaged over a person's conditions, and the
            information criteria and the search's diagnostics are empty.
        trials: The data that were fitted.
        group: For a fit by empirical Bayes, each parameter's distribution over participants: its
            `median`, `low`, `high`, `probit_mean` and `probit_sd`.
        posterior: For a fit by NUTS, its draws.
    """

    model: Model
    table: pd.DataFrame
    trials: Trials
    starts: int
    seed: int
    group: pd.DataFrame | None = None
    posterior: Draws | None = None

    def __repr__(self) -> str:
        total, summary = self.table["negative_log_likelihood"].sum(), self.summary()
        head = (
            f"{self.model.name}: {len(self.estimates):,} of {len(self.table):,} participants "
            f"fitted, negative log-likelihood {total:,.2f}"
        )
        if self.posterior is not None:
            return f"{head}\n{self.doubt or summaries.as_text(self.posterior)}".rstrip()
        body = summary.drop(columns="model").to_string(index=False, float_format="{:.4g}".format)
        return f"{head}\n{body}" if len(summary) else head

    @property
    def method(self) -> str:
        """One of "maximum likelihood", "empirical Bayes" and "nuts"."""
        if self.posterior is not None:
            return "nuts"
        return "maximum likelihood" if self.group is None else "empirical Bayes"

    @property
    def doubt(self) -> str:
        """If sampling has not converged: why, and what to do. Otherwise it is empty."""
        if self.posterior is None or self.posterior.converged:
            return ""
        return (
            f"{self.model.name} has not converged, so no effects or groups are reported, and its "
            f"estimates cannot be trusted. {' '.join(self.posterior.problems)} {_REMEDY}"
        )

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Each term that was asked for, on the scale of its parameter's link, with its interval.

        A row has `model`, `parameter`, `term`, the posterior mean (`estimate`), its central 95%
        interval (`low`, `high`), `probability_positive`, `r_hat` and `ess`. A main effect also has
        the median person's `change` in the parameter's own units, with `change_low` and
        `change_high`. For a number, that is per unit, on average within one SD of its mean.
        """
        return self._finding(summaries.effects_table)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The median person of each group and condition, in the parameters' own units.

        A row has a `parameter`, a `term` (`Intercept` for everyone), a column a variable, the
        number of `participants`, and `estimate`, `low` and `high`. A number is taken at its 10th
        and 90th percentiles. The formula's other variables are averaged over everyone.
        """
        return self._finding(summaries.groups_table)

    @cached_property
    def individuals(self) -> pd.DataFrame:
        """Each participant's parameters under each of their conditions, with intervals."""
        return self._finding(summaries.individuals_table)

    @cached_property
    def spreads(self) -> pd.DataFrame:
        """The standard deviations across people, on the scale of each parameter's link.

        Each `term` has a row for each `variable` and `level` between which its spread may differ.
        Where those are empty, the row holds their geometric mean.
        """
        return self._finding(summaries.spreads_table)

    def _finding(self, tabulated: Callable[[Draws], pd.DataFrame]) -> pd.DataFrame:
        if self.posterior is None:
            raise InputError(f"This needs a fit by the method nuts, not by {self.method}.")
        if self.doubt:
            raise PrimacyError(self.doubt)
        table = tabulated(self.posterior)
        table.insert(0, "model", self.model.name)
        return table

    @property
    def estimates(self) -> pd.DataFrame:
        """The parameters, indexed by participant. Failed participants are left out."""
        fitted = self.table[self.table["failure"] == ""]
        return fitted.set_index("participant")[list(self.model.bounds)]

    def describe(self) -> str:
        """A sentence that states the model and its bounds."""
        model = self.model
        declared = [p.declared or p for p in sorted(model.parameters, key=lambda p: p.is_fixed)]
        parameters = ", ".join(map(_describe, declared)) or "no parameters"
        if any(p.unit != "1" for p in declared):
            parameters += "; s is the largest size of a payoff that the participant saw"
        return f"{model.name} is {model.description or 'defined by the user'} ({parameters})."

    def summary(self) -> pd.DataFrame:
        """One row a free parameter: its bounds, its estimates, and how many are in doubt."""

        def share(column: str, name: str) -> float:
            flagged = self.table.set_index("participant").loc[self.estimates.index, column]
            return flagged.map(lambda names: name in names.split()).astype(float).mean()

        rows = [
            (
                *(self.model.name, each.name, *map(float, each.bounds)),
                *self.estimates[each.name].quantile([0.25, 0.5, 0.75]),
                *(share("on_bounds", each.name), share("unidentified", each.name)),
            )
            for each in self.model.free
        ]
        names = ["model", "parameter", "lower_bound", "upper_bound"]
        names += ["lower_quartile", "median", "upper_quartile"]
        return pd.DataFrame(rows, columns=[*names, "share_on_bounds", "share_unidentified"])


def _describe(parameter: Parameter) -> str:
    unit = {"1": "", "reward": " × s", "1/reward": " / s"}[parameter.unit]
    if parameter.from_payoffs:
        return f"{parameter.name} set by the participant's payoffs"
    if parameter.is_fixed:
        return f"{parameter.name} fixed at {parameter.low:g}{unit}"
    cap = " and at most 1/K for K options" if parameter.per_option else ""
    return f"{parameter.name} in [{parameter.low:g}, {parameter.high:g}]{unit}{cap}"
