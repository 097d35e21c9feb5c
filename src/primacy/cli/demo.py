"""`primacy demo`."""

from pathlib import Path

from primacy.outputs import publishing


def main(out: Path = Path("out/demo"), overwrite: bool = False) -> None:
    """See outcome primacy in people and the primacy bias in SAC, offline, in a few minutes.

    It uses the tournament if that is in the cache, and otherwise a simulated cohort.

    Example: primacy demo --out demo

    Args:
        out: Folder for index.html. An interrupted demo resumes there.
        overwrite: Replace a finished page.
    """
    from primacy.demo.page import page, summary
    from primacy.demo.run import demo
    from primacy.reports.page import write_page

    with publishing(out, "index.html", overwrite=overwrite) as folder:
        result = demo(out)
        write_page(page(result), folder / "index.html")
    print(f"{summary(result)}\n\nOpen {out / 'index.html'}")
