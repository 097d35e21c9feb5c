"""`primacy train`. Every setting of every agent is a flag."""

import argparse
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import tyro

from primacy import deep
from primacy.deep.settings.components import (
    agent_class,
    all_settings,
    intervention_classes,
    settings_of,
)
from primacy.deep.settings.fields import Setting

_NONE = "none", "None"


def main_for(arguments: Sequence[str]) -> Callable[..., None]:
    """The command, with flags for the settings of the classes that `arguments` name too."""
    fields = _settings(arguments)
    flags: Any = dataclasses.make_dataclass("Overrides", _flags(fields))

    def main(
        agent: str,
        task: str,
        /,
        settings: tyro.conf.OmitArgPrefixes[flags],  # type: ignore[valid-type]
        out: Path | None = None,
        preset: str = "paper",
        label: str | None = None,
        tensorboard: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Train one agent. The same command resumes an interrupted run.

        An optional setting that a preset has filled is emptied with none, as in --reset-limit none.

        Example: primacy train sac dmc:walker-stand --preset small --reset-every 10000 --out run

        Args:
            agent: sac, xqc or lean (from states), drq (pixels), spr (discrete) or module:Name.
            task: Such as dmc:cheetah-run, atari:Pong, gym:Pendulum-v1, or your module:factory.
            settings: Each one overrides the preset.
            out: The run's folder; by default, out/AGENT-TASK-SEED.
            preset: paper has the published settings, and small fits a laptop. sac adds fast and
                sr-sac. spr also has sr-spr, bbf, and vector for Gymnasium tasks.
            label: The run's name in reports.
            tensorboard: Also write every number to OUT/tensorboard.
            overwrite: Discard any run that the folder holds. Other files there are kept.
        """
        chosen = deep.configure(agent, task, preset, **_given(fields, vars(settings)))
        name = "".join(
            c if c.isalnum() or c == "_" else "-" for c in f"{agent}-{task}-{chosen.seed}"
        )
        folder = out or Path("out") / name
        deep.train(chosen, folder, label=label, tensorboard=tensorboard, overwrite=overwrite)
        print(folder)

    return main


def _settings(arguments: Sequence[str]) -> dict[str, Setting]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--interventions", nargs="*", action="extend", default=[])
    classes = [*intervention_classes(parser.parse_known_args(arguments)[0].interventions).values()]
    if arguments and ":" in arguments[0]:
        return settings_of([*classes, agent_class(arguments[0])[1]])
    return all_settings() | settings_of(classes)


def _given(fields: Mapping[str, Setting], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that flags gave. A flag that is no setting is the twin of a switch."""
    typed = {name: value for name, value in flags.items() if value is not None}
    given = {
        name: None if x in _NONE and _may_be_none(fields[name]) else x for name, x in typed.items()
    }
    off = {name.removeprefix("no_"): False for name in given.keys() - fields.keys()}
    return {name: value for name, value in given.items() if name in fields} | off


def _flags(fields: Mapping[str, Setting]) -> Iterator[tuple[str, Any, None]]:
    """A switch has a twin that turns it off, since a preset may have turned it on."""
    for name, field in fields.items():
        kind = str if field.type is Any else field.type
        spelled = kind | Literal["none", "None"] if _may_be_none(field) else kind
        yield _flag(name, spelled, field.meaning)
        if field.type is bool:
            yield _flag(f"no_{name}", bool, "Turn that off.")


def _may_be_none(field: Setting) -> bool:
    return field.default is None or type(None) in get_args(field.type)


def _flag(name: str, kind: Any, meaning: str) -> tuple[str, Any, None]:
    hidden_default = tyro.conf.arg(help=meaning, help_behavior_hint="")
    return name, Annotated[kind | None, hidden_default], None
