"""A page for each package, with the signature and the docstring of each public name."""

import ast
from collections.abc import Iterator

from generators import source
from generators.markdown import blocks, names, prose

_WIDTH = 80


def pages() -> Iterator[tuple[str, str]]:
    for package in source.PACKAGES:
        nodes = sorted(source.exports(package), key=lambda node: (_is_class(node), node.name))
        known = {node.name for node in nodes}
        entries = (_class(n, known) if _is_class(n) else _function(n, "## ") for n in nodes)
        head = f"# {package}", prose(source.package_docstring(package))
        yield package.removeprefix("primacy.").replace(".", "-"), blocks(*head, *entries)


def _is_class(node: source.Definition) -> bool:
    return isinstance(node, ast.ClassDef)


def _docstring(node: source.Definition) -> str:
    return prose(ast.get_docstring(node))


def _function(node: ast.FunctionDef, heading: str) -> str:
    return blocks(f"{heading}{node.name}", _signature(node.name, node), _docstring(node))


def _signature(name: str, node: ast.FunctionDef) -> str:
    parts = source.parameters(node)
    result = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    text = f"{name}({', '.join(parts)}){result}"
    if source.is_property(node):
        text = f"{name}: {ast.unparse(node.returns)}"
    elif len(text) > _WIDTH and parts:
        text = "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){result}"])
    return f"```python\n{text}\n```"


def _class(node: ast.ClassDef, known: set[str]) -> str:
    methods = source.methods(node)
    constructors = list(filter(_is_init, methods))
    bases = [base for base in map(ast.unparse, node.bases) if base in known]
    return blocks(
        f"## class {node.name}",
        *(_signature(node.name, each) for each in constructors),
        _fields(node),
        _docstring(node),
        f"It has all that {names(bases)} has." if bases else "",
        *map(_docstring, constructors),
        *(_function(method, f"### {node.name}.") for method in methods if not _is_init(method)),
    )


def _is_init(method: ast.FunctionDef) -> bool:
    return method.name == "__init__"


def _fields(node: ast.ClassDef) -> str:
    lines = [f"    {ast.unparse(field.target)}: {_type(field)}" for field in source.fields(node)]
    return "\n".join(["```python", f"class {node.name}:", *lines, "```"]) if lines else ""


def _type(field: ast.AnnAssign) -> str:
    """With the default, where that is a plain value."""
    plain = field.value and not isinstance(field.value, ast.Call | ast.Dict)
    return ast.unparse(field.annotation) + (f" = {ast.unparse(field.value)}" if plain else "")
