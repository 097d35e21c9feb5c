"""Putting a finished result into a folder, in place of nothing but an earlier result."""

import errno
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from primacy.errors import InputError, PrimacyError
from primacy.outputs.locks import WHOLE_FOLDER, sole_writer
from primacy.outputs.manifests import (
    PRIVATE,
    Manifest,
    digest,
    is_intact,
    is_plain_file,
    listed_digests,
    manifests_in,
    not_ours,
)
from primacy.outputs.staging import Staging, names_in
from primacy.outputs.unlisted import is_unlisted_result, unused_subfolder
from primacy.progress import log


@contextmanager
def publishing(
    out: str | Path,
    main: str,
    *expected: str,
    overwrite: bool = False,
    inputs: Iterable[str | Path | None] = (),
    exclusive: bool = True,
) -> Iterator[Path]:
    """Yield an empty folder. Whatever is written there reaches `out` at the end, all or nothing.

    Results nest: one that is published into the yielded folder comes along with its manifest.

    Args:
        main: The file that names the result, and arrives last. Files that only an earlier result
            of this name had are removed.
        expected: More files to look for now, so that a refusal comes before the work.
        overwrite: Replace files that primacy wrote, if nobody has changed them since.
        inputs: Files that must stay, and folders of data that the result must stay out of.
        exclusive: Lock the whole folder, and not only this result.
    """
    out, part = Path(out), WHOLE_FOLDER if exclusive else main
    staging = Staging(out, part)
    with sole_writer(out, part), _naming_a_full_disk(out), staging.opened():
        sources = [Path(each).expanduser() for each in inputs if each]
        target = _Target(out, overwrite, sources, is_unlisted_result(out, main))
        target.check([main, *expected])
        yield staging.new
        _publish(staging, target, main)


@dataclass(frozen=True)
class _Target:
    """`unlisted` says that the folder holds this kind of result, without a manifest."""

    folder: Path
    overwrite: bool
    inputs: list[Path]
    unlisted: bool

    def check(self, names: Collection[str]) -> None:
        """Refuse to write or remove `names`. Advise --overwrite only if that would do."""
        for name in names:
            self._check_inputs(self.folder / name)
            self._check_owner(name)
        taken = [self.folder / name for name in names if (self.folder / name).exists()]
        if taken and not self.overwrite:
            raise InputError(
                f"{taken[0]} already exists. Choose another --out, or pass --overwrite to replace "
                "the earlier results."
            )

    def _check_inputs(self, path: Path) -> None:
        for source in self.inputs:
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                raise InputError(
                    f"The results would lie among the data in {source}. Choose an --out outside "
                    "that folder."
                )
            if source.exists() and path.exists() and path.samefile(source):
                raise InputError(
                    f"The results would replace the input {source}. Choose another --out."
                )

    def _check_owner(self, name: str) -> None:
        path = self.folder / name
        for parent in (self.folder / each for each in Path(name).parents[:-1]):
            if parent.is_symlink() or parent.is_file():
                raise not_ours(parent)
        if not os.path.lexists(path) or is_intact(self.folder, name):
            return
        if listed_digests(self.folder, name):
            raise InputError(
                f"{path} has changed since primacy wrote it. Choose another --out, or move it away."
            )
        if not (self.unlisted and is_plain_file(self.folder, name)):
            raise not_ours(path)


def _publish(staging: Staging, target: _Target, main: str) -> None:
    out = target.folder
    written = [name for name in names_in(staging.new) if not name.startswith(f"{PRIVATE}/")]
    manifests = _completed_manifests(staging.new, written, main)
    earlier = {name for each in manifests for name in Manifest(out, each.main).read()}
    stale = [name for name in sorted(earlier - set(written)) if is_intact(out, name)]
    target.check([*written, *stale])
    replaced = [name for name in written if (out / name).exists()]
    keep = None if all(is_intact(out, name) for name in replaced) else unused_subfolder(out)
    lists = [each.name for each in manifests]
    staging.exchange(
        leaving=sorted(replaced, key=lambda name: name != main)
        + stale
        + [name for name in lists if (out / name).exists()],
        coming=lists + sorted(written, key=lambda name: name == main),
        keep=keep,
    )
    if keep:
        log.info("The earlier results had no manifest, so they are kept in %s.", keep)


def _completed_manifests(new: Path, written: list[str], main: str) -> list[Manifest]:
    """The files that no nested result has listed belong to `main`."""
    listed = {name for each in manifests_in(new) for name in each.read()}
    own = Manifest(new, main)
    own.write(own.read() | {name: digest(new / name) for name in written if name not in listed})
    return manifests_in(new)


@contextmanager
def _naming_a_full_disk(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or PRIVATE in out.parts:
            raise
        raise PrimacyError(
            f"Could not write to {out}: {error.strerror}. Earlier results are intact. "
            "Make room, and run the same command again."
        ) from error
