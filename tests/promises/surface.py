"""What the user docs show of the product, one fact a line: the promise that releases keep.

That is every name in the API reference, and the arguments, attributes and flags that a guide
shows. To promise what the guides have gained: PYTHONPATH=docs python tests/promises/surface.py
"""

import ast
import contextlib
import io
import re
from functools import cache
from pathlib import Path
from unittest import mock

import api

from primacy.cli.main import COMMANDS, main
from primacy.studies.study import STUDIES

SNAPSHOT = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
NOT_GUIDES = ("api.md", "architecture.md", "benchmarks.md")


@cache
def _guides():
    """The code in each guide, both in blocks and within sentences."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    texts = [page.read_text("utf-8") for page in pages if page.name not in NOT_GUIDES]
    texts = ["\n".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)) for text in texts]
    return texts + [path.read_text("utf-8") for path in ROOT.glob("examples/**/*.py")]


def _shown(*patterns):
    return any(all(re.search(each, code) for each in patterns) for code in _guides())


def _of_function(name, function, called):
    by_position = True
    for place, part in enumerate(api.parameters(function)):
        argument, has_default, _ = part.partition("=")
        by_position &= not part.startswith("*")
        if by_position and not has_default:
            yield f"{name}({argument}) at {place}", _shown(rf"\b{called}\(")
        elif not part.startswith("*"):
            yield f"{name}({argument}=)", _shown(rf"\b{called}\b", rf"\b{argument}[=`]")


def _of_class(name, cls):
    def shown(member):
        return _shown(rf"\.{member}\b") or _shown(rf"\b{cls.name}\b", rf"\b{member}[=`(]")

    for field in api.fields(cls):
        yield f"{name}.{field.target.id}", shown(field.target.id)
    for method in api.methods(cls):
        if method.name == "__init__":
            yield from _of_function(name, method, cls.name)
        else:
            yield f"{name}.{method.name}", shown(method.name)
            yield from _of_function(f"{name}.{method.name}", method, method.name)


def _names():
    for package in (f"primacy{suffix}" for suffix in api.PACKAGES):
        exported = {node.name: node for node in api.exports(package)}
        for node in exported.values():
            yield (name := f"{package}.{node.name}"), True
            is_class = isinstance(node, ast.ClassDef)
            yield from _of_class(name, node) if is_class else _of_function(name, node, node.name)
            for base in exported.keys() & map(ast.unparse, node.bases if is_class else ()):
                yield from _of_class(name, exported[base])


def _flags():
    for command in COMMANDS:
        text = io.StringIO()
        wide = mock.patch.dict("os.environ", COLUMNS="1000")
        with wide, contextlib.redirect_stdout(text), contextlib.suppress(SystemExit):
            main([command, "--help"])
        yield f"primacy {command}", True
        for flag in re.findall(r"^. (--\w[\w-]*)", text.getvalue(), re.MULTILINE):
            yield f"primacy {command} {flag}", _shown(rf"{flag}(?![\w-])")
    yield from ((f"primacy reproduce {study}", True) for study in STUDIES)


def surface():
    """Every fact that holds now, and whether the docs show it."""
    return dict([*_names(), *_flags()])


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


if __name__ == "__main__":
    now, before = surface(), promised()
    for fact in sorted(before - now.keys()):
        print(f"Broken, so the changelog needs an upgrade step: {fact}")
    kept = sorted(fact for fact, shown in now.items() if shown or fact in before)
    SNAPSHOT.write_text("\n".join(kept) + "\n", "utf-8")
