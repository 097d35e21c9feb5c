"""Exchanging old files for new ones, all or none.

Only renames touch the folder, and every old file leaves before a new one comes. They are undone
after a failure, or by the next command after a kill.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from primacy.files import rename
from primacy.outputs.manifests import PRIVATE, Manifest, digest, is_plain_file


@dataclass(frozen=True)
class Staging:
    """The hidden place, in `folder`, of files that are about to come or have just left."""

    folder: Path
    part: str

    @property
    def new(self) -> Path:
        return self._root / "new"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Only the holder of the lock on `part` may open it."""
        self._clear()
        try:
            self.new.mkdir(parents=True)
            yield
        finally:
            self._clear()

    def exchange(self, leaving: Sequence[str], coming: Sequence[str], keep: Path | None) -> None:
        """Move files in the order given. Those that leave end in `keep`, if that is given."""
        self._journal.write({name: digest(self.new / name) for name in coming})
        for name in leaving:
            _move(name, self.folder, self._old)
        for name in coming:
            _move(name, self.new, self.folder)
        if keep:
            rename(self._old, keep)
        (self._root / self._journal.name).unlink()
        for name in leaving:
            with suppress(OSError):
                if "/" in name:
                    (self.folder / name).parent.rmdir()

    @property
    def _root(self) -> Path:
        return self.folder / PRIVATE / f"{self.part}.staging"

    @property
    def _old(self) -> Path:
        return self._root / "old"

    @property
    def _journal(self) -> Manifest:
        """It exists while an exchange is unfinished."""
        return Manifest(self._root, "coming")

    def _clear(self) -> None:
        if coming := self._journal.read():
            for name, expected in reversed(coming.items()):
                has_come = not (self.new / name).exists() and is_plain_file(self.folder, name)
                if has_come and digest(self.folder / name) == expected:
                    _move(name, self.folder, self.new)
            for name in names_in(self._old):
                if not (self.folder / name).exists():
                    _move(name, self._old, self.folder)
            (self._root / self._journal.name).unlink()
        shutil.rmtree(self._root, ignore_errors=True)


def names_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _move(name: str, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    rename(source / name, target / name)
