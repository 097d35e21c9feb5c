"""A sweep as a value, and as a TOML file."""

from __future__ import annotations

import codecs
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import tomli_w

from primacy.errors import InputError, unknown_name
from primacy.files import check_format, write_text

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Agents × tasks × arms × grid × seeds. The fields are the keys of the TOML file.

    It holds up to 100,000 runs. A setting that only one agent or intervention declares goes into
    its arm. A later `env_kwargs` or `interventions` replaces an earlier one whole. A run's label is
    its arm and its grid values, as in `resets replay_ratio=32`.

    The keys of `slurm`, with their defaults:

    - `partition`, `account`, `qos`, `constraint`: As for `sbatch`.
    - `minutes` (120): The time limit of one stint.
    - `save_seconds` (120): How long before it a job starts saving. Raise it for large buffers.
    - `max_requeues` (100): Time-outs after which a job gives up.
    - `gpus` (0): 0 or 1 for each job.
    - `cpus`: For each job; by default one for each of its seeds, up to 8.
    - `memory_gb`: By default 1.5 times the estimate, and at least 2. 0 leaves it to the cluster.
    - `max_parallel` (256): Most jobs at once, in each array of up to 1,000. Where runs outnumber
      it, seeds share a GPU as far as suits a 12 GB card.
    - `setup`: Shell lines that run first.
    - `sbatch`: Further options, such as `["exclude=node7"]`.

    >>> plan = Sweep(
    ...     agents=["sac"],
    ...     tasks=["gym:Pendulum-v1"],
    ...     seeds=5,
    ...     grid={"replay_ratio": [1, 8]},
    ...     arms={"plain": {}, "resets": {"reset_every": 3_000}},
    ... )
    >>> plan.to_toml().splitlines()[-2:]
    ['[arms.resets]', 'reset_every = 3000']

    Attributes:
        seeds: How many, counted from 0, or a list of them.
        settings: Settings of every run, named as in `primacy.deep.configure`.
        per_task: Settings by task, on top of `settings`.
        grid: Lists of values by setting. Every combination runs. "none" leaves one unset.
        arms: Settings by name of the variant, on top of `per_task`. An arm may also have its own
            `agents`, `tasks`, `seeds`, `preset`, `grid` and `per_task`, and `buffer_from_arm`: the
            arm whose run on the same task and seed hands over its replay buffer.
        slurm: What to ask of the cluster, with the keys above.
    """

    agents: Sequence[str]
    tasks: Sequence[str]
    seeds: int | Sequence[int]
    preset: str = "paper"
    settings: Mapping[str, Any] = field(default_factory=dict)
    per_task: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    arms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    slurm: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            _Tables.model_validate(vars(self))
        except pydantic.ValidationError as error:
            where, value = error.errors()[0]["loc"], error.errors()[0]["input"]
            raise InputError(
                f"{'.'.join(map(str, where))} must be a table of names and values, not {value!r}."
            ) from None

    @classmethod
    def read(cls, path: str | Path) -> Sweep:
        """The sweep in a TOML file."""
        content = _parse(Path(path))
        check_format(Path(path), content.pop("format_version", 1), FORMAT_VERSION)
        keys = [each.name for each in fields(cls)]
        if unknown := content.keys() - keys:
            hint = unknown_name("key", min(unknown), keys)
            raise InputError(f"{path}: {hint} A run's settings belong under [settings].")
        if lacking := [key for key in ("agents", "tasks", "seeds") if key not in content]:
            raise InputError(
                f"{path} does not give `{lacking[0]}`. Put it above the first [table]."
            )
        try:
            return cls(**content)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def to_toml(self) -> str:
        """The text that `write` saves."""
        given = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != {}}
        text = tomli_w.dumps(_plain({"format_version": FORMAT_VERSION} | given))
        return text.replace("\u00a0", "\\u00a0")  # Reading takes a bare one for a space.

    def write(self, path: str | Path) -> None:
        """Save it as a TOML file, in place of any file of that name."""
        write_text(Path(path), self.to_toml())


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over 1 MB, the limit for a sweep file.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(re.sub("\r\n?", "\n", text).replace("\u00a0", " "))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs plain quotes, as do task names in "
            'headings such as [per_task."dmc:walker-run"], and numbers need a decimal point.'
        ) from error


def _plain(value: Any) -> Any:
    """`value` in the types that TOML has."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(_plain, value)]
    return "none" if value is None else value if isinstance(value, int | float) else str(value)


class _ArmTables(pydantic.BaseModel):
    grid: Mapping[str, Any] = {}
    per_task: Mapping[str, Mapping[str, Any]] = {}


class _Tables(_ArmTables):
    settings: Mapping[str, Any]
    arms: Mapping[str, _ArmTables]
    slurm: Mapping[str, Any]
