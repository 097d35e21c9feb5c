"""`primacy train`. Every setting of every agent is a flag."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from primacy import deep
from primacy.deep.settings.configure import all_settings


def _flags() -> Iterator[tuple[str, Any, None]]:
    """A switch has a twin that turns it off, since a preset may have turned it on."""
    for name, field in all_settings().items():
        yield _flag(name, field.type, field.metadata["help"])
        if field.type is bool:
            yield _flag(f"no_{name}", bool, "Turn that off.")


def _flag(name: str, kind: Any, meaning: str) -> tuple[str, Any, None]:
    hidden_default = tyro.conf.arg(help=meaning, help_behavior_hint="")
    return name, Annotated[kind | None, hidden_default], None


if TYPE_CHECKING:
    Overrides = Any
else:
    Overrides = dataclasses.make_dataclass("Overrides", _flags())


def main(
    agent: str,
    task: str,
    /,
    settings: tyro.conf.OmitArgPrefixes[Overrides],
    out: Path | None = None,
    preset: str = "paper",
    label: str | None = None,
    tensorboard: bool = False,
    overwrite: bool = False,
) -> None:
    """Train one agent. The same command resumes an interrupted run.

    Example: primacy train sac dmc:walker-stand --preset small --reset-every 10000 --out run

    Args:
        agent: sac (from states), drq (control suite from pixels) or spr (discrete actions).
        task: Such as dmc:cheetah-run, atari:Pong or gym:Pendulum-v1.
        settings: Each one overrides the preset.
        out: The run's folder; by default, out/AGENT-TASK-SEED.
        preset: paper has the published settings, and small fits a laptop. sac adds fast and sr-sac.
            spr also has sr-spr, bbf, and vector for Gymnasium tasks.
        label: The run's name in reports.
        tensorboard: Also write every number to OUT/tensorboard.
        overwrite: Discard any run that the folder holds. Other files there are kept.
    """
    given = {name: value for name, value in vars(settings).items() if value is not None}
    given |= {name.removeprefix("no_"): False for name in given if name.startswith("no_")}
    given = {name: value for name, value in given.items() if not name.startswith("no_")}
    chosen = deep.configure(agent, task, preset, **given)
    name = "".join(c if c.isalnum() or c == "_" else "-" for c in f"{agent}-{task}-{chosen.seed}")
    folder = out or Path("out") / name
    deep.train(chosen, folder, label=label, tensorboard=tensorboard, overwrite=overwrite)
    print(folder)
