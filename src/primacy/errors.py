"""Failures that reach the user as one message, and the checks that raise them."""

import difflib
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType


class PrimacyError(Exception):
    """Work could not go on. The message names the cause and the remedy."""


class InputError(PrimacyError, ValueError):
    """A file, name or setting was refused. The command line exits with status 2."""


class NewerFormatError(InputError):
    """A later release stored this file. It is sound, so nothing may discard it."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones.

    >>> str(unknown_name("model", "rik", ["ric", "arbitrary"]))
    "Unknown model 'rik'. Did you mean ric?"
    """
    names = sorted(known)
    by_lower_case = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=3)
    if nearest:
        hint = f"Did you mean {' or '.join(by_lower_case[each] for each in nearest)}?"
    else:
        hint = f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else '.'}"
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"{how_to_install(extra)}"
        ) from error


def how_to_install(extra: str) -> str:
    """The commands that add an extra, in a user's own environment and in that of `make`."""
    command = f'pip install ".[{extra}]"'
    if extra == "control" and sys.version_info >= (3, 13):  # labmaze has no build for these.
        command += " && pip install --no-deps dm-control"
    return (
        f"In a clone of primacy, run `{command}`, or for its .venv `make install EXTRAS={extra}`."
    )
