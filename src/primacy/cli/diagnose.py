"""`primacy diagnose`."""

from pathlib import Path

from primacy import reports
from primacy.outputs import publishing


def main(run: Path, /, out: Path | None = None, overwrite: bool = False) -> None:
    """Plot a run's plasticity diagnostics beside a fresh network's.

    A run that was trained without --diagnose is measured at its newest checkpoint.
    Writes report.html and diagnosis.csv.

    Example: primacy diagnose run --out diagnosis

    Args:
        run: A folder that `primacy train` wrote.
        out: Folder for the results; by default, RUN/diagnosis.
        overwrite: Replace finished results.
    """
    from primacy.deep.diagnosis import diagnose

    out = out or run / "diagnosis"
    with publishing(out, "report.html", overwrite=overwrite) as folder:
        diagnosis = diagnose(run)
        diagnosis.save(folder)
        reports.report(diagnosis, folder)
    print(diagnosis.advice(), out / "report.html", sep="\n")
