"""`primacy samples`."""

from pathlib import Path

from primacy.samples import write_samples


def main(out: Path = Path("samples"), overwrite: bool = False) -> None:
    """Write a small simulated study, to try the commands for people on.

    choices.csv has the trials of a reversal task, people.csv each person's group and age, and
    README.txt the true values.

    Example: primacy samples

    Args:
        out: Folder for the files.
        overwrite: Replace earlier samples.
    """
    print(*write_samples(out, overwrite=overwrite), sep="\n")
