"""The run: one data set after another, each kept as it is finished."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from primacy.errors import InputError
from primacy.files import write_csv
from primacy.progress import log, quiet
from primacy.studies.first_outcomes import summaries
from primacy.studies.first_outcomes.datasets import DATA_SETS, Absent, DataSet
from primacy.studies.first_outcomes.design import EFFORTS, PEOPLE, PLANTED, Effort
from primacy.studies.first_outcomes.measuring import Measurer
from primacy.studies.first_outcomes.model import WEIGHT
from primacy.studies.study import Scale, Tables

_CHECKPOINT_FORMAT = 1


def run(out: Path, scale: Scale) -> Tables:
    """Every table of the study, from the data sets that are in the cache. Others are skipped.

    `small` has 10 simulated controls of each kind, and compares models on 60 people a data set.
    `paper` has 100, and takes everyone. Finished data sets are kept in `out`. The model is
    described in `studies/first_outcomes/model.py`, and the rules for verdicts in `design.py`.
    """
    return survey(DATA_SETS, EFFORTS[scale], out / "checkpoints")


def survey(data_sets: Sequence[DataSet], effort: Effort, checkpoints: Path) -> Tables:
    listed, present = _read(data_sets, effort)
    outside = [each for each in present if each.data_set.outside]
    names = [each.data_set.name for each in outside]

    def gathered(step: Callable[[Measurer], pd.DataFrame], of: list[Measurer]) -> pd.DataFrame:
        return pd.concat([_kept(step, each, checkpoints) for each in of], ignore_index=True)

    parameters = gathered(Measurer.parameters, present)
    weights, placebos = (
        each[each["parameter"] == WEIGHT].drop(columns=["parameter", "median_person"])
        for each in (parameters, gathered(Measurer.placebo, present))
    )
    tables = {
        "data_sets": listed,
        "parameters": parameters[parameters["data"] == PEOPLE].drop(columns=["data", "repetition"]),
        "weights": summaries.with_pooled(weights, names, ["data", "repetition"]),
        "placebos": summaries.with_pooled(placebos, names, ["data"]),
        "tests": summaries.with_pooled(gathered(Measurer.tests, present), names, ["data"]),
        "settings": pd.DataFrame([asdict(effort)]),
    }
    tables["verdicts"] = summaries.verdicts(tables["weights"], PLANTED)
    if outside:
        tables["fits"] = gathered(Measurer.fits, outside)
        tables["gains"] = summaries.gains(tables["fits"])
        tables["standings"] = summaries.standings(tables["gains"])
    return tables | {"results": _results(tables["verdicts"])}


def _read(data_sets: Sequence[DataSet], effort: Effort) -> tuple[pd.DataFrame, list[Measurer]]:
    """All are read first, so that a faulty file does not wait for the fits."""
    rows, present = [], []
    for each in data_sets:
        row = {"data_set": each.name, "title": each.title, "task": each.task}
        try:
            with quiet():
                trials = each.read()
        except Absent as remedy:
            log.warning("Skipping %s, which is not in the cache. %s", each.name, remedy)
            rows.append(row | {"people": 0, "choices": 0, "skipped": str(remedy)})
            continue
        rows.append(row | {"people": len(trials.participants), "choices": trials.scored.sum()})
        present.append(Measurer(each, trials, effort))
    if not present:
        raise InputError(
            "None of the study's data sets is in the cache. Run `primacy fetch labs` and "
            "`primacy fetch tournament`, or set PRIMACY_DATA to a folder that holds labs/."
        )
    columns = ["data_set", "title", "task", "people", "choices", "skipped"]
    return pd.DataFrame(rows, columns=columns), present


def _kept(step: Callable[[Measurer], pd.DataFrame], each: Measurer, folder: Path) -> pd.DataFrame:
    """The step's table, which is computed only once for these trials and settings."""
    name, rows = each.data_set.name, pd.util.hash_pandas_object(each.trials.frame, index=False)
    settings = repr((each.effort, version("primacy"))).encode()
    digest = hashlib.sha256(settings + rows.to_numpy().tobytes()).hexdigest()[:16]
    path = folder / f"{step.__name__}-v{_CHECKPOINT_FORMAT}-{name}-{digest}.csv"
    if not path.is_file():
        log.info("%s: %s.", name, step.__name__)
        table = step(each)
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(path, table)
    table = pd.read_csv(path, dtype={"participant": "str"})
    return pd.concat([pd.Series(name, table.index, name="data_set"), table], axis=1)


def _results(verdicts: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "quantity": "extra weight of the first outcome, " + verdicts["data_set"],
        "published": float("nan"),
        "measured": verdicts["estimate"],
    }
    return pd.DataFrame(columns).join(verdicts[["low", "high", "verdict"]])
