"""The page of commands, from what `primacy COMMAND --help` prints."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import NamedTuple
from unittest import mock

from generators.markdown import blocks, literal, prose, table
from primacy.cli.main import COMMANDS, GROUPS, main

INTRODUCTION = """# Commands

`primacy COMMAND --help` prints the same text. A command exits with status 2 on bad input, with 1
when its work fails, and with 130 when you interrupt it."""

_BOX = re.compile(r"^╭─ (.*?) ─+╮\n(.*?)^╰", re.MULTILINE | re.DOTALL)
_NO_DEFAULT = re.compile(r" \(default: (None|False|)\)")


class Group(NamedTuple):
    """A box of the help. `flags` gives the meaning of each flag as it is spelt there."""

    title: str
    description: str
    flags: dict[str, str]


def help_of(command: str) -> tuple[str, list[Group]]:
    """The text above the boxes, and the boxes."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8")  # Without an encoding, the boxes are ASCII.
    wide = mock.patch.dict("os.environ", COLUMNS="2000", NO_COLOR="1")
    with wide, contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        main([command, "--help"])
    printed.seek(0)
    text = printed.read()
    return text.partition("╭")[0], [_group(*box) for box in _BOX.findall(text)]


def _group(title: str, box: str) -> Group:
    lines = "\n".join(line[2:-1].rstrip() for line in box.splitlines())
    description, _, rows = re.sub(r"\n─+\n", "\0", lines).rpartition("\0")
    flags = {}
    for row in re.split(r"\n(?! )", rows):
        spelling, meaning, *_ = *re.split(r"\s{2,}", row, maxsplit=1), ""
        flags[spelling] = _NO_DEFAULT.sub("", " ".join(meaning.split()))
    flags.pop("-h, --help", None)
    return Group(title, description, flags)


def page() -> str:
    jobs = {name: job for group in GROUPS.values() for name, job in group.items()}
    overview = ((f"[`{name}`](#primacy-{name})", job) for name, job in jobs.items())
    shown: dict[str, Group] = {}
    sections = (block for command in COMMANDS for block in _command(command, shown))
    return blocks(INTRODUCTION, table(["Command", "Job"], overview), *sections)


def _command(command: str, shown: dict[str, Group]) -> Iterator[str]:
    """A group of flags that several commands share stands under the first of them."""
    head, groups = help_of(command)
    description = head.partition("\n\n")[2]
    yield f"## primacy {command}"
    yield prose(description)
    for group in groups:
        first = shown.get(group.title)
        if group.title in ("positional arguments", "options"):
            yield _table(group.flags, "Flag" if group.title == "options" else "Argument")
        elif first and first.flags.keys() <= group.flags.keys():
            own = {
                flag: text for flag, text in group.flags.items() if text != first.flags.get(flag)
            }
            link = f"[{group.title}](#{group.title.replace(' ', '-')})"
            yield f"It also takes the {link}{', with these differences:' if own else '.'}"
            yield _table(own, "Flag")
        else:
            shown.setdefault(group.title, group)
            yield f"### {group.title.capitalize()}"
            yield from (literal(group.description), _table(group.flags, "Flag"))


def _table(flags: dict[str, str], kind: str) -> str:
    rows = ((f"`{_simplified(flag)}`", literal(text)) for flag, text in flags.items())
    return table([kind, "Meaning"], rows)


def _simplified(spelling: str) -> str:
    """`{[STR [STR ...]]}` becomes `STR ...`, and `INT|{none,None}` becomes `INT|none`."""
    short = re.sub(r"\{?\[(\w+) \[\1 \.\.\.\]\]\}?|(\w+) \[\2 \.\.\.\]", r"\1\2 ...", spelling)
    return re.sub(r"\{(.*?)\}", lambda m: m[1].replace(",None", "").replace(",", "|"), short)
