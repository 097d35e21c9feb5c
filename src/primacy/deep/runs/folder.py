"""A run's folder: its record `run.json`, and the lock that admits one writer."""

from __future__ import annotations

import json
import os
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import filelock

from primacy.deep.settings.configure import recorded
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.files import check_format, output_folder, write_json

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
State = Literal["running", "finished", "interrupted", "failed"]

TABLES = (
    "evaluations",
    "episodes",
    "metrics",
    "events",
    "reset_evaluations",
    "timing",
    "diagnostics",
)
RESET_EVENTS = ("reset", "handover")  # The events after which redrawn weights act.
_PACKAGES = ("primacy", "jax", "optax", "numpy", "gymnasium", "dm-control", "mujoco", "ale-py")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
        file = self.path / "run.json"
        if not self.exists:
            raise InputError(f"{self.path} is not a run folder: it has no run.json.")
        try:
            record = json.loads(file.read_bytes())
            check_format(file, record.get("format_version"), FORMAT_VERSION)
            return record | {"settings": dict(record["settings"]), "state": record["state"]}
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged ({error}). Restore it from a backup.") from error

    def settings(self) -> Settings:
        return recorded(self.record()["settings"])

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        file = self.path / f"{name}.csv"
        return pd.read_csv(file) if file.is_file() else pd.DataFrame({"env_step": []})

    def is_finished(self, settings: Settings, interventions: Iterable[str] = ()) -> bool:
        """Whether the folder holds this very run, complete. Any other run there is refused."""
        if not self.exists:
            return False
        record = self.record()
        before = self.settings().flat() | {"interventions": record.get("interventions", [])}
        now = settings.flat() | {"interventions": list(interventions)}
        if settings.buffer_from and record.get("donor") == self._way_to(settings.buffer_from):
            before["buffer_from"] = settings.buffer_from  # The two folders have moved together.
        changed = [name for name in now if name != "steps" and before.get(name) != now[name]]
        if changed:
            details = "; ".join(f"{n} was {before.get(n)}, not {now[n]}" for n in changed[:5])
            raise InputError(
                f"{self.path} holds a run with other settings ({details}). "
                "Choose another --out, or pass --overwrite to discard it."
            )
        if settings.steps < before["steps"]:
            raise InputError(
                f"{self.path} holds a run of {before['steps']} steps, which can be extended but "
                "not shortened. Choose another --out, or pass --overwrite to discard it."
            )
        return settings.steps == before["steps"] and record["state"] == "finished"

    def write(
        self,
        settings: Settings,
        label: str | None,
        state: State,
        message: str = "",
        interventions: Iterable[str] | None = None,
    ) -> None:
        """A `label` or `interventions` of None keeps what is recorded."""
        old = self.record() if self.exists else {}
        versions = old.get("versions", [])  # One entry for each set of packages that trained it.
        if (now := _versions()) not in versions[-1:]:
            versions.append(now)
        record = {
            "format_version": FORMAT_VERSION,
            "state": state,
            "message": message,
            "label": label or old.get("label"),
            "interventions": old.get("interventions", [])
            if interventions is None
            else [*interventions],
            "donor": settings.buffer_from and self._way_to(settings.buffer_from),
            "settings": settings.flat(),
            "versions": versions,
        }
        write_json(self.path / "run.json", record)

    def relabel(self, label: str | None) -> None:
        record = self.record()
        if label and record.get("label") != label:
            write_json(self.path / "run.json", record | {"label": label})

    def branch(self, other: RunFolder, settings: Settings, label: str | None) -> None:
        """Make `other` a run of `settings` that resumes from where this one stands."""
        with other.locked(overwrite=True):
            shutil.copytree(self.path / "checkpoints", other.path / "checkpoints")
            other.write(settings, label, "interrupted")

    @contextmanager
    def locked(self, overwrite: bool = False) -> Iterator[None]:
        """Be the folder's only writer. The lock goes with the process, even after a kill."""
        output_folder(self.path)
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another process is training in {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            if overwrite:
                self._discard()
            elif not self.exists:
                output_folder(self.path, "checkpoints", *(f"{name}.csv" for name in TABLES))
            yield
        finally:
            lock.release()

    def _way_to(self, other: str) -> str:
        target = Path(other).resolve()
        if target.anchor != self.path.resolve().anchor:  # Another drive, on Windows.
            return target.as_posix()
        return Path(os.path.relpath(target, self.path.resolve())).as_posix()

    def _discard(self) -> None:
        """Remove what a run writes, and leave any other files."""
        for name in ("checkpoints", "tensorboard"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in (*(f"{table}.csv" for table in TABLES), "run.json"):
            (self.path / name).unlink(missing_ok=True)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
