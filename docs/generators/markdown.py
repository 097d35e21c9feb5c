"""Docstrings and tables as Markdown."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence

_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*\n?)+)", re.MULTILINE)
_DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_CODE = re.compile(r"(```.*?```|`[^`]+`)", re.DOTALL)
_TITLES = {"Args": "Arguments"}


def prose(docstring: str | None) -> str:
    """A docstring is Markdown already, but for its Google-style sections and its doctests."""
    text = _SECTION.sub(_section, inspect.cleandoc(docstring or ""))
    text = _DOCTEST.sub(lambda found: f"```pycon\n{found[0]}\n```", text)
    text = re.sub(r"^Example: (primacy .*(?:\n.+)*)", _command, text, flags=re.MULTILINE)
    return literal(text.replace("```\n\n```sh\n", "")).strip()


def _section(found: re.Match[str]) -> str:
    entries = re.split(r"\n(?! )", textwrap.dedent(found[2]).strip())
    named = [re.fullmatch(r"([*\w, ]+): (.*)", each, re.DOTALL) for each in entries]
    title = f"**{_TITLES.get(found[1], found[1])}**"
    if not all(named):
        return f"{title}\n\n{textwrap.dedent(found[2])}"
    items = (f"- `{each[1]}`: {' '.join(each[2].split())}\n" for each in named)
    return f"{title}\n\n{''.join(items)}"


def _command(found: re.Match[str]) -> str:
    return f"```sh\n{' '.join(found[1].split())}\n```"


def literal(text: str) -> str:
    """Outside code, `<name>` would vanish as a tag, and the stars of two globs as emphasis."""
    parts = _CODE.split(text)
    parts[::2] = [re.sub(r"<(?=\w)|(?<=[_.'])\*(?!\*)", r"\\\g<0>", each) for each in parts[::2]]
    return "".join(parts)


def titled(docstring: str | None) -> str:
    """A section of a page, whose heading is the docstring's first line."""
    title, _, body = inspect.cleandoc(docstring or "").partition("\n")
    return blocks(f"## {title.removesuffix('.')}", prose(body))


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows]
    lines = [head, ["---"] * len(head), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if cells else ""


def names(items: Iterable[object]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def blocks(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
