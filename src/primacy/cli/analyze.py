"""`primacy analyze`."""

from pathlib import Path

from primacy import choice, reports
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.results import paths_of
from primacy.outputs import publishing
from primacy.progress import log


def main(
    data: list[str],
    /,
    out: Path = Path("out/analyze"),
    seed: int = 0,
    overwrite: bool = False,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Audit trial data and measure outcome primacy. Writes report.html, summary.json and tables.

    Example: primacy analyze choices.csv --problem p_win --risky left --out results

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results.
        seed: Seed of the permutation test.
        overwrite: Replace finished results.
    """
    from primacy.reports.choice.analysis import headline

    with publishing(
        out, "report.html", overwrite=overwrite, inputs=paths_of([*data, reading.participants])
    ) as folder:
        analysis = choice.analyze(reading.read(data), seed=seed)
        for warning in analysis.warnings:
            log.warning("%s", warning)
        analysis.save(folder)
        reports.report(analysis, folder)
    print(headline(analysis), out / "report.html", sep="\n")
