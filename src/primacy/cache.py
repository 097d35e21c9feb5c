"""The data cache: pinned downloads, checked by hash. Only `download` touches the network."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import pooch

from primacy.errors import InputError, PrimacyError
from primacy.outputs import set_aside

RETRIES = 3


def cache_folder() -> Path:
    """`PRIMACY_DATA` if it is set, and otherwise the user's standard cache."""
    return Path(os.environ.get("PRIMACY_DATA") or pooch.os_cache("primacy")).expanduser()


def download(url: str, path: Path, sha256: str | None = None) -> Path:
    """Fetch `url` as `path`, and try again after a broken connection or a wrong hash."""
    pooch.get_logger().setLevel("WARNING")
    registry, urls = {path.name: sha256}, {path.name: url}
    source = pooch.create(path.parent, "", registry=registry, urls=urls, retry_if_failed=RETRIES)
    remedy = f"Try again, or save that file yourself as {path}." if sha256 else "Try again."
    try:
        source.fetch(path.name)
    except OSError as error:
        cause = error.strerror or type(error).__name__
        raise PrimacyError(f"Could not download {url} ({cause}). {remedy}") from error
    except ValueError as error:
        raise PrimacyError(f"{url} arrived with the wrong hash. {remedy}") from error
    return path


@dataclass(frozen=True)
class PinnedFile:
    """A public file that `primacy fetch DATASET` keeps in the cache's folder `dataset`."""

    dataset: str
    name: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return cache_folder() / self.dataset / self.name

    def checked(self) -> Path:
        """The cached file, or an error that says how to get a sound copy."""
        remedy = f"Run `primacy fetch {self.dataset}`"
        if not self.path.is_file():
            raise InputError(
                f"{self.path} is missing. {remedy}, or set PRIMACY_DATA to a folder that "
                f"holds {self.dataset}/{self.name}."
            )
        if not self._is_sound():
            raise InputError(f"{self.path} is corrupt (its hash is wrong). {remedy} to replace it.")
        return self.path

    def download(self) -> Path:
        """Download the file, unless a sound copy is there already."""
        if self.path.is_file() and not self._is_sound():
            set_aside(self.path)
        return download(self.url, self.path, self.sha256)

    def _is_sound(self) -> bool:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() == self.sha256
