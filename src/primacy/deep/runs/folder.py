"""A run's folder: its record `run.json`, and the lock that admits one writer."""

from __future__ import annotations

import json
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from primacy.deep.runs.comparison import Objects, objects_of, require_same_run, with_objects
from primacy.errors import InputError, NewerFormatError
from primacy.files import check_format, write_json
from primacy.outputs import Claims, sole_writer

if TYPE_CHECKING:
    import pandas as pd

    from primacy.deep.settings.settings import Settings

FORMAT_VERSION = 2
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
CHECKPOINT_FILES = f"checkpoints/step-{'[0-9]' * 10}.npz"
BEST_FILE = "best.npz"
RESET_EVENTS = ("reset", "handover")  # The events after which redrawn weights act.
_PACKAGES = ("primacy", "jax", "optax", "numpy", "gymnasium", "dm-control", "mujoco", "ale-py")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def has_remains(self) -> bool:
        """Whether a run's tables or checkpoints lie here without its record."""
        return not self.exists and bool(self.claims.files())

    @property
    def claims(self) -> Claims:
        """The run's own files. Claim any new one before writing it."""
        return Claims(self.path, "run.json")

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
            raise InputError(
                f"{file} is damaged, or not primacy's ({error}). Restore it from a backup, or "
                "choose another folder."
            ) from error

    def settings(self) -> Settings:
        """It imports JAX and the modules that the run names, which no other method does."""
        from primacy.deep.settings.configure import recorded

        return recorded(self.record()["settings"])

    def label_settings(self) -> dict[str, Any]:
        """What tells this learner from others. A label does not mention what is None here."""
        record = self.record()
        stored = record["settings"]
        names_modules = ":" in str(stored.get("agent")) or "interventions" in stored
        if record["format_version"] == 1 and not names_modules:
            return with_objects(self.settings().label_settings(), objects_of(record))
        return dict(record.get("label_settings", {}))

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        file = self.path / f"{name}.csv"
        return pd.read_csv(file) if file.is_file() else pd.DataFrame({"env_step": []})

    def is_finished(self, settings: Settings, objects: Objects | None = None) -> bool:
        """Whether the folder holds this very run, complete. Any other run there is refused."""
        if not self.exists:
            return False
        record = self.record()
        if settings.buffer_from and record.get("donor") == self._way_to(settings.buffer_from):
            record["settings"]["buffer_from"] = settings.buffer_from  # Both folders have moved.
        require_same_run(self.path, record, settings, objects or {})
        return settings.steps == record["settings"].get("steps") and record["state"] == "finished"

    def write(
        self,
        settings: Settings,
        label: str | None,
        state: State,
        message: str = "",
        objects: Objects | None = None,
    ) -> None:
        """A `label` or `objects` of None keeps what is recorded."""
        old = self.record() if self.exists else {}
        versions = old.get("versions", [])  # One entry for each set of packages that trained it.
        if (now := _versions()) not in versions[-1:]:
            versions.append(now)
        objects = objects_of(old) if objects is None else objects
        record = {
            "format_version": FORMAT_VERSION,
            "state": state,
            "message": message,
            "label": label or old.get("label"),
            "interventions": objects,
            "donor": settings.buffer_from and self._way_to(settings.buffer_from),
            "settings": settings.flat(),
            "label_settings": with_objects(settings.label_settings(), objects),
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
            shutil.copytree(
                self.path / "checkpoints", other.path / "checkpoints", dirs_exist_ok=True
            )
            if BEST_FILE in self.claims and (self.path / BEST_FILE).is_file():
                other.claims.claim(BEST_FILE)
                shutil.copyfile(self.path / BEST_FILE, other.path / BEST_FILE)
            other.write(settings, label, "interrupted")

    @contextmanager
    def locked(self, overwrite: bool = False) -> Iterator[None]:
        """Be the folder's only writer. `overwrite` first deletes the run, and nothing else."""
        with sole_writer(self.path):
            if self.exists and "run.json" not in self.claims:
                self._adopt()
            if overwrite or not self.exists:
                self._start_afresh(overwrite)
            yield

    def check_room(self) -> None:
        """Refuse a folder in which a new run would meet files that are not primacy's."""
        self.claims.check(
            "run.json", BEST_FILE, CHECKPOINT_FILES, *(f"{name}.csv" for name in TABLES)
        )

    def _way_to(self, other: str) -> str:
        target = Path(other).resolve()
        if target.anchor != self.path.resolve().anchor:  # Another drive, on Windows.
            return target.as_posix()
        return Path(os.path.relpath(target, self.path.resolve())).as_posix()

    def _adopt(self) -> None:
        """A run without a manifest, as of release 0.1.0, shows its files by their content."""
        self.record()
        tables = [f"{name}.csv" for name in TABLES]
        own = [name for name in tables if is_run_table(self.path / name)]
        self.claims.adopt("run.json", CHECKPOINT_FILES, *own)

    def _start_afresh(self, overwrite: bool) -> None:
        if self.exists:
            try:
                self.record()
            except NewerFormatError:
                raise
            except InputError:
                pass  # The manifest shows that this damaged record is ours.
        self.check_room()
        if not overwrite and self.has_remains:
            raise InputError(
                f"{self.path} holds parts of a run, but no run.json. Restore that from a backup, "
                "choose another --out, or pass --overwrite to discard them."
            )
        self.claims.discard()
        self.claims.claim("run.json", CHECKPOINT_FILES)


def is_run_table(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9) in (b"env_step,", b"")


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
