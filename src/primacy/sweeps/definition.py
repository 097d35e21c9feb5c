"""A sweep as a value, and as a TOML file."""

from __future__ import annotations

import codecs
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from primacy.errors import InputError, unknown_name
from primacy.files import check_format, write_text

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Agents × tasks × arms × grid × seeds. The fields are the keys of the TOML file.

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
        grid: Lists of values by setting. Every combination runs.
        arms: Settings by name of the variant, on top of `per_task`. An arm may also have its own
            `agents`, `tasks`, `seeds`, `grid` and `per_task`, and `buffer_from_arm`: the arm whose
            run on the same task and seed hands over its replay buffer.
        slurm: What to ask of the cluster, when the executor is Slurm.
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

    @classmethod
    def read(cls, path: str | Path) -> Sweep:
        """The sweep in a TOML file."""
        content = _parse(Path(path))
        check_format(Path(path), content.pop("format_version", 1), FORMAT_VERSION)
        keys = [each.name for each in fields(cls)]
        for key in content.keys() - keys:
            unknown = unknown_name("key", key, keys)
            raise InputError(f"{path}: {unknown} A run's settings belong under [settings].")
        for key in (key for key in ("agents", "tasks", "seeds") if key not in content):
            raise InputError(f"{path} does not give `{key}`. Put it above the first [table].")
        return cls(**content)

    def to_toml(self) -> str:
        """The text that `write` saves."""
        given = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != {}}
        return "\n".join(_table_lines({"format_version": FORMAT_VERSION} | given, ())) + "\n"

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


def _table_lines(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    inner = {key: value for key, value in table.items() if isinstance(value, Mapping)}
    if path and (len(inner) < len(table) or not table):
        yield f"\n[{'.'.join(map(_key, path))}]"
    yield from (f"{_key(k)} = {_value(v)}" for k, v in table.items() if k not in inner)
    for key, value in inner.items():
        yield from _table_lines(value, (*path, key))


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_value, value))}]"
    text = json.dumps("none" if value is None else value, ensure_ascii=False, default=str)
    return text.replace("\x7f", "\\u007f").replace("\u00a0", "\\u00a0")
