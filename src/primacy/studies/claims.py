"""Claims about the arms of a sweep, and their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.stats.means import Mean
from primacy.stats.student import welch_margin
from primacy.studies.arms import Design, Executor, compare_arms
from primacy.studies.study import Scale, Tables
from primacy.studies.verdicts import FAILS, HOLDS, UNDECIDED, verdict

Pair = tuple[str, str]
POOLED = "all tasks"


@dataclass(frozen=True)
class Claim:
    """That one arm ends with a higher return than another.

    Attributes:
        gain: The arm and its baseline.
        beyond: Another such pair, if the claim is that the first gain is the larger.
        smallest: The smallest effect that matters; by default, a tenth of the highest return.
        denied: The claim is instead that there is no such effect.
        given: A claim that must hold for the runs to be a test of this one.
    """

    text: str
    gain: Pair
    beyond: Pair | None = None
    smallest: float = 100
    denied: bool = False
    given: "Claim | None" = None

    @property
    def pairs(self) -> list[Pair]:
        return [self.gain, self.beyond] if self.beyond else [self.gain]

    @property
    def formula(self) -> str:
        gains = [" − ".join(pair) for pair in self.pairs]
        return " − ".join(f"({gain})" for gain in gains) if self.beyond else gains[0]

    def effects(self, finals: pd.DataFrame) -> pd.Series:
        """From final scores with a column for each arm, and a row for each task and seed."""
        gains = [finals[arm] - finals[baseline] for arm, baseline in self.pairs]
        return gains[0] - gains[1] if self.beyond else gains[0]

    def has_premise(self, finals: pd.DataFrame) -> bool:
        return self.given is None or self.given.verdict(finals) == HOLDS

    def verdict(self, finals: pd.DataFrame) -> str:
        if not self.has_premise(finals):
            return UNDECIDED
        _, low, high = mean_effect(self.effects(finals))
        found = verdict(low, high, self.smallest)
        return {HOLDS: FAILS, FAILS: HOLDS}.get(found, found) if self.denied else found


Topics = Mapping[str, Sequence[Claim]]


def contrasts_of(topics: Topics) -> list[Pair]:
    return list(dict.fromkeys(p for claims in topics.values() for c in claims for p in c.pairs))


def mean_effect(effects: pd.Series) -> Mean:
    """The mean of the tasks' means, with Welch's 95% interval. The first index is the task.

    Unlike `stats.mean_difference`, it serves a difference of gains too, and is not widened for
    unseen failures. `benchmarks/claim_errors.py` measures how often it is wrong.
    Effects that never vary have no interval: an intervention that never acted was not tested.
    """
    by_task = [own.to_numpy() for _, own in effects.groupby(level=0)]
    sizes, weights = np.array([*map(len, by_task)]), np.full(len(by_task), 1 / len(by_task))
    mean = float(np.mean([own.mean() for own in by_task]))
    margin = float(welch_margin(np.concatenate(by_task), sizes, weights, 0.975)) or np.nan
    return Mean(mean, mean - margin, mean + margin)


def judge(topics: Topics, final_scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim over all tasks, with its verdict, and one for each task alone."""
    finals = final_scores.pivot_table("return", ["task", "seed"], "agent")
    rows = []
    for topic, claims in topics.items():
        for claim in claims:
            effects = claim.effects(finals)
            for task, own in [(POOLED, effects), *effects.groupby(level="task")]:
                found = claim.verdict(finals) if task == POOLED else ""
                wins = int((own > 0).sum())
                rows.append(
                    {"topic": topic, "claim": claim.text, "task": task, "verdict": found}
                    | mean_effect(own)._asdict()
                    | {"above_0": wins, "pairs": len(own), "effect": claim.formula}
                    | {"smallest": claim.smallest, "given": claim.given and claim.given.text}
                    | {"has_premise": claim.has_premise(finals)}
                )
    return pd.DataFrame(rows)


def settle(
    topics: Topics, design: Design, out: Path, scale: Scale, executor: Executor, overwrite: bool
) -> Tables:
    """`compare_arms`, with `claims` in place of its contrasts, and the arms of each topic."""
    tables = compare_arms(design, out, scale, executor, overwrite)
    del tables["contrasts"]
    claims = judge(topics, tables["final_scores"])
    pooled = claims[claims["task"] == POOLED]
    results = pooled.assign(quantity=pooled["effect"], published=None, measured=pooled["estimate"])
    arms = [
        (t, arm) for t, own in topics.items() for pair in contrasts_of({t: own}) for arm in pair
    ]
    return tables | {
        "claims": claims,
        "topics": pd.DataFrame(list(dict.fromkeys(arms)), columns=["topic", "agent"]),
        "results": results[tables["results"].columns].reset_index(drop=True),
    }
