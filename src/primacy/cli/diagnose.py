"""`primacy diagnose`."""

from pathlib import Path

from primacy import reports
from primacy.files import output_folder


def main(run: Path, /, out: Path | None = None, overwrite: bool = False) -> None:
    """Plot a run's plasticity diagnostics, and say what they suggest.

    A run that was trained without --diagnose is measured at its newest checkpoint.
    Writes report.html and diagnosis.csv.

    Example: primacy diagnose run --out diagnosis

    Args:
        run: A folder that `primacy train` wrote.
        out: Folder for the results; by default, RUN/diagnosis.
        overwrite: Replace finished results.
    """
    from primacy.deep.diagnosis import diagnose

    diagnosis = diagnose(run)
    results = "report.html", "diagnosis.csv"
    folder = output_folder(out or run / "diagnosis", *results, overwrite=overwrite)
    diagnosis.save(folder, overwrite=True)
    print(diagnosis.advice(), reports.report(diagnosis, folder, overwrite=True), sep="\n")
