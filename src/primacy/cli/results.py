"""The files that the commands for people write, and the care of the folder that holds them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from primacy.errors import InputError
from primacy.files import atomic_write, output_folder, refuse_replacing_inputs


def _tables(names: str) -> list[str]:
    return [f"{name}.csv" for name in names.split()]


def _figures(names: str) -> list[str]:
    return [f"figures/{name}.{suffix}" for name in names.split() for suffix in ("png", "pdf")]


_CHECKPOINTS = ".fit-checkpoints"
_FITS = ["fits.csv", "fits.json"]
_MEASURES = _figures("outcome_primacy influence_curve alternation choice_rule rare_events")
ANALYZE = [
    *("report.html", "summary.json", *_MEASURES),
    *_tables("participant_audit primacy_cells primacy_curve influence_curve primacy_by_condition"),
    *_tables("alternation opening_counts choice_rule rates_by_problem"),
]
FIT = [*_FITS, *_tables("intervals latents"), *(f"hierarchical/{n}" for n in (*_FITS, "group.csv"))]
COMPARE = [
    *(*ANALYZE, *_FITS, "comparison.json"),
    *_figures("model_comparison behaviour absolute_fit estimates"),
    *_tables("comparison scores behaviour calibration residuals reliability group"),
]
SIMULATE = ["report.html", "simulation.json", *_MEASURES, *_tables("trials parameters problems")]
RECOVER = [
    *("report.html", "recovery.json", *_figures("parameter_recovery model_recovery power")),
    *_tables("estimates parameter_recovery trade_offs model_recovery power"),
]


@contextmanager
def replacing(
    out: Path, results: list[str], inputs: Sequence[str | Path | None], overwrite: bool
) -> Iterator[Path]:
    """Guard `results` in the folder `out`, and yield an empty folder in which to write them.

    They reach `out` only once all are written, so a run that was interrupted leaves none to stand
    in the way of the next. Afterwards, none is left over from an earlier run.
    """
    refuse_replacing_inputs(out, results, inputs)
    _refuse_joining_inputs(out, results, inputs)
    existed = out.exists()
    output_folder(out, *results, overwrite=overwrite)
    try:
        with TemporaryDirectory(prefix=".unfinished-", dir=out) as unfinished:
            yield Path(unfinished)
            _publish(Path(unfinished), out, results)
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def resumable(out: Path) -> Iterator[Path]:
    """Yield a folder for finished fits. It is removed once the results are written."""
    checkpoints = out / _CHECKPOINTS
    try:
        yield checkpoints
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Interrupted. Run the same command to resume.") from None
    shutil.rmtree(checkpoints, ignore_errors=True)


def _refuse_joining_inputs(
    out: Path, results: list[str], inputs: Sequence[str | Path | None]
) -> None:
    """In a folder of data, results could replace a participant's file, or later be read as one."""
    for each in inputs:
        if each and each != "tournament" and (folder := Path(each).expanduser()).is_dir():
            inside = ((out / name).resolve().is_relative_to(folder.resolve()) for name in results)
            if any(inside):
                raise InputError(
                    f"The results would lie among the data in {each}. Choose an --out outside "
                    "that folder."
                )


def _publish(unfinished: Path, out: Path, results: list[str]) -> None:
    written = {path.relative_to(unfinished) for path in unfinished.rglob("*") if path.is_file()}
    for name in sorted(written):
        (out / name).parent.mkdir(exist_ok=True)
        with (unfinished / name).open("rb") as source, atomic_write(out / name) as target:
            shutil.copyfileobj(source, target)
    for name in set(map(Path, results)) - written:
        (out / name).unlink(missing_ok=True)
