"""The flags that the modelling commands share."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from primacy.files import output_folder

if TYPE_CHECKING:
    from primacy.choice.models.model import Model

# `--model ric arbitrary` and `--model ric --model arbitrary` mean the same.
Names = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]


@dataclass(frozen=True)
class FittingFlags:
    """Which models to fit, and how."""

    model: Annotated[Names, tyro.conf.arg(metavar="NAME [NAME ...]")] = ()
    """ric, arbitrary, power-law, q-learning, win-stay or chance; parts joined by +, as in
    ric+trace; or a set: usual, rivals or ric-claims."""
    fix: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """Hold a parameter at a value, in every model that has it."""
    bound: Annotated[Names, tyro.conf.arg(metavar="NAME=LOW:HIGH")] = ()
    """Give a parameter other bounds, in every model that has it."""
    starts: int = 8
    """Descents for each participant."""
    seed: int = 0
    """Seed of the search and of any simulation."""

    def models(self, *default: str) -> "list[Model]":
        from primacy.choice.models.catalogue import get_models

        return get_models(flat(self.model) or default, flat(self.fix + self.bound))


FittingOptions = Annotated[FittingFlags, tyro.conf.OmitArgPrefixes]
USUAL_FITTING = FittingFlags()


def flat(groups: Sequence[Sequence[str]]) -> list[str]:
    return [name for group in groups for name in group]


@contextmanager
def resumable(out: Path, *results: str, overwrite: bool) -> Iterator[Path]:
    """Yield a folder for finished fits. It is removed once the results are written."""
    existed = out.exists()
    checkpoints = output_folder(out, *results, overwrite=overwrite) / ".fit-checkpoints"
    try:
        yield checkpoints
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Interrupted. Run the same command to resume.") from None
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()
    shutil.rmtree(checkpoints, ignore_errors=True)
