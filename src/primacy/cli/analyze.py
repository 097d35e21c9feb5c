"""`primacy analyze`."""

from pathlib import Path

from primacy import reports
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.files import output_folder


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
    from primacy.choice.analysis import analyze
    from primacy.reports.choice.analysis import headline

    if out.exists():
        output_folder(out, "report.html", "summary.json", overwrite=overwrite)
    analysis = analyze(reading.read(data), seed)
    analysis.save(out)
    print(headline(analysis), reports.report(analysis, out), sep="\n")
