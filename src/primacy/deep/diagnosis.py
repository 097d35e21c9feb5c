"""A run's plasticity diagnostics, from its log or from its newest checkpoint."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import jax
import pandas as pd

from primacy.deep.interventions.diagnostics import measure
from primacy.deep.learner import build_learner, spaces_of
from primacy.deep.runs.checkpoints import Checkpoints, unpack
from primacy.deep.runs.folder import RESET_EVENTS, RunFolder
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.files import write_csv
from primacy.outputs import publishing
from primacy.progress import log
from primacy.resets.diagnostics import Diagnostics
from primacy.tables.reading import read_table

_MEASURES = [field.name for field in dataclasses.fields(Diagnostics)]


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What `diagnose` found.

    Attributes:
        table: `env_step`, and a column for each field of `Diagnostics`.
        returns: `env_step` and `return`, of the evaluations or else of the training episodes.
        resets: The steps at which the agent was reset.
    """

    settings: Settings
    table: pd.DataFrame
    returns: pd.DataFrame
    resets: tuple[int, ...]

    @property
    def latest(self) -> Diagnostics:
        """The newest row."""
        return Diagnostics(**self.table[_MEASURES].iloc[-1].to_dict())

    def advice(self) -> str:
        """The newest row in plain words. It recommends nothing."""
        return f"At step {self.table['env_step'].iloc[-1]:,.0f}: {self.latest.advice()}"

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write `diagnosis.csv`: the table, with each row's signs."""
        rows = self.table[_MEASURES].to_dict("records")
        signs = pd.DataFrame([Diagnostics(**row).signs() for row in rows])
        with publishing(out, "diagnosis.csv", overwrite=overwrite) as folder:
            write_csv(folder / "diagnosis.csv", self.table.assign(**signs))


def diagnose(run: str | Path) -> Diagnosis:
    """The diagnostics that a run logged. If it logged none, its newest checkpoint is measured."""
    folder = RunFolder(Path(run))
    settings = folder.settings()
    table = _numbers(folder, "diagnostics", _MEASURES)
    if table.empty:
        log.info("%s logged no diagnostics, so its newest checkpoint is measured.", folder.path)
        table = _measure_checkpoint(folder, settings)
    returns = _numbers(folder, "evaluations", ["return"])
    if returns.empty:
        returns = _numbers(folder, "episodes", ["return"])
    events = _numbers(folder, "events", [], event=RESET_EVENTS)
    return Diagnosis(
        settings=settings, table=table, returns=returns, resets=tuple(events["env_step"])
    )


def _numbers(
    folder: RunFolder, name: str, columns: list[str], **where: tuple[str, ...]
) -> pd.DataFrame:
    path = folder.path / f"{name}.csv"
    if not path.is_file():
        return pd.DataFrame(columns=["env_step", *columns])
    table = read_table(path)
    for column, values in where.items():
        table = table.take(table.cells[table.column(column)].isin(values).to_numpy())
    frame = pd.DataFrame({c: table.numbers(table.column(c)) for c in ["env_step", *columns]})
    if frame["env_step"].isna().any():
        raise InputError(f"{path} has a row without an env_step. Restore it from a backup.")
    return frame.astype({"env_step": int}).sort_values("env_step", kind="stable", ignore_index=True)


def _measure_checkpoint(folder: RunFolder, settings: Settings) -> pd.DataFrame:
    learner = build_learner(settings, spaces_of(settings))
    arrays = Checkpoints(folder.path).required("")
    step = int(arrays["counters/decisions"]) * settings.action_repeat
    blank = jax.eval_shape(lambda: learner.init(0))
    state = unpack(arrays, "learner", blank._replace(replay=None))
    state = state._replace(replay=unpack(arrays, "replay", blank.replay))
    if not learner.replay.rows(state.replay):
        raise InputError(f"The buffer of {folder.path} is empty. Let its training go on first.")
    return pd.DataFrame([{"env_step": step, **dataclasses.asdict(measure(learner, state))}])
