"""Write the API reference. The source is parsed, so that no framework need be installed."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
PACKAGES = ("", ".choice", ".deep", ".resets", ".resets.jax", ".resets.torch", ".resets.sb3")
PACKAGES += (".stats", ".studies", ".reports")
INTRODUCTION = """# API reference

These names, the command line and the [stored formats](formats.md) are the public surface, and later
releases keep them working. Import each from the package that it stands under. `help(name)` gives
its whole docstring, and `primacy COMMAND --help` gives the flags. `python docs/api.py` writes
this page.
"""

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
    """As in the signature, without `self` and the types."""
    arguments = ast.parse(ast.unparse(function)).body[0].args
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    parts = re.split(r", (?![^(]*\))", ast.unparse(arguments))
    return [part for part in parts if part not in ("", "self", "cls")]


def is_property(function: ast.FunctionDef) -> bool:
    return any("property" in ast.unparse(each) for each in function.decorator_list)


def _summary(node: Definition | ast.Module) -> str:
    return " ".join((ast.get_docstring(node) or "").split("\n\n")[0].split())


def _entry(node: Definition, owner: str = "") -> str:
    if isinstance(node, ast.ClassDef):
        names = ", ".join(f"`{ast.unparse(field.target)}`" for field in fields(node))
        lines = [f"- **`{node.name}`** {_summary(node)}" + (f" Fields: {names}." if names else "")]
        return "\n".join([*lines, *(f"  {_entry(each, node.name)}" for each in methods(node))])
    name = owner if node.name == "__init__" else f".{node.name}" if owner else node.name
    call = "" if is_property(node) else f"({', '.join(parameters(node))})"
    return f"- `{name}{call}` {_summary(node)}".rstrip()


def page() -> str:
    sections = [INTRODUCTION]
    for package in (f"primacy{suffix}" for suffix in PACKAGES):
        entries = "\n".join(map(_entry, exports(package)))
        sections.append(
            f"## {package}\n\n{_summary(_parsed(package, '/__init__.py'))}\n\n{entries}\n"
        )
    return "\n".join(sections)


if __name__ == "__main__":
    Path(__file__).parent.joinpath("reference/api.md").write_text(page(), "utf-8")
