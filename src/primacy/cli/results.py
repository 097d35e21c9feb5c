"""What the commands for people share in writing their results."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from primacy.outputs import PRIVATE


def paths_of(sources: Sequence[str | Path | None]) -> list[str | Path]:
    """The files and folders among what a command reads."""
    return [each for each in sources if each and each != "tournament"]


@contextmanager
def resumable(out: Path) -> Iterator[Path]:
    """Yield a folder for finished fits. It is removed once the results are written."""
    checkpoints = out / PRIVATE / "fits"
    try:
        yield checkpoints
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Interrupted. Run the same command to resume.") from None
    shutil.rmtree(checkpoints, ignore_errors=True)
