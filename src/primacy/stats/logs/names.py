"""The agent, task and seed of a run, from the path at which it lies."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from primacy.errors import InputError, unknown_name
from primacy.stats.logs import wandb
from primacy.stats.logs.log import Log
from primacy.stats.logs.words import INNER, NO_TASK, SB3_TENSORBOARD, Parts, labels_in
from primacy.stats.scores import RUN

_ENVIRONMENT = r"[A-Za-z][\w-]*?-v\d+"
_CLEANRL = re.compile(r"(?P<task>.+?)__(?P<agent>.+)__(?P<seed>\d+)__\d+")
_CLEANRL_UNDATED = re.compile(rf"(?P<task>{_ENVIRONMENT})__(?P<agent>.+)__(?P<seed>\d+)")
_ZOO = re.compile(rf"(?P<task>{_ENVIRONMENT})_(?P<seed>\d+)(?:_[0-9a-f-]{{36}})?")
_ZOO_SEED = re.compile(r"^[- ] - - seed\n +- (\d+)$", re.M)
_FIELDS = {"agent": "[^/]+?", "task": "[^/]+?", "seed": r"\d+"}


@dataclass(frozen=True)
class Name:
    """`layout` says how it was read, and `root` holds the folders above those that gave it."""

    agent: str
    task: str
    seed: str
    layout: str
    root: Parts = ()


class Pattern:
    """A user's pattern of folders.

    >>> Pattern("{agent}/*/{task}-s{seed}").labels(Path("/logs/sac/new/hop-s3/tb"))
    {'agent': 'sac', 'task': 'hop', 'seed': '3'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = re.split(r"\{(\w*)\}", text.replace("\\", "/").strip("/"))
        self.roles = pieces[1::2]
        if unknown := set(self.roles) - set(RUN):
            raise unknown_name("field in the pattern", min(unknown), RUN)
        if not self.roles:
            raise InputError(
                "A pattern needs {agent}, {task} or {seed}, as in '{agent}/seed{seed}'."
            )
        pieces[::2] = [re.sub(r"(\\\*)+", "[^/]*", re.escape(piece)) for piece in pieces[::2]]
        pieces[1::2] = [f"({_FIELDS[role]})" for role in self.roles]
        self._regex = re.compile(f"(?:.*/)?{''.join(pieces)}(?:/.*)?", re.DOTALL)

    def labels(self, *paths: Path) -> dict[str, str]:
        """From the last match in the first of these paths that has one. Repeated fields join."""
        for path in paths:
            if match := self._regex.fullmatch(Path(os.path.abspath(path)).as_posix()):  # noqa: PTH100
                found = defaultdict(list)
                for role, text in zip(self.roles, match.groups(), strict=True):
                    found[role].append(text)
                return {role: " ".join(texts) for role, texts in found.items()}
        return {}


def names_of(logs: Sequence[Log], pattern: Pattern | None) -> list[Name | None]:
    """None for a log that the pattern does not match."""
    paths = _with_inner_folders([_parts(log) for log in logs])
    on_disk = {parts for log, parts in zip(logs, paths, strict=True) if log.kind != wandb.KIND}
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*on_disk, strict=False))))
    # A Monitor knows its task, and the evaluations beside it do not.
    tasks = {parts: log.task for log, parts in zip(logs, paths, strict=True) if log.task}
    found = [
        _cleanrl(parts)
        or _zoo(parts)
        or Name(*labels_in(parts, shared * (parts in on_disk), tasks.get(parts)))
        for parts in paths
    ]
    if pattern:
        return [_by_pattern(*each, pattern) for each in zip(logs, paths, found, strict=True)]
    for log, name in zip(logs, found, strict=True):
        if name.task == NO_TASK and "/" in name.agent:
            raise InputError(
                f"In {log.run}, any part of {name.agent!r} could be the task. Say which, as in "
                "--pattern '{agent}/{task}/*{seed}'."
            )
    return list(found)


def _parts(log: Log) -> Parts:
    """A link keeps its own name. A run in an export has only its name."""
    if log.kind == wandb.KIND:
        return log.run.parts[len(log.file.parts) :] or (log.run.name,)
    return _without_inner(Path(os.path.abspath(log.run)).parts)  # noqa: PTH100


def _without_inner(parts: Parts) -> Parts:
    while len(parts) > 2 and INNER.fullmatch(parts[-1]):
        parts = parts[:-1]
    return parts


def _with_inner_folders(paths: list[Parts]) -> list[Parts]:
    """A lone `SAC_1` within a run's folder is that run's TensorBoard log, and not another run."""
    runs, within = set(paths), defaultdict(list)
    for parts in runs:
        if SB3_TENSORBOARD.fullmatch(parts[-1]) and _without_inner(parts[:-1]) in runs:
            within[_without_inner(parts[:-1])].append(parts)
    owners = {inner[0]: outer for outer, inner in within.items() if len(inner) == 1}
    return [owners.get(parts, parts) for parts in paths]


def _cleanrl(parts: Parts) -> Name | None:
    """TASK__AGENT__SEED__TIME."""
    for depth, part in enumerate(parts):
        if match := _CLEANRL.fullmatch(part) or _CLEANRL_UNDATED.fullmatch(part):
            return Name(**match.groupdict(), layout="CleanRL's names", root=parts[:depth])
    return None


def _zoo(parts: Parts) -> Name | None:
    """AGENT/TASK_NUMBER. The seed is in TASK/args.yml, whose Python tags must not be loaded."""
    if len(parts) < 2 or not (match := _ZOO.fullmatch(parts[-1])):
        return None
    arguments = Path(*parts, match["task"], "args.yml")
    seed = arguments.is_file() and _ZOO_SEED.search(arguments.read_text("utf-8", "replace"))
    if not seed and "_" in match["task"]:  # As in sac_Hopper-v4_1.
        return None
    number = seed[1] if seed else match["seed"]
    return Name(parts[-2], match["task"], number, "the RL Zoo's folders", parts[:-2])


def _by_pattern(log: Log, parts: Parts, usual: Name, pattern: Pattern) -> Name | None:
    """What the pattern leaves out: one agent, the usual task, and each folder a seed."""
    own = log.run if log.kind == wandb.KIND else Path(*parts)
    if labels := pattern.labels(own, log.run, log.file):
        rest = {"agent": "agent", "task": usual.task, "seed": parts[-1]}
        return Name(**rest | labels, layout=f"the pattern {pattern.text}")  # type: ignore[arg-type]
    return None
