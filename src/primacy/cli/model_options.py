"""The flags that the modelling commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from primacy.errors import InputError

if TYPE_CHECKING:
    from primacy.choice.hierarchy.nuts import Nuts
    from primacy.choice.inference.methods import Method
    from primacy.choice.models.model import Model
    from primacy.choice.tasks.task import Task
    from primacy.choice.trials import Trials

# `--model ric arbitrary` and `--model ric --model arbitrary` mean the same.
Names = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]


@dataclass(frozen=True)
class FittingFlags:
    """Which models to fit, and how."""

    model: Annotated[Names, tyro.conf.arg(metavar="NAME [NAME ...]")] = ()
    """ric, arbitrary, power-law, q-learning, win-stay or chance; parts joined by +, as in
    ric+trace; or a set: usual (for the task), rivals or ric-claims."""
    fix: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """Hold a parameter at a value, in every model that has it."""
    bound: Annotated[Names, tyro.conf.arg(metavar="NAME=LOW:HIGH")] = ()
    """Give a parameter other bounds, in every model that has it."""
    starts: int = 8
    """Descents for each participant."""
    seed: int = 0
    """Seed of the search and of any simulation."""

    def models(self, *default: "str | Model", task: "Trials | Task | None" = None) -> "list[Model]":
        """With a `task`, or its trials, the set usual is that task's."""
        from primacy.choice.tasks.usual import models_for

        for setting in flat(self.fix):
            if ":" in setting:
                raise InputError(f"--fix takes one value. For a range, write --bound {setting}.")
        for setting in flat(self.bound):
            if ":" not in setting:
                raise InputError(f"--bound takes LOW:HIGH. For one value, write --fix {setting}.")
        return models_for(task, flat(self.model) or default, flat(self.fix + self.bound))


@dataclass(frozen=True)
class SamplerFlags:
    """The full hierarchy's priors and chains."""

    prior: Annotated[Names, tyro.conf.arg(metavar="[PARAMETER.]SETTING=VALUE")] = ()
    """Set centre, scale, effect, spread, spread_df, spread_ratio or link, as in spread=0.2."""
    chains: int = 4
    """Chains of the sampler."""
    draws: int = 500
    """The least number of draws that each chain keeps. It goes on by itself if it needs more."""

    def nuts(self) -> "Nuts":
        from primacy.choice.hierarchy.nuts import Nuts
        from primacy.choice.hierarchy.priors import parse_priors

        settings = [each.partition("=") for each in flat(self.prior)]
        priors = parse_priors([name.replace("-", "_") + sign + x for name, sign, x in settings])
        return Nuts(priors=priors, chains=self.chains, draws=self.draws)


@dataclass(frozen=True)
class MethodFlags:
    """The method of fitting, and what parameters may depend on."""

    method: Literal["ml", "empirical-bayes", "nuts"] | None = None
    """Maximum likelihood for each person (the default), or a hierarchy: nuts is the full one."""
    effect: Annotated[Names, tyro.conf.arg(metavar="'PARAMETER ~ FORMULA'")] = ()
    """What a parameter depends on, as in 'learning_rate ~ group + age'. Implies --method nuts."""

    @property
    def effects(self) -> list[str]:
        return flat(self.effect)

    def chosen(self, sampler: SamplerFlags) -> "Method":
        """The `method` argument of the Python functions."""
        from primacy.choice.inference.methods import method_of

        if (method := method_of(self.method, self.effects)) not in ("ml", "empirical-bayes"):
            return sampler.nuts()
        if sampler != USUAL_SAMPLER:
            raise InputError("--prior, --chains and --draws need --method nuts or an --effect.")
        return method


FittingOptions = Annotated[FittingFlags, tyro.conf.OmitArgPrefixes]
SamplerOptions = Annotated[SamplerFlags, tyro.conf.OmitArgPrefixes]
MethodOptions = Annotated[MethodFlags, tyro.conf.OmitArgPrefixes]
USUAL_FITTING, USUAL_SAMPLER, USUAL_METHOD = FittingFlags(), SamplerFlags(), MethodFlags()


def flat(groups: Sequence[Sequence[str]]) -> list[str]:
    return [name for group in groups for name in group]
