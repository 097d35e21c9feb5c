"""The lists of what primacy wrote in a folder: one for each result, named after its main file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from primacy.errors import InputError
from primacy.files import check_format, write_json

FORMAT_VERSION = 1
PRIVATE = ".primacy"

Files = dict[str, str | None]
"""The SHA-256 of each file, by its path in the folder. A file that keeps changing has None."""


@dataclass(frozen=True)
class Manifest:
    folder: Path
    main: str

    @property
    def name(self) -> str:
        return f"{PRIVATE}/{self.main}.manifest"

    def read(self) -> Files:
        path = self.folder / self.name
        if not path.exists():
            return {}
        try:
            content = json.loads(path.read_bytes())
            check_format(path, content["format_version"], FORMAT_VERSION)
            files = dict(content["files"])
            if any(map(_leaves_the_folder, files)):
                raise ValueError("it names a file in another folder")
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Move it away, or choose another --out."
            ) from error
        return files

    def write(self, files: Files) -> None:
        (self.folder / PRIVATE).mkdir(exist_ok=True)
        write_json(self.folder / self.name, {"format_version": FORMAT_VERSION, "files": files})


def manifests_in(folder: Path) -> list[Manifest]:
    return [Manifest(folder, path.stem) for path in sorted(folder.glob(f"{PRIVATE}/*.manifest"))]


def listed_digests(folder: Path, name: str) -> set[str]:
    """What the file `name` held when it was published, or nothing if it never was."""
    return {found for each in manifests_in(folder) if (found := each.read().get(name))}


def is_intact(folder: Path, name: str) -> bool:
    """Whether primacy published this file, and nobody has changed it since."""
    listed = listed_digests(folder, name)
    return bool(listed) and is_plain_file(folder, name) and digest(folder / name) in listed


def is_plain_file(folder: Path, name: str) -> bool:
    """A file that no symbolic link below `folder` leads to."""
    path = folder / name
    return path.is_file() and path.resolve() == folder.resolve() / name


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} already exists, and primacy has no record of writing it. "
        "Choose another --out, or move it away."
    )


def _leaves_the_folder(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both separators.
    return bool(path.root) or ".." in path.parts
