"""The files of a run, which keep changing. Each is claimed before it is first written."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from primacy.outputs.manifests import Manifest, not_ours


@dataclass(frozen=True)
class Claims:
    """Names and glob patterns in `folder`. Only the folder's `sole_writer` may change them."""

    folder: Path
    main: str

    def __contains__(self, pattern: str) -> bool:
        return pattern in self._manifest.read()

    def files(self) -> list[Path]:
        return [path for pattern in self._manifest.read() for path in self._matches(pattern)]

    def check(self, *patterns: str) -> None:
        """Refuse a pattern that matches a file that is not ours."""
        claimed = self._manifest.read()
        for pattern in patterns:
            foreign = [
                p for p in self._matches(pattern) if pattern not in claimed or p.is_symlink()
            ]
            if foreign:
                raise not_ours(foreign[0])

    def claim(self, *patterns: str) -> None:
        self.check(*patterns)
        self.adopt(*patterns)

    def adopt(self, *patterns: str) -> None:
        """Claim files that exist, and are known to be ours."""
        claimed = self._manifest.read()
        if not claimed.keys() >= set(patterns):
            self._manifest.write(claimed | dict.fromkeys(patterns))

    def discard(self, *patterns: str) -> None:
        """Delete what is claimed of `patterns`, or else all that is claimed, and give it up."""
        claimed = self._manifest.read()
        # The main file goes first, so that an interruption leaves nothing that passes for a run.
        chosen = sorted(claimed.keys() & (patterns or claimed), key=lambda name: name != self.main)
        for pattern in chosen:
            for path in self._matches(pattern):
                if not path.is_symlink():
                    path.unlink()
            if "/" in pattern:
                with suppress(OSError):
                    (self.folder / pattern).parent.rmdir()
        if chosen:
            self._manifest.write(dict.fromkeys(name for name in claimed if name not in chosen))

    @property
    def _manifest(self) -> Manifest:
        return Manifest(self.folder, self.main)

    def _matches(self, pattern: str) -> list[Path]:
        """A broken link counts too, since writing would follow it."""
        path = self.folder / pattern
        return [path] if path.is_symlink() else sorted(self.folder.glob(pattern))


def own_log(wanted: Path) -> Path:
    """A log to add to. Where `log.txt` is not ours it is `log-1.txt`, and so on."""
    claims, path, numbers = Claims(wanted.parent, wanted.name), wanted, count(1)
    while path.is_symlink() or (path.exists() and path.name not in claims):
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    claims.adopt(path.name)
    return path
