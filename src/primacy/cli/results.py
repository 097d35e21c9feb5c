"""The files that the commands for people write, and the care of the folder that holds them."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from primacy.errors import InputError
from primacy.files import output_folder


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
    *(*ANALYZE, *_FITS, *_figures("model_comparison behaviour absolute_fit estimates")),
    *_tables("comparison scores behaviour calibration residuals reliability group"),
]
SIMULATE = ["report.html", *_MEASURES, *_tables("trials parameters problems")]
RECOVER = [
    *("report.html", *_figures("parameter_recovery model_recovery power")),
    *_tables("estimates parameter_recovery trade_offs model_recovery power"),
]


@contextmanager
def replacing(
    out: Path, results: list[str], inputs: Iterable[str | Path | None], overwrite: bool
) -> Iterator[None]:
    """Guard `results` in the folder `out`. Afterwards, none is left over from an earlier run.

    The first of them is written last, so without it the others are those of an interrupted run.
    """
    paths = [out / name for name in results]
    for path in {*map(Path.resolve, paths)} & {Path(each).resolve() for each in inputs if each}:
        raise InputError(f"The results would replace the input {path}. Choose another --out.")
    existed = out.exists()
    interrupted = (out / _CHECKPOINTS).exists() and not paths[0].exists()
    output_folder(out, *results, overwrite=overwrite or interrupted)
    earlier = {path: _identity(path) for path in paths if path.exists()}
    try:
        yield
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()
    for path, identity in earlier.items():
        if path.exists() and _identity(path) == identity:
            path.unlink()


@contextmanager
def resumable(out: Path) -> Iterator[Path]:
    """Yield a folder for finished fits. It is removed once the results are written."""
    checkpoints = out / _CHECKPOINTS
    try:
        yield checkpoints
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Interrupted. Run the same command to resume.") from None
    shutil.rmtree(checkpoints, ignore_errors=True)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
