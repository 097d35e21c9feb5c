"""Three published questions, asked with `primacy fit` at its default priors and seed.

    python benchmarks/real_effects.py LABS OUT [NAME ...]

LABS holds the authors' files, as docs/anchors.py describes. A finished analysis is not run again.
The analyses were fixed before any was run. ahn-vpp and nussenbaum-weight have not been run.

The authors' methods differ from ours. Nussenbaum et al. leave out the first nine trials, and share
one prior at all ages. The sensitivities of Zorowitz et al. are normal across people, and ours are
on a log scale, which puts our median person below our mean.
"""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

TWO_STEP = (
    "nussenbaum2020/online_data_for_matlab.txt.gz --task two-step --missed 0 "
    "--participants nussenbaum2020/mbmf_ages.csv.gz"
)
GO_NO_GO = (
    "zorowitz2023/pgng.csv.gz --task go-no-go --choice choice --better correct "
    "--participants zorowitz2023/reject.csv.gz --where reject=0"
)
IOWA = (
    "ahn2014 --task iowa --condition file "
    """--effect "loss_aversion ~ C(file, Treatment('IGTdata_healthy_control'))" """
)
ANALYSES = {
    "ahn-pvl-delta": f"{IOWA} --model pvl-delta",
    "ahn-vpp": f"{IOWA} --model vpp",
    "zorowitz": f"{GO_NO_GO} --model go-by-valence --method nuts",
    "nussenbaum-betas": (
        f"{TWO_STEP} --model hybrid-betas --effect 'model_based_beta + model_free_beta ~ age'"
    ),
    "nussenbaum-weight": f"{TWO_STEP} --model hybrid --effect 'model_based_weight ~ age'",
}
ZOROWITZ_NAMES = {
    "win_sensitivity": "b1",
    "lose_sensitivity": "b2",
    "win_go_bias": "b3",
    "lose_go_bias": "b4",
    "win_learning_rate": "a1",
    "lose_learning_rate": "a2",
    "exploration": "c1",
}


def run(name: str, labs: Path, out: Path) -> None:
    command = [sys.executable, "-m", "primacy", "fit", *shlex.split(ANALYSES[name]), "--out", out]
    start, status = time.perf_counter(), subprocess.run(command, cwd=labs).returncode
    print(f"{name}: exit status {status} after {time.perf_counter() - start:.0f} s")


def beside_zorowitz(labs: Path, out: Path) -> pd.DataFrame:
    """Their lapse is twice `exploration`. They number people in the order of their names."""
    theirs = pd.read_table(labs / "zorowitz2023/pgng_m7_summary.tsv.gz", index_col=0)
    typical = pd.read_csv(out / "groups.csv", index_col="parameter")
    people = pd.read_csv(out / "fits.csv", dtype={"participant": str}).sort_values("participant")
    rows = {}
    for name, key in ZOROWITZ_NAMES.items():
        factor = 2 if name == "exploration" else 1
        each = theirs.loc[[f"{key}[{rank + 1}]" for rank in range(len(people))], "Mean"]
        rows[name] = {
            **theirs.loc[f"{key}_mu", ["Mean", "2.5%", "97.5%"]].add_prefix("their "),
            **factor * typical.loc[name, ["estimate", "low", "high"]],
            "their people's mean": each.mean(),
            "our people's mean": factor * people[name].mean(),
            "correlation": np.corrcoef(each, people[name])[0, 1],
        }
    return pd.DataFrame(rows).T


def nussenbaum_slopes(labs: Path) -> pd.DataFrame:
    """The authors' own separate fits, regressed on age."""
    folder, betas = labs / "nussenbaum2020", {2: "model_based_beta", 3: "model_free_beta"}
    fits = pd.read_table(folder / "online_fits.txt.gz", header=None, index_col=8)
    age = pd.read_csv(folder / "mbmf_ages.csv.gz", index_col=0).loc[fits.index, "age"]
    lines = {name: stats.linregress(age, fits[column]) for column, name in betas.items()}
    half = stats.t.ppf(0.975, len(age) - 2) * np.array([0, -1, 1])
    slopes = {name: line.slope + half * line.stderr for name, line in lines.items()}
    return pd.DataFrame(slopes, index=["their slope", "low", "high"]).T


def show(name: str, labs: Path, out: Path) -> None:
    groups, effects = (pd.read_csv(out / f"{each}.csv") for each in ("groups", "effects"))
    tables = [effects, groups[groups["parameter"].isin(effects["parameter"])]]
    if name == "zorowitz" and len(groups):
        tables = [beside_zorowitz(labs, out)]
    if name == "nussenbaum-betas":
        tables.append(nussenbaum_slopes(labs))
    for table in tables:
        print(table.to_string(float_format="{:.3g}".format), end="\n\n", flush=True)


def main(labs: Path, out: Path, names: list[str]) -> None:
    for name in names or ANALYSES:
        if not (out / name / "report.html").exists():
            run(name, labs, out / name)
        show(name, labs, out / name)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])
