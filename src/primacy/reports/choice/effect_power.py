"""The power to find a stated effect, on the page of a `Recovery`."""

from collections.abc import Iterator

from primacy.choice.evaluation.effect_power import EffectPower
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, GREY, panels
from primacy.reports.page import Block, Notice, Plot, with_interval

_ENOUGH = 0.8


def headline(result: EffectPower) -> str:
    """The smallest size with enough power, or else the largest that was tried."""
    effect, sizes = result.effect, result.table.sort_values("participants")
    enough = sizes[sizes["power"] >= _ENOUGH]
    row = enough.iloc[0] if len(enough) else sizes.iloc[-1]
    found = (
        f"{row['power']:.0%} of studies of {row['participants']:,} participants "
        f"(95% interval {row['low']:.0%} to {row['high']:.0%})"
    )
    if effect.control == effect.treated:
        return f"With no true difference in {effect.parameter}, one was found in {found}."
    short = "" if len(enough) else f" No size that was tried reached {_ENOUGH:.0%}."
    return f"The effect ({effect.describe()}) was found in {found}.{short}"


def blocks(result: EffectPower) -> Iterator[Block]:
    sizes, studies = result.table.sort_values("participants"), result.studies
    if failed := int((~studies["converged"]).sum()):
        yield Notice(
            f"{failed:,} of {len(studies):,} studies did not converge. They count as misses, as "
            "they would report no effect. A simpler model, or --fix, may help."
        )
    with panels(size=(5, 2.7)) as (figure, (axes,)):
        errors = [sizes["power"] - sizes["low"], sizes["high"] - sizes["power"]]
        axes.axhline(_ENOUGH, color=GREY, linewidth=0.8, linestyle=":")
        axes.errorbar(sizes["participants"], sizes["power"], errors, fmt="o-", color=BLUE)
        who = (
            "Participants, each in both sessions" if result.effect.within else "Participants in all"
        )
        axes.set(xlabel=who, ylabel="Power", ylim=(0, 1.03), xticks=sizes["participants"])
    caption = f"The power to find {result.effect.describe()}, with exact 95% intervals."
    yield Plot("power", figure, f"{caption} The dotted line is at {_ENOUGH:.0%}.")
    shown = sizes.assign(power=with_interval(sizes, ".2f", "power", "low", "high"))
    yield table(
        shown[["participants", "power", "wrong_sign", "unconverged"]].round(2),
        "The shares of studies that found the effect, found its opposite, and did not converge.",
    )
    people = result.population.table()
    yield table(
        people.map(lambda cell: cell if isinstance(cell, str) else float(f"{cell:.3g}")),
        "The simulated people: their median, their standard deviation, and the range that holds "
        "95% of them. The power holds only for people like these.",
    )


def methods(result: EffectPower, from_pilot: bool) -> str:
    effect, settings = result.effect, result.settings()
    design = (
        "everyone played the task twice, half of them treated first, and a person's true values "
        f"correlated at {effect.correlation:g} between the sessions"
        if effect.within
        else "they were dealt at random to two equal groups"
    )
    priors = "; ".join(f"{name}: {words}" for name, words in settings["priors"].items())
    return (
        f"At each sample size, {result.studies['study'].max():,} studies were simulated with "
        f"{result.model.name} ({effect.describe()}). Each drew new people, and {design}. "
        "Parameters were independent, and normal on the probit of their place between their bounds."
        + " Values that were not stated came from an empirical-Bayes fit to the data."
        * from_pilot
        + f" Each study was fitted by NUTS ({settings['chains']} chains) with the effect "
        f"{effect.formula}, under these priors on the scale of the link: {priors}. It found the "
        "effect if it converged and the 95% interval excluded zero in the stated direction."
    )
