"""Flags that are given twice, of which the parser would keep only the last."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import tyro

from primacy.errors import InputError


def merged(function: Callable[..., Any], arguments: Sequence[str]) -> list[str]:
    """`--agents a --agents b` becomes `--agents a b`. Two texts for one flag are refused."""
    groups = _grouped(arguments)
    names = [name for name, _ in groups if name]
    repeated = [name for name in dict.fromkeys(names) if names.count(name) > 1]
    kinds = dict(_kinds(function)) if repeated else {}
    for name in repeated:
        given = [tokens for each, tokens in groups if each == name]
        if _is_list(kinds.get(name)):
            values = [value for tokens in given for value in _values(tokens)]
            groups = [group for group in groups if group[0] != name]
            groups.append((name, [f"--{name.replace('_', '-')}", *values]))
        elif kinds.get(name) is str and len({tuple(_values(tokens)[:1]) for tokens in given}) > 1:
            raise InputError(
                f"--{name.replace('_', '-')} is given twice, and takes one value. "
                "Where it names several columns, join them with commas."
            )
    return [token for _, tokens in groups for token in tokens]


def _grouped(arguments: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each flag's name, and its words. Words that follow no flag have no name."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    for token in arguments:
        flag, equals, _ = token.partition("=")
        if flag.startswith("--"):
            groups.append((flag[2:].replace("-", "_"), [token]))
            groups += [("", [])] if equals else []
        else:
            groups[-1][1].append(token)
    return groups


def _values(tokens: list[str]) -> list[str]:
    return tokens[0].split("=", 1)[1:] + tokens[1:]


def _kinds(owner: Any) -> Iterator[tuple[str, Any]]:
    """The type of each flag, but for those that the parser itself lets be repeated."""
    for name, hint in get_type_hints(owner, include_extras=True).items():
        kind = _bare(hint)
        yield from _kinds(kind) if dataclasses.is_dataclass(kind) else [(name, kind)]


def _bare(hint: Any) -> Any:
    first, *others = get_args(hint) or [hint]
    if get_origin(hint) is Annotated:
        return None if tyro.conf.UseAppendAction in others else _bare(first)
    return _bare(first) if get_origin(hint) in (Union, UnionType) else hint


def _is_list(kind: Any) -> bool:
    return get_origin(kind) in (list, Sequence) or Ellipsis in get_args(kind)
