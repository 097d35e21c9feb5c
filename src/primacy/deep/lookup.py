"""Finding what a user names as `module:Name`."""

import importlib
import os
import pkgutil
import sys
from typing import Any

from primacy.errors import InputError


def search_current_folder() -> None:
    """Let imports find modules there, after all that is installed."""
    if (folder := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.append(folder)
    importlib.invalidate_caches()


def load(name: str, kind: str) -> Any:
    """Run folders hold such names too, so Python's own, such as `os:system`, are refused."""
    module, _, attribute = name.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, module.split("."))):
        raise InputError(f"Name the {kind} as module:Name, without a folder or .py, not {name!r}.")
    if not attribute:
        raise InputError(f"Name the {kind} as module:Name, not {name!r}.")
    search_current_folder()
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot load the {kind} {name} ({error}). Its module must be installed, or lie in the "
            "current folder, under a name that no installed module has."
        ) from error
    if str(getattr(found, "__module__", "builtins")).partition(".")[0] in sys.stdlib_module_names:
        raise InputError(f"{name} is no {kind}.")
    return found


def name_of(cls: Any) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
