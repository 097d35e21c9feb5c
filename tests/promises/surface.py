"""The public surface, one fact a line, so that an addition never changes an existing line.

After adding to it: PYTHONPATH=docs python tests/promises/surface.py
"""

import ast
import contextlib
import importlib
import io
import re
from pathlib import Path
from unittest import mock

import api

from primacy.cli.main import COMMANDS, main
from primacy.deep.settings.configure import AGENTS, configure
from primacy.studies.study import STUDIES

SNAPSHOT = Path(__file__).with_name("surface.txt")
TASKS = {"sac": "dmc:walker-walk", "drq": "dmc:walker-walk", "spr": "atari:Pong"}


def _of_function(name, function):
    yield name
    by_position = True
    for place, part in enumerate(api.parameters(function)):
        if part != "*":
            yield f"{name}({part})" + (f" at {place}" if by_position and "**" not in part else "")
        by_position &= not part.startswith("*")


def _of_class(name, cls):
    yield name
    by_keyword = any("kw_only=True" in ast.unparse(each) for each in cls.decorator_list)
    for place, field in enumerate(api.fields(cls)):
        yield f"{name}.{field.target.id}" + ("" if by_keyword else f" at {place}")
    for method in api.methods(cls):
        yield from _of_function(f"{name}.{method.name}", method)


def _names():
    for package in (f"primacy{suffix}" for suffix in api.PACKAGES):
        for node in api.exports(package):
            describe = _of_class if isinstance(node, ast.ClassDef) else _of_function
            yield from describe(f"{package}.{node.name}", node)


def _flags():
    for command in COMMANDS:
        text = io.StringIO()
        wide = mock.patch.dict("os.environ", COLUMNS="1000")
        with wide, contextlib.redirect_stdout(text), contextlib.suppress(SystemExit):
            main([command, "--help"])
        yield f"primacy {command}"
        for flag in re.findall(r"^. (--\w[\w-]*)", text.getvalue(), re.MULTILINE):
            yield f"primacy {command} {flag}"
    yield from (f"primacy reproduce {study}" for study in STUDIES)


def _presets():
    """What a preset sets is part of what a command means."""
    for agent in AGENTS:
        module = importlib.import_module(f"primacy.deep.settings.{agent}")
        paper = configure(agent, TASKS[agent], reset="periodic").flat()
        for preset in module.PRESETS:
            task = "gym:CartPole-v1" if preset == "vector" else TASKS[agent]
            values = configure(agent, task, preset, reset="periodic").flat()
            for name, value in values.items():
                if preset == "paper" or value != paper[name]:
                    yield f"preset {agent} {preset}: {name}={value}"


def surface():
    return [*_names(), *_flags(), *_presets()]


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n", "utf-8")
