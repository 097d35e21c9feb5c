"""The study's results by learner, as figures and sentences need them."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

_INTERVAL = ["measured", "low", "high"]


@dataclass(frozen=True)
class Findings:
    tables: Mapping[str, pd.DataFrame]

    def rows(self, table: str, learner: str) -> pd.DataFrame:
        return self.tables[table][self.tables[table]["learner"] == learner]

    def results(self, learner: str) -> pd.DataFrame:
        """A learner's rows of results, indexed by measure."""
        return self.rows("results", learner).set_index("measure")

    def measured(self, learner: str) -> pd.Series:
        return self.results(learner)["measured"]

    def published(self, learner: str) -> pd.Series:
        return self.results(learner)["published"]

    def with_interval(self, learner: str, measure: str) -> str:
        """A difference of shares in points, with its 95% interval or range."""
        value, low, high = 100 * self.results(learner)[_INTERVAL].loc[measure]
        kind = "95% CI" if learner == "people" else "95% of experiments"
        return f"{value:.1f} points ({kind}: {low:.1f} to {high:.1f})"

    @property
    def settings(self) -> pd.Series:
        return self.tables["settings"].iloc[0]
