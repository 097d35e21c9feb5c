"""How often a verdict is wrong, with runs as noisy as those of a finished study.

    python benchmarks/claim_errors.py reset-claims

For each claim, the effects of each task are moved to a true mean of 0 and drawn again with
replacement. They keep the spread, skew and failures of the real runs.
"""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import tyro

from primacy.studies.claims import Claim, mean_effect
from primacy.studies.study import STUDIES
from primacy.studies.verdicts import FAILS, HOLDS, verdict


def rates(claim: Claim, finals: pd.DataFrame, repeats: int) -> dict[str, float]:
    effects, rng = claim.effects(finals), np.random.default_rng(0)
    by_task = (effects - effects.groupby(level="task").transform("mean")).groupby(level="task")
    draws = [
        mean_effect(by_task.sample(frac=1, replace=True, random_state=rng)) for _ in range(repeats)
    ]

    def share(found: str, truth: float) -> float:
        return np.mean(
            [verdict(a + truth, b + truth, claim.smallest) == found for _, a, b in draws]
        )

    return {
        "covered": np.mean([low <= 0 <= high for _, low, high in draws]),
        "false present": share(HOLDS, 0),
        "false absent": share(FAILS, claim.smallest),
        "finds the smallest": share(HOLDS, claim.smallest),
        "finds 200": share(HOLDS, 200),
    }


def main(study: str, /, folder: Path | None = None, repeats: int = 2_000) -> None:
    """`folder` is where `primacy reproduce` left the study; by default, out/STUDY."""
    scores = pd.read_csv((folder or Path("out") / study) / "final_scores.csv")
    finals = scores.pivot_table("return", ["task", "seed"], "agent")
    topics = importlib.import_module(STUDIES[study]).TOPICS
    rows = {c.text: rates(c, finals, repeats) for claims in topics.values() for c in claims}
    table = 100 * pd.DataFrame(rows).T
    print(pd.concat([table, table.agg(["min", "median", "max"])]).round(1).to_string())


if __name__ == "__main__":
    tyro.cli(main)
