"""The flags that state an effect, whose power `primacy recover` is to find."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import tyro

from primacy.cli.model_options import USUAL_SAMPLER, Names, SamplerFlags, flat
from primacy.errors import InputError

if TYPE_CHECKING:
    from primacy.choice.simulation.stated import StatedEffect


@dataclass(frozen=True)
class EffectFlags:
    """An effect to find, and the people who have it, in the parameters' own units."""

    effect: Annotated[Names, tyro.conf.arg(metavar="PARAMETER=CONTROL:TREATED")] = ()
    """The typical person's value in each of two equal groups, as in learning_rate=0.3:0.45."""
    within: bool = False
    """Two sessions that everyone plays, in place of two groups."""
    typical: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """The typical value of each other parameter. By default, that in DATA."""
    spread: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """Each parameter's standard deviation across people. By default, that in DATA."""
    correlation: float | None = None
    """With --within, between a person's true values in the two sessions; by default 0.7."""

    def stated(self, sampler: SamplerFlags) -> "StatedEffect | None":
        """The effect, if there is one. The `sampler` is only for fitting it."""
        from primacy.choice.simulation.stated import StatedEffect, parse_difference, parse_values

        if not (effects := flat(self.effect)):
            if self != NO_EFFECT or sampler != USUAL_SAMPLER:
                raise InputError(
                    "--within, --typical, --spread, --correlation and the sampler's flags need an "
                    "effect. State one, as in --effect learning_rate=0.3:0.45."
                )
            return None
        if len(effects) > 1:
            raise InputError("State one --effect at a time, such as learning_rate=0.3:0.45.")
        if self.correlation is not None and not self.within:
            raise InputError("--correlation is between a person's two sessions. Add --within.")
        parameter, control, treated = parse_difference(effects[0])
        return StatedEffect(
            parameter=parameter,
            control=control,
            treated=treated,
            within=self.within,
            typical=parse_values(flat(self.typical)),
            spread=parse_values(flat(self.spread)),
            correlation=StatedEffect.correlation if self.correlation is None else self.correlation,
        )


EffectOptions = Annotated[EffectFlags, tyro.conf.OmitArgPrefixes]
NO_EFFECT = EffectFlags()
