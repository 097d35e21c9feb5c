"""What the reference shows of the product, one fact a line: the promise that releases keep.

To promise what it has gained: PYTHONPATH=docs python tests/promises/surface.py
"""

import ast
import re
from pathlib import Path

from generators import commands, source

from primacy.cli.main import COMMANDS
from primacy.studies.study import STUDIES

SNAPSHOT = Path(__file__).with_name("surface.txt")


def _of_function(name, function):
    by_position = True
    for place, part in enumerate(source.parameters(function)):
        argument = re.match(r"[*/\w]+", part)[0]
        by_position &= not part.startswith("*")
        if by_position and " = " not in part:
            yield f"{name}({argument}) at {place}"
        elif not part.startswith("*"):
            yield f"{name}({argument}=)"


def _of_class(name, cls):
    yield from (f"{name}.{field.target.id}" for field in source.fields(cls))
    for method in source.methods(cls):
        if method.name == "__init__":
            yield from _of_function(name, method)
        else:
            yield f"{name}.{method.name}"
            yield from _of_function(f"{name}.{method.name}", method)


def _names():
    for package in source.PACKAGES:
        exported = {node.name: node for node in source.exports(package)}
        for node in exported.values():
            yield (name := f"{package}.{node.name}")
            is_class = isinstance(node, ast.ClassDef)
            yield from _of_class(name, node) if is_class else _of_function(name, node)
            for base in exported.keys() & map(ast.unparse, node.bases if is_class else ()):
                yield from _of_class(name, exported[base])


def _flags():
    for command in COMMANDS:
        yield f"primacy {command}"
        spellings = (flag for group in commands.help_of(command)[1] for flag in group.flags)
        for flag in re.findall(r"--\w[\w-]*", " ".join(spellings)):
            yield f"primacy {command} {flag}"
    yield from (f"primacy reproduce {study}" for study in STUDIES)


def surface():
    """Every fact that holds now."""
    return {*_names(), *_flags()}


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


if __name__ == "__main__":
    now = surface()
    for fact in sorted(promised() - now):
        print(f"Broken, so the changelog needs an upgrade step: {fact}")
    SNAPSHOT.write_text("\n".join(sorted(now)) + "\n", "utf-8")
