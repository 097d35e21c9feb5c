"""How often every kind of interval that primacy shows holds the truth, on simulated data.

    python benchmarks/coverage.py [scores] [fits] [measures] [--quick]

Each part is a module beside this one with `rows(quick)`. `--quick` makes fewer repeats. The table
also goes to out/coverage.csv.
"""

import importlib
import sys
from pathlib import Path

import pandas as pd

PARTS = [
    path.stem.removeprefix("coverage_") for path in Path(__file__).parent.glob("coverage_*.py")
]


def main(*arguments: str) -> None:
    parts = [each for each in arguments if each != "--quick"] or sorted(PARTS, reverse=True)
    if not set(parts) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(sorted(PARTS))}.")
    tables = []
    for part in parts:
        table = importlib.import_module(f"coverage_{part}").rows("--quick" in arguments)
        print(f"\n## {part.capitalize()}\n\n| Interval | Case | Repeats | Coverage | Width |")
        print("|---|---|---|---|---|")
        for row in table.itertuples():
            numbers = f"{row.repeats:,} | {row.coverage:.1%} | {row.width:.3g}"
            print(f"| {row.interval} | {row.case} | {numbers} |", flush=True)
        tables.append(table.assign(part=part))
    Path("out").mkdir(exist_ok=True)
    pd.concat(tables).to_csv("out/coverage.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
