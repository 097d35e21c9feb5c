"""Does `reset auto` gain what a schedule gains, without its collapse and without its harm?"""

from pathlib import Path

from primacy.studies.arms import Executor, compare_arms
from primacy.studies.auto_reset.arms import design
from primacy.studies.auto_reset.scoring import effects, method_tables
from primacy.studies.study import Scale, Tables
from primacy.sweeps.running import sweep_states

__all__ = ["design", "run"]


def run(
    out: Path, scale: Scale, *, executor: Executor = "local", overwrite: bool = False
) -> Tables:
    chosen = design(scale)
    tables = compare_arms(chosen, out, scale, executor, overwrite)
    tables |= method_tables(sweep_states(chosen.sweep, out / scale))
    return tables | {"effects": effects(tables["runs"])}
