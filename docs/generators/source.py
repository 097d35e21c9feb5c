"""The public names. The source is parsed, so that no framework need be installed."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"
_SUFFIXES = ("", ".choice", ".deep", ".resets", ".resets.jax", ".resets.torch", ".resets.sb3")
_SUFFIXES += (".stats", ".studies", ".reports", ".samples")
PACKAGES = tuple(f"primacy{suffix}" for suffix in _SUFFIXES)

Definition = ast.FunctionDef | ast.ClassDef


def _parsed(module: str, *suffixes: str) -> ast.Module:
    paths = (SOURCE / (module.replace(".", "/") + suffix) for suffix in suffixes)
    return ast.parse(next(path for path in paths if path.exists()).read_text("utf-8"))


def exports(package: str) -> Iterator[Definition]:
    tree = _parsed(package, "/__init__.pyi", "/__init__.py")
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    listed = [node.value for node in tree.body if isinstance(node, ast.Assign)]
    for node in imports:
        module = f"{package}.{node.module}" if node.level else str(node.module)
        for alias in node.names:
            if not listed or alias.name in ast.literal_eval(listed[0]):
                yield _definition(module, alias.name)


def _definition(module: str, name: str) -> Definition:
    for node in _parsed(module, ".py").body:
        if isinstance(node, Definition) and node.name == name:
            return node
        if isinstance(node, ast.ImportFrom) and any(each.name == name for each in node.names):
            return _definition(str(node.module), name)
    raise LookupError(f"{module} has no {name}.")


def fields(cls: ast.ClassDef) -> list[ast.AnnAssign]:
    annotated = (node for node in cls.body if isinstance(node, ast.AnnAssign))
    return [node for node in annotated if not ast.unparse(node.target).startswith("_")]


def methods(cls: ast.ClassDef) -> list[ast.FunctionDef]:
    functions = (node for node in cls.body if isinstance(node, ast.FunctionDef))
    return [node for node in functions if re.fullmatch("[^_].*|__init__", node.name)]


def parameters(function: ast.FunctionDef) -> list[str]:
    """As in the signature, with types and defaults, but without `self`."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parts = list(map(_parameter, positional, defaults))
    if arguments.posonlyargs:
        parts.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        parts.append(f"*{ast.unparse(arguments.vararg)}" if arguments.vararg else "*")
    parts += map(_parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parts.append(f"**{ast.unparse(arguments.kwarg)}")
    return [part for part in parts if part not in ("self", "cls")]


def _parameter(argument: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")


def is_property(function: ast.FunctionDef) -> bool:
    return any("property" in ast.unparse(each) for each in function.decorator_list)


def package_docstring(package: str) -> str:
    return ast.get_docstring(_parsed(package, "/__init__.py")) or ""
