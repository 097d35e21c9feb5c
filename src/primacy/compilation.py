"""Keeping what JAX compiles, so that the next launch need not compile it again."""

import os
import stat
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

_SETTINGS = {
    "jax_compilation_cache_max_size": 200_000_000,  # Bytes. What was used longest ago goes first.
    "jax_persistent_cache_min_compile_time_secs": 0.0,
}


def keep_compiled_code() -> None:
    """Turn on JAX's persistent cache for this process, in the user's own cache folder.

    Commands and sweep workers do this themselves. The cache is `primacy/compiled`, under `~/.cache`
    on Linux. It holds at most 200 MB, and may be deleted at any time.

    It does nothing if you have set `JAX_ENABLE_COMPILATION_CACHE=false` or
    `JAX_COMPILATION_CACHE_DIR`, or if the folder cannot be kept private: whoever can write there
    can run code in this process.
    """
    import jax
    import platformdirs

    if jax.config.jax_compilation_cache_dir or not jax.config.jax_enable_compilation_cache:
        return
    folder = platformdirs.user_cache_path("primacy") / "compiled"
    with suppress(OSError):  # Such as a home that is read-only.
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(folder):
            _use(folder, jax.config)


def _is_private(folder: Path) -> bool:
    """Windows has no such modes, and keeps the folder within the user's profile."""
    found, shared = folder.stat(), stat.S_IWGRP | stat.S_IWOTH
    return os.name == "nt" or (found.st_uid == os.getuid() and not found.st_mode & shared)


def _discard_unfinished(folder: Path) -> None:
    """JAX writes an entry and then its time. It never replaces one that a kill has cut short."""
    names = {each.name for each in folder.iterdir()}
    for name in names:
        if name.endswith("-cache") and f"{name.removesuffix('-cache')}-atime" not in names:
            (folder / name).unlink(missing_ok=True)


def _use(folder: Path, config: Any) -> None:
    config.update("jax_compilation_cache_dir", str(folder))
    for name, value in _SETTINGS.items():
        if name.upper() not in os.environ:
            config.update(name, value)
    if config.jax_compilation_cache_max_size != -1:  # Without a bound, JAX keeps no times.
        _discard_unfinished(folder)
    # On a full disk, or without file locks, JAX compiles as usual and would warn each time.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
