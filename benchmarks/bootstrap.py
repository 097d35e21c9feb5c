"""The four aggregates with 50,000 resamples, interleaved with rliable and checked against it.

Scores are the published ones (`primacy fetch scores`). Our time starts from a long data frame and
rliable's from its matrix. rliable is installed into .venv-rliable on the first run.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from primacy import stats
from primacy.cache import cache_folder
from primacy.stats.sources import as_scores

ROOT = Path(__file__).parent.parent
RESAMPLES, ROUNDS = 50_000, 2
# The file, the agent, its baseline, the step and the best score.
CASES = [
    ("primacy_sac", "sac+resets_rr32", "sac_rr1", 1_000_000, 1_000),
    ("primacy_spr", "SPR+resets", "SPR", None, 1),
]

PEER = """
import json, sys, time
import numpy as np
from rliable import library, metrics

ours, theirs, levels, target, resamples = json.load(sys.stdin)
ours, theirs = np.array(ours), np.array(theirs)
np.random.seed(0)

def four(x):
    usual = [metrics.aggregate_iqm(x), metrics.aggregate_mean(x), metrics.aggregate_median(x)]
    return np.array([*usual, metrics.aggregate_optimality_gap(x, target)])

began = time.process_time()
estimates, intervals = library.get_interval_estimates({"a": ours}, four, reps=resamples)
print(json.dumps({
    "seconds": time.process_time() - began,
    "estimates": [
        *estimates["a"],
        metrics.probability_of_improvement(ours, theirs),
        *library.score_distributions(ours, levels),
    ],
    "intervals": intervals["a"].T.tolist(),
}))
"""


def peer_python() -> Path:
    """rliable does not import beside pandas 3."""
    folder, uv = ROOT / ".venv-rliable", ROOT / ".uv/bin/uv"
    if not (folder / "installed").exists():
        packages = ["rliable==1.2.0", "pandas<3"]
        for command in (
            [uv, "venv", "--allow-existing", "--no-project", "-p", "3.12", folder],
            [uv, "pip", "install", "--quiet", "--python", folder, *packages],
        ):
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return folder / "bin/python"


def measure(finals: pd.DataFrame, agent: str, baseline: str, target: float) -> list[str]:
    own, levels = finals[finals["agent"] == agent], [0.1 * target, 0.5 * target, 0.9 * target]
    matrices = [
        finals[finals["agent"] == name].pivot(index="seed", columns="task", values="return")
        for name in (agent, baseline)
    ]
    request = json.dumps([*(m.to_numpy().tolist() for m in matrices), levels, target, RESAMPLES])
    ours, theirs = [], []
    for _ in range(ROUNDS):
        began = time.process_time()
        found = stats.aggregate(own, target=target, interval="percentile", resamples=RESAMPLES)
        ours.append(time.process_time() - began)
        command = [peer_python(), "-c", PEER]
        peer = json.loads(subprocess.check_output(command, input=request, text=True))
        theirs.append(peer["seconds"])
    estimates = [
        *found["estimate"],
        *stats.probability_of_improvement(finals, pairs=[(agent, baseline)])["estimate"],
        *stats.performance_profile(own, thresholds=levels)["estimate"],
    ]
    estimate_gap = np.abs(np.subtract(estimates, peer["estimates"])).max()
    bounds = found[["low", "high"]].to_numpy()
    bound_gap = (np.abs(bounds - peer["intervals"]) / np.diff(bounds)).max()
    if estimate_gap > 1e-9 or bound_gap > 0.03:
        sys.exit(f"{agent} disagrees with rliable: {estimate_gap=}, {bound_gap=}")
    our_time, their_time = statistics.median(ours), statistics.median(theirs)
    return [
        "{}, {} runs × {} tasks".format(agent, *matrices[0].shape),
        *(f"{our_time:.2f}", f"{their_time:.1f}", f"{their_time / our_time:.0f}×"),
        *(f"{estimate_gap:.0e}", f"{bound_gap:.1%}"),
    ]


def main() -> None:
    times = "primacy, CPU s | rliable, CPU s | Speed-up"
    print(f"| Scores | {times} | Estimates differ by | Bounds differ by, of the width |")
    print("|---" * 6 + "|")
    for file, agent, baseline, at, target in CASES:
        scores = as_scores(cache_folder() / "scores" / f"{file}.csv.gz")
        cells = measure(stats.final_scores(scores, at), agent, baseline, target)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
