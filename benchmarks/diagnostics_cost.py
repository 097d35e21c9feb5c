"""The share of a SAC run that diagnostics take at their default period. It takes about 3 minutes.

python benchmarks/diagnostics_cost.py [SHARE_OF_THE_STEPS]
"""

import sys
import tempfile
import time

from primacy import deep
from primacy.deep.interventions.diagnostics import LogDiagnostics

# The warm-up of the paper preset is cut short, so that most of the time goes to updates.
RUNS = {
    "small": {"steps": 30_000, "warmup_steps": 2_000},
    "paper": {"steps": 10_100, "warmup_steps": 100},
}


class Timed:
    def __init__(self, period: int) -> None:
        self.diagnosing, self.seconds = LogDiagnostics(diagnose_every=period), []
        self.init, self.due = self.diagnosing.init, self.diagnosing.due

    def apply(self, moment: deep.Moment, memory: int) -> tuple:
        began = time.process_time()
        result = self.diagnosing.apply(moment, memory)
        self.seconds.append(time.process_time() - began)
        return result


def row(preset: str, share: float) -> str:
    sizes = {name: 2 * round(share * steps / 2) for name, steps in RUNS[preset].items()}
    settings = deep.configure("sac", "dmc:walker-stand", preset, **sizes)
    usual = settings.replace(diagnose=True).diagnosis_period  # Off, or it would run beside ours.
    timed, began = Timed(round(share * usual)), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        deep.train(settings, folder, interventions={"diagnostics": timed})
    rest = time.process_time() - began - sum(timed.seconds)
    each = sum(timed.seconds[1:]) / len(timed.seconds[1:])
    period = rest * usual / settings.steps
    return f"| {preset} | {timed.seconds[0] - each:.1f} s | {each:.2f} s | {each / period:.1%} |"


if __name__ == "__main__":
    print("| Preset | Compiling, once | Each row | Share of the time between rows |")
    print("| --- | --- | --- | --- |")
    for name in RUNS:
        print(row(name, float(sys.argv[1]) if sys.argv[1:] else 1.0), flush=True)
