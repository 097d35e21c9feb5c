"""One writer for a folder. A lock goes with its process, even after a kill."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import filelock

from primacy.errors import InputError
from primacy.outputs.manifests import PRIVATE, not_ours

WHOLE_FOLDER = "folder"
_SECONDS_TO_WAIT = 0.3  # `has_writer` holds the lock for a moment.


@contextmanager
def sole_writer(folder: Path, part: str = WHOLE_FOLDER) -> Iterator[None]:
    """Create `folder` and lock it, or a named part of it. If it stays empty, it goes again."""
    path = _lock_file(folder, part)
    with ExitStack() as stack:
        try:
            if path.parent.is_symlink():
                raise not_ours(path.parent)
            created = list(takewhile(lambda each: not each.exists(), [folder, *folder.parents]))
            stack.callback(_remove_if_empty, [path.parent, *created])
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(path, timeout=_SECONDS_TO_WAIT))
        except filelock.Timeout:
            raise InputError(
                f"Another process is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out."
            ) from error
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes the file by itself, on release.
                if list(path.parent.iterdir()) == [path]:
                    path.unlink()


def has_writer(folder: Path) -> bool:
    path = _lock_file(folder, WHOLE_FOLDER)
    if not path.exists():
        return False
    try:
        with filelock.FileLock(path, timeout=0):
            return False
    except OSError as error:  # A read-only folder cannot be locked by anyone.
        return isinstance(error, filelock.Timeout)


def _lock_file(folder: Path, part: str) -> Path:
    return folder / PRIVATE / f"{part}.lock"


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
