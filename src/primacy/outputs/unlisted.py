"""Files that are probably primacy's, yet in no manifest. They are set aside, and never deleted.

Release 0.1.0 kept no manifest, and a copy of a folder may leave out its hidden files.
"""

import re
from itertools import count
from pathlib import Path

from primacy.outputs.manifests import is_plain_file, listed_digests
from primacy.progress import log

# What release 0.1.0 put in the main file of each result.
_MARKS = {
    "*.html": rb"<footer>Made by primacy ",
    "*.json": rb'\A\{\n  "format_version": \d',
    "aggregates.csv": rb"\Aagent,metric,estimate,",
    "diagnosis.csv": rb"\Aenv_step,.*dormant",
    "results.csv": rb"\Aquantity,(published|target),",
    "runs.csv": rb"\Alabel,arm,agent,task,seed,state,",
}


def is_unlisted_result(folder: Path, main: str) -> bool:
    """Whether the file `main` is in no manifest, though its content shows that primacy wrote it."""
    if not is_plain_file(folder, main) or listed_digests(folder, main):
        return False
    marks = (mark for pattern, mark in _MARKS.items() if Path(main).match(pattern))
    return any(re.search(mark, (folder / main).read_bytes()) for mark in marks)


def unused_subfolder(folder: Path) -> Path:
    return next(path for n in count(1) if not (path := folder / f"replaced-{n}").exists())


def set_aside(path: Path) -> None:
    """Move a file that is in the way into a new subfolder beside it."""
    (keep := unused_subfolder(path.parent)).mkdir()
    path.rename(keep / path.name)
    log.warning("%s was not the expected file, and is now in %s.", path, keep)
