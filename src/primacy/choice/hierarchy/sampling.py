"""`sample`: draws from the full hierarchy, by a run that goes on until it has converged."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import numpy as np

from primacy.choice.hierarchy.adaptation import scattered
from primacy.choice.hierarchy.chains import Chains
from primacy.choice.hierarchy.convergence import DIVERGING, Verdict, judge
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.naming import by_parameter, quantities, without_parameters
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.hierarchy.observations import Observations
from primacy.choice.hierarchy.population import Population
from primacy.choice.hierarchy.priors import Link, prior_for
from primacy.choice.hierarchy.transition import LONGEST, Iteration, Tuning
from primacy.choice.hierarchy.warmup import APPROACH, EFFORTS, Effort, approach, tune
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import Likelihood
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import double_precision
from primacy.choice.streams import stream
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log, progress

# A run may grow to this many draws a chain, or to as many as were asked for, before it is retuned.
_MOST_DRAWS = 4000
_MOST_NUMBERS = 400_000_000
_USUAL = Nuts()


def sample(
    trials: Trials,
    model: Model,
    design: Design,
    nuts: Nuts = _USUAL,
    *,
    seed: int = 0,
    checkpoints: str | Path | None = None,
    counted: np.ndarray | None = None,
) -> Draws:
    """Everyone shares one set of bounds. `counted` flags the frame's rows that are scored."""
    history = History.of(trials, model)
    model = model.on(history.reward_scale, history.most_offered)
    priors = {each.name: prior_for(each.name, nuts.priors) for each in model.free}
    links = {each.name: Link.of(each, priors[each.name]) for each in model.free}
    ranges = Likelihood.of(model, history).ranges
    fixed = {name: ranges[name].low for name in model.fixed}
    if not model.free:
        return without_parameters(design, fixed, (nuts.chains, nuts.draws))
    population, random = Population.of(design, priors), stream(seed, "nuts")
    most = _most_draws(nuts, population)
    with double_precision():
        observations = jax.device_put(Observations.of(history, design, links, fixed, counted))
    start, tuning = scattered(population, nuts.chains, random)
    folder = None if checkpoints is None else Path(checkpoints)
    chains = Chains(observations, population, start, np.full(nuts.chains, 0.1), random, folder)
    warmup = sum(phase.iterations for phase in APPROACH)
    with progress(f"Starting {model.name}", warmup) as report:
        tuning = approach(chains, tuning, report)
    _check_start(chains, tuning, model, trials)
    names = quantities(design, priors)
    check = partial(
        judge, quantities=names, participants=trials.participants, effective=nuts.effective_draws
    )
    for effort in EFFORTS:
        with progress(f"Tuning {model.name}", sum(effort.windows)) as report:
            tuning, warmup = tune(chains, tuning, effort, report), warmup + sum(effort.windows)
        kept, verdict = _draw(chains, tuning, effort, check, (nuts.draws, most), model.name)
        if not verdict.problems or effort is EFFORTS[-1]:
            break
        warmup += kept.energy.shape[1]
        log.info("%s: %s Trying harder.", model.name, verdict.problems[-1])
    named = by_parameter(design, priors, population, kept)
    return Draws(
        design=design,
        priors=priors,
        links=links,
        fixed=fixed,
        diagnostics=verdict.diagnostics,
        problems=verdict.problems,
        warmup=warmup,
        **named,
    )


def _draw(
    chains: Chains,
    tuning: Tuning,
    effort: Effort,
    check: Callable[[Iteration], Verdict],
    limits: tuple[int, int],
    name: str,
) -> tuple[Iteration, Verdict]:
    """Draw the least number, and then more for as long as that promises to be enough."""
    (wanted, most), parts, count = limits, [], 0
    while True:
        phase = effort.phase(tuning, wanted - count)
        if effort is not EFFORTS[-1]:
            phase = phase._replace(most_diverging=DIVERGING * wanted * len(chains.step_size))
        with progress(f"Sampling {name}", wanted, count) as report:
            parts.append(chains.run(tuning, phase, report))
        kept, count = jax.tree.map(lambda *each: np.concatenate(each, axis=1), *parts), wanted
        parts, verdict = [kept], check(kept)
        if not verdict.problems or count == most or verdict.shortfall * count > 2 * most:
            return kept, verdict
        growth = np.clip(1.2 * verdict.shortfall, 1.5, 3)
        wanted = min(most, LONGEST * int(np.ceil(growth * count / LONGEST)))


def _most_draws(nuts: Nuts, population: Population) -> int:
    coefficients = population.means[0].size
    room = _MOST_NUMBERS // (nuts.chains * coefficients)
    if nuts.draws > room:
        raise InputError(
            f"{nuts.chains} chains of {nuts.draws:,} draws of {coefficients:,} personal "
            f"coefficients exceed the limit of {_MOST_NUMBERS:,} numbers. Use fewer draws, "
            "participants or within-person terms."
        )
    return min(room, max(_MOST_DRAWS, 2 * nuts.draws, 4 * nuts.effective_draws))


def _check_start(chains: Chains, tuning: Tuning, model: Model, trials: Trials) -> None:
    """Refuse what would otherwise show only as a long run that never converges."""
    state = chains.run(tuning, APPROACH[0]._replace(iterations=1), lambda _: None)
    if (stuck := ~np.isfinite(state.gradient).all(axis=(1, 2))).any():
        raise InputError(
            f"{model.name} gives participant {trials.participants[stuck.any(axis=0).argmax()]} a "
            "likelihood whose gradient is not a number, so it cannot be sampled. Run check_model "
            "on it."
        )
    if not np.isfinite(state.energy).all():
        raise InputError(
            f"{model.name} gives some choice no chance at any parameters that were tried, so it "
            "cannot be sampled. Give it a lapse, or wider bounds."
        )
