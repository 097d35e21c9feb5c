"""The audit and every model-free measure that a design supports, in one call."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from primacy.choice.auditing import Audit, audit
from primacy.choice.measures import first_outcome, learning, openings, rarity
from primacy.choice.measures.contrast import Contrast
from primacy.choice.measures.offers import DesignError, risky_options
from primacy.choice.measures.order.effect import FirstOutcomeTest, first_outcome_test
from primacy.choice.saving import Files, save_files, tables_of
from primacy.choice.trials import Trials

_ONE_PROBLEM = (
    "No column names the problem, and no payoff predicts later ones, so all blocks count as the "
    "same problem in A_H − A_L. If the options' payoffs differ between blocks, say how with "
    "--problem."
)


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What `analyze` found. A measure that the design cannot support is None.

    `unsupported` then says why, under the measure's name. `risky` has the options whose first
    outcomes were compared, and `warnings` what limits that comparison.
    """

    audit: Audit
    risky: tuple[str, ...]
    warnings: tuple[str, ...]
    unsupported: Mapping[str, str]
    seed: int
    learning_curves: pd.DataFrame | None
    first_outcome_test: FirstOutcomeTest | None
    outcome_primacy: Contrast | None
    permutation_p: float | None
    primacy_cells: pd.DataFrame | None
    primacy_curve: pd.DataFrame | None
    influence_curve: pd.DataFrame | None
    primacy_by_condition: pd.DataFrame | None
    alternation: pd.DataFrame | None
    opening_counts: pd.DataFrame | None
    choice_rule: pd.DataFrame | None
    rare_events: rarity.RareEvents | None

    @property
    def first_outcome_special(self) -> bool | None:
        """True, False for no evidence, or None where the design cannot tell."""
        return None if self.first_outcome_test is None else self.first_outcome_test.special

    def summary(self) -> dict[str, Any]:
        """The verdict, the counts, the main contrast and every notice: `summary.json`.

        Its keys are `first_outcome_special`, `first_outcome_test`, the audit's `counts`,
        `option_labels`, `risky`, `outcome_primacy` (with `permutation_p`), `unsupported`,
        `columns`, `notices`, `warnings` and `seed`. The file also has `format_version`.
        """
        test, contrast = self.first_outcome_test, None
        if self.outcome_primacy is not None:
            values = {**asdict(self.outcome_primacy), "permutation_p": self.permutation_p}
            contrast = {name: None if pd.isna(value) else value for name, value in values.items()}
        return {
            "first_outcome_special": self.first_outcome_special,
            "first_outcome_test": None if test is None else asdict(test),
            **self.audit.counts,
            "option_labels": list(self.audit.options["option"]),
            "risky": list(self.risky),
            "outcome_primacy": contrast,
            "unsupported": dict(self.unsupported),
            "columns": dict(self.audit.columns.itertuples(index=False)),
            "notices": list(self.audit.notices),
            "warnings": [*self.audit.warnings, *self.warnings],
            "seed": int(self.seed),
        }

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write `summary.json` and the tables to the folder `out`.

        A measure's table is named after it, as in `primacy_curve.csv`, and an unsupported one has
        no file. `participant_audit.csv` is `audit.participants`, and `rates_by_problem.csv` is
        `rare_events.problems`.
        """
        save_files(analysis_files(self), out, overwrite)


def analysis_files(analysis: Analysis) -> Files:
    counts, rare = analysis.opening_counts, analysis.rare_events
    return {
        "participant_audit.csv": analysis.audit.participants,
        **tables_of(analysis, "primacy_cells", "primacy_curve", "primacy_by_condition"),
        **tables_of(analysis, "influence_curve", "alternation", "choice_rule", "learning_curves"),
        "opening_counts.csv": None if counts is None else counts.reset_index(),
        "rates_by_problem.csv": None if rare is None else rare.problems,
        "summary.json": analysis.summary(),
    }


def analyze(trials: Trials, *, seed: int = 0) -> Analysis:
    """Audit `trials` and take every model-free measure. `seed` drives the permutation test."""
    measures: dict[str, Callable[[Trials], Any]] = {
        "learning_curves": learning.learning_curves,
        "first_outcome_test": first_outcome_test,
        "outcome_primacy": first_outcome.outcome_primacy,
        "permutation_p": lambda each: first_outcome.permutation_test(each, seed=seed),
        "primacy_cells": first_outcome.primacy_cells,
        "primacy_curve": first_outcome.primacy_curve,
        "influence_curve": first_outcome.influence_curve,
        "primacy_by_condition": first_outcome.primacy_by,
        "alternation": openings.alternation,
        "opening_counts": openings.opening_counts,
        "choice_rule": openings.choice_rule,
        "rare_events": rarity.rare_events,
    }
    results: dict[str, Any] = dict.fromkeys(measures)
    unsupported = {}
    for name, measure in measures.items():
        try:
            results[name] = measure(trials)
        except DesignError as error:
            unsupported[name] = str(error)
    effect = results["outcome_primacy"]
    risky = () if effect is None else risky_options(trials)
    warnings = () if effect is None or "problem" in trials.frame else (_ONE_PROBLEM,)
    return Analysis(
        audit=audit(trials),
        risky=risky,
        warnings=warnings,
        unsupported=unsupported,
        seed=seed,
        **results,
    )
