"""Simulated studies that are run once, and kept as lines of JSON."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from primacy.choice.evaluation.repetition import exact_interval
from primacy.choice.hierarchy.nuts import Nuts
from primacy.progress import quiet

Study = Callable[[int], dict[str, Any]]
NUTS = Nuts(chains=2, effective_draws=200)
"""Half the default effort. The priors and the other checks of convergence are the defaults."""


def run(cases: Mapping[str, Study], count: int, path: Path) -> pd.DataFrame:
    """The first `count` studies of each case. Cases take turns, and finished studies are reused."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.read_text().splitlines() if path.exists() else []
    done = {(row["case"], row["study"]): row for row in map(json.loads, lines)}
    wanted = [(case, study) for study in range(count) for case in cases]
    for case, study in (each for each in wanted if each not in done):
        start = time.process_time()
        with quiet():
            row = {"case": case, "study": study} | cases[case](study)
        done[case, study] = row | {"core_seconds": time.process_time() - start}
        with path.open("a") as file:
            file.write(json.dumps(done[case, study]) + "\n")
        print(f"{case} {study + 1}: {done[case, study]['core_seconds']:.1f} s", file=sys.stderr)
    return pd.DataFrame([done[each] for each in wanted])


def share(events: pd.Series) -> str:
    """A percentage with its exact 95% interval."""
    return "{:.1f}% ({:.1f} to {:.1f})".format(*(100 * x for x in exact_interval(events)))


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
