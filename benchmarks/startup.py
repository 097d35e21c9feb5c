"""Launches with an empty cache of compiled code, and the same launches again, on one core.

    python benchmarks/startup.py [ROUNDS]

`train` is timed up to its first update, after a warm-up of 100 steps. `fit` is timed to its end.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cells import spread

from primacy import deep

TRAIN = "--warmup-steps 100 --interventions startup:ExitAtFirstUpdate --out run"
COMMANDS = {
    "train sac, paper": f"train sac dmc:cheetah-run {TRAIN}",
    "train sac, fast": f"train sac gym:Pendulum-v1 --preset fast {TRAIN}",
    "fit ric, 20 people": "fit ../data/trials.csv --model ric --out fits",
}


class ExitAtFirstUpdate(deep.Intervention):
    def init(self, learner: deep.Learner, state: deep.LearnerState) -> int:
        return 0

    def due(self, clock: deep.Clock, memory: int) -> bool:
        return clock.updates > 0

    def apply(self, moment: deep.Moment, memory: int) -> tuple[deep.LearnerState, int]:
        os._exit(0)


def cpu_seconds(command: str, scratch: Path, cache: str) -> float:
    """Linux takes the user's cache folder from XDG_CACHE_HOME."""
    environment = {name: x for name, x in os.environ.items() if not name.startswith("JAX_")}
    modules = [str(Path(each).resolve()) for each in sys.path]
    environment |= {"XDG_CACHE_HOME": cache, "PYTHONPATH": os.pathsep.join(modules)}
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "primacy", *command.split()],
        cwd=tempfile.mkdtemp(dir=scratch),
        env=environment,
        check=True,
        capture_output=True,
    )
    after = os.times()
    return after.children_user + after.children_system - sum(before[2:4])


def main(rounds: int) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| CPU seconds | First launch | Second launch | Second over first |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        cpu_seconds("simulate --model chance --out ../data", Path(folder), folder)
        for name, command in COMMANDS.items():
            caches = [tempfile.mkdtemp(dir=folder) for _ in range(rounds)]
            pairs = [[cpu_seconds(command, Path(folder), c) for _ in range(2)] for c in caches]
            cells = [spread(column, 1) for column in zip(*pairs, strict=True)]
            ratio = spread([second / first for first, second in pairs], 2)
            print(f"| {name} | {' | '.join(cells)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
