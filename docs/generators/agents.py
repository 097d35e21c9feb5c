"""The catalogues of agents and interventions, with their settings, and of studies."""

import importlib
import inspect
from collections.abc import Iterator, Mapping

from generators.markdown import blocks, literal, names, prose, table
from primacy.deep.settings.components import AGENTS, INTERVENTIONS, NAMED
from primacy.deep.settings.fields import fields_of
from primacy.deep.settings.settings import LoopSettings
from primacy.studies.study import STUDIES

INTRODUCTION = """# Agents and interventions

Each setting is a flag of `primacy train`, with `-` for `_`, a keyword of `deep.configure`, and a
key of a sweep file. The tables give the defaults, which a preset may change."""


def agents_page() -> str:
    return blocks(
        INTRODUCTION,
        "## The training loop",
        _settings(LoopSettings),
        "## Agents",
        *_sections(AGENTS, {name: f"Presets: {names(c.presets)}." for name, c in AGENTS.items()}),
        "## Interventions",
        *_sections(INTERVENTIONS, {}),
        *_sections(NAMED, {name: f"Add it with `--interventions {name}`." for name in NAMED}),
    )


def _sections(classes: Mapping[str, type], notes: Mapping[str, str]) -> Iterator[str]:
    for name, cls in classes.items():
        yield blocks(f"### {name}", prose(cls.__doc__), notes.get(name, ""), _settings(cls))


def _settings(cls: type) -> str:
    fields = fields_of(cls).values()
    rows = ((f"`{each.name}`", f"`{each.default!r}`", literal(each.meaning)) for each in fields)
    return table(["Setting", "Default", "Meaning"], rows)


def studies_page() -> str:
    introduction = "`primacy reproduce NAME` and `studies.reproduce` run these."
    return blocks("# Studies", introduction, *map(_study, STUDIES))


def _study(name: str) -> str:
    study = importlib.import_module(STUDIES[name])
    return blocks(f"## {name}", prose(study.__doc__), prose(inspect.getdoc(study.run)))
