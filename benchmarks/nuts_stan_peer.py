"""hBayesDM's Stan programs, built and run with CmdStan. They are GPL, and stay out of this tree.

Two changes are made to each. `Phi` replaces `Phi_approx`, so that the priors equal ours exactly.
The generated quantities go, so that Stan is timed on sampling alone. They are built for speed,
with stanc's optimiser and without range checks.
"""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from nuts_stan_tasks import Case
from scipy import stats

from primacy.choice import Trials
from primacy.choice.hierarchy.priors import Prior
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.stepping import double_precision

CHAINS, CORES, WARMUP, DRAWS = 4, 2, 1000, 1000


@dataclass(frozen=True)
class Stan:
    """One program on one data set. `peer` holds `env` and `hbayesdm-1.1.1`."""

    peer: Path
    case: Case
    trials: Trials

    @property
    def binary(self) -> Path:
        return self.peer / "build" / self.case.program

    def build(self) -> float:
        """The CPU seconds of a build, once CmdStan's shared objects are there."""
        sources = self.peer / "hbayesdm-1.1.1/hbayesdm/common/stan_files"
        text = (sources / f"{self.case.program}.stan").read_text("utf-8")
        text = text.partition("generated quantities")[0].replace("Phi_approx", "Phi")
        self.binary.parent.mkdir(exist_ok=True)
        self.binary.with_suffix(".stan").write_text(text, "utf-8")
        # conda's flags end in -O2, which would override CmdStan's -O3.
        env = ["micromamba", "run", "-p", self.peer / "env", "env", "-u", "CPPFLAGS"]
        make = [*env, "make", "-C", self.peer / "env/bin/cmdstan", "STAN_NO_RANGE_CHECKS=true"]
        subprocess.run([*make, "src/cmdstan/main_nochecks.o"], check=True, capture_output=True)
        start, flags = sum(os.times()[2:4]), f"STANCFLAGS=--O1 --include-paths={sources}"
        subprocess.run([*make, flags, self.binary], check=True, capture_output=True)
        return sum(os.times()[2:4]) - start

    def sample(self, folder: Path, acceptance: float, seed: int, chains: int = CHAINS) -> dict:
        """Draws by (chain, draw), and the time. Chains start near 0, to spare the warm-up."""
        data = self._write_data(folder)
        settings = f"num_warmup={WARMUP} num_samples={DRAWS} adapt delta={acceptance} init=0.5"

        def chain(number: int) -> Path:
            out = folder / f"chain{number}.csv"
            self._run(
                *("sample", *settings.split(), f"id={number + 1}", "random", f"seed={seed}"),
                *("data", f"file={data}", "output", f"file={out}"),
            )
            return out

        start = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            files = list(pool.map(chain, range(chains)))
        return {"seconds": time.perf_counter() - start, **self._read(files)}

    def likelihood_gap(self, folder: Path) -> float:
        """The largest difference from our summed log-likelihood, at five random points."""
        people, count = len(self.trials.participants), len(self.case.twins)
        points = np.random.default_rng(0).normal(0, 0.5, (5, count * (2 + people)))
        points[:, : 2 * count] -= 1
        gaps = [self._their_density(folder, point) - self._our_density(point) for point in points]
        return float(np.abs(gaps).max())

    def _their_density(self, folder: Path, point: np.ndarray) -> float:
        """One point a call: CmdStan 2.32 reads a table of them in the wrong order."""
        (given := folder / "point.json").write_text(json.dumps({"params_r": point.tolist()}))
        self._run(
            *("log_prob", f"unconstrained_params={given}", "jacobian=0"),
            *("data", f"file={self._write_data(folder)}"),
            *("output", f"file={folder / 'density.csv'}", "sig_figs=17"),
        )
        return pd.read_csv(folder / "density.csv", comment="#")["lp__"].item()

    def _our_density(self, point: np.ndarray) -> float:
        """Ours, less the constants that Stan drops."""
        count, likelihood = len(self.case.twins), likelihood_of(self.trials, self.case.model)
        means, spreads = point[:count], np.exp(point[count : 2 * count])
        deviations = point[2 * count :].reshape(count, -1)
        values = {name: each.low for name, each in likelihood.ranges.items()}
        total = -(deviations**2).sum() / 2
        for name, mean, spread, own in zip(
            self.case.twins, means, spreads, deviations, strict=True
        ):
            values[name] = self.case.links[name].value(mean + spread * own)
            total += _log_prior(self.case.priors[name], mean, spread)
        with double_precision():
            return total + float(log_likelihoods(likelihood.history, values).sum())

    def _run(self, *arguments: str) -> None:
        subprocess.run([self.binary, *arguments], check=True, capture_output=True)

    def _write_data(self, folder: Path) -> Path:
        person = pd.factorize(self.trials.frame["participant"])[0]
        place, lengths = pd.Series(person).groupby(person).cumcount(), np.bincount(person)
        data = {"N": len(lengths), "T": int(lengths.max()), "Tsubj": lengths.tolist()}
        for name, column in self.case.columns(self.trials).items():
            padded = np.ones((len(lengths), lengths.max()), column.dtype)
            padded[person, place] = column
            data[name] = padded.tolist()
        (folder / "data.json").write_text(json.dumps(data))
        return folder / "data.json"

    def _read(self, files: list[Path]) -> dict:
        tables = [pd.read_csv(file, comment="#") for file in files]

        def stacked(name: str) -> np.ndarray:
            return np.stack([each.filter(regex=rf"^{name}(\.\d+)?$").to_numpy() for each in tables])

        means, spreads = stacked("mu_pr"), stacked("sigma")
        raw = np.stack([stacked(f"{twin.name}_pr") for twin in self.case.twins.values()], axis=-1)
        lines = [line.split() for file in files for line in file.read_text().splitlines()[-6:]]
        return {
            "means": means,
            "spreads": spreads,
            "people": means[:, :, None] + spreads[:, :, None] * raw,
            "divergences": stacked("divergent__").sum(),
            "steps": stacked("n_leapfrog__").mean(),
            "sampling_seconds": sum(float(x[1]) for x in lines if x[-1] == "(Sampling)") / CORES,
        }


def _log_prior(prior: Prior, mean: float, spread: float) -> float:
    shape = stats.t(prior.spread_df, scale=prior.spread)
    return -((mean / prior.scale) ** 2) / 2 + shape.logpdf(spread) - shape.logpdf(0)
