"""Checkpoints: NumPy archives of named arrays, with a checksum on each and no pickle."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.deep.runs.folder import BEST_FILE, CHECKPOINT_FILES, RunFolder
from primacy.errors import InputError, PrimacyError
from primacy.files import atomic_write, check_format
from primacy.progress import log

FORMAT_VERSION = 2
Arrays = dict[str, np.ndarray]
Parts = str | tuple[str, ...]

_KEPT = 2
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, NotImplementedError, OSError, ValueError)


@dataclass(frozen=True)
class Checkpoints:
    """The two newest checkpoints of the run folder `run`, and its best policy."""

    run: Path

    def save(self, step: int, arrays: Arrays) -> None:
        path = self.run / "checkpoints" / f"step-{step:010d}.npz"
        _write(path, arrays, ".step-*.npz.*.partial")
        # A later file can only be a damaged one that this run has fallen back from.
        kept = [each for each in self._newest_first() if each <= path][:_KEPT]
        for stale in set(self._newest_first()) - set(kept):
            with suppress(PermissionError):  # Windows keeps a file that someone is reading.
                stale.unlink()

    def save_best(self, arrays: Arrays) -> None:
        RunFolder(self.run).claims.claim(BEST_FILE)
        _write(self.run / BEST_FILE, arrays, f".{BEST_FILE}.*.partial")

    def best(self) -> Arrays:
        try:
            return _read(self.run / BEST_FILE, "")
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{self.run} has no best policy to open ({error}). One is saved at each "
                "evaluation that beats all before it, from release 0.2 on. Use the last one."
            ) from error

    def newest(self, part: Parts = "") -> Arrays | None:
        """The arrays of the newest sound checkpoint whose names start with `part`."""
        paths = self._newest_first()
        for path in paths:
            try:
                return _read(path, part)
            except InputError:
                raise
            except _DAMAGE as error:
                log.warning("%s is damaged (%s); trying the one before it.", path, error)
        if paths:
            raise InputError(
                f"Every checkpoint in {paths[0].parent} is damaged. "
                "Restore one from a backup, or train again with --overwrite."
            )
        return None

    def required(self, part: Parts) -> Arrays:
        arrays = self.newest(part)
        if arrays is None:
            raise InputError(f"{self.run} has no checkpoint yet. Let its training go on first.")
        return arrays

    def _newest_first(self) -> list[Path]:
        return sorted(self.run.glob(CHECKPOINT_FILES), reverse=True)


def pack(part: str, tree: Any) -> Arrays:
    """Each leaf of `tree` under a name such as `agent/parameters/actor/output/bias`."""
    return {_name(part, path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def unpack(arrays: Arrays, part: str, like: Any) -> Any:
    """A tree of the form of `like`. Storage that was saved short is padded with zero rows."""

    def restore(path: Any, blank: Any) -> Any:
        name = _name(part, path)
        if name not in arrays:
            raise InputError(f"The checkpoint lacks {name}, so it belongs to another kind of run.")
        saved = arrays[name]
        if isinstance(blank, int | float):
            return saved.item()
        if saved.shape == blank.shape:
            return jnp.array(saved)
        if part != "replay" or saved.shape[1:] != blank.shape[1:] or len(saved) > blank.shape[0]:
            raise InputError(f"The checkpoint's {name} is {saved.shape}, not {blank.shape}.")
        padded = np.zeros(blank.shape, saved.dtype)
        padded[: len(saved)] = saved
        arrays[name] = saved = padded  # This frees the short one, before the next copy.
        return jnp.array(padded)

    return jax.tree.map_with_path(restore, like)


def named(arrays: Arrays, part: str) -> Arrays:
    """The arrays under `part`, by the rest of their names."""
    prefix = f"{part}/"
    return {n.removeprefix(prefix): x for n, x in arrays.items() if n.startswith(prefix)}


def has(arrays: Arrays, part: str) -> bool:
    return part in arrays or bool(named(arrays, part))


def _write(path: Path, arrays: Arrays, leftovers: str) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        for unfinished in path.parent.glob(leftovers):
            unfinished.unlink()
        with atomic_write(path) as file:
            np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)
    except OSError as error:
        raise PrimacyError(
            f"Could not save {path}: {error.strerror}. Earlier checkpoints are intact. "
            "Make room, and run the same command to resume."
        ) from error


def _read(path: Path, part: Parts) -> Arrays:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        check_format(path, archive["format_version"].item(), FORMAT_VERSION)
        return {name: archive[name] for name in archive.files if name.startswith(part)}


def _name(part: str, path: Any) -> str:
    return f"{part}/{jax.tree_util.keystr(path, simple=True, separator='/')}"
