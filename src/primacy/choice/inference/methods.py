"""`fit`, by whichever method is asked for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from primacy.choice.checks import check_seed
from primacy.choice.hierarchy.design import designs_for
from primacy.choice.hierarchy.formulas import Effects, as_list
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.hierarchy.priors import Link, Prior, prior_for
from primacy.choice.inference import fitting
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.hierarchical import check_enough, fit_hierarchical
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.sampled import fit_of
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Model
from primacy.choice.trials import Trials
from primacy.errors import InputError, unknown_name
from primacy.progress import log

MethodName = Literal["ml", "empirical-bayes", "nuts"]
Method: TypeAlias = MethodName | Nuts | None


def fit(
    trials: Trials,
    model: str | Model,
    *,
    method: Method = None,
    effects: Effects = (),
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> Fit:
    """Fit a model: by default to each participant, by maximum likelihood.

    Default bounds then follow the payoffs and offers that each participant saw, so a result depends
    neither on the other people nor on the unit of reward. One who cannot be fitted is flagged in
    `failure`, and the rest are finished.

    Args:
        method: "ml", "empirical-bayes", or the full hierarchy: "nuts", or a `Nuts` with settings.
        effects: Such as `"learning_rate ~ group + age"`, or several. They imply "nuts".
        starts: Descents for each participant. The screening around them grows in proportion.
        checkpoints: A folder in which finished work is kept, and from which it is reused.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"participant": "a", "choice": [0, 1, 1, 1], "reward": [0, 1, 1, 0]})
    >>> fit(Trials(table), "chance").table["negative_log_likelihood"].round(3).item()
    2.773
    """
    (fitted,) = fit_each(
        trials,
        [get_model(model)],
        method=method,
        effects=effects,
        starts=starts,
        seed=seed,
        checkpoints=checkpoints,
    ).values()
    return fitted


def fit_each(
    trials: Trials,
    models: Sequence[Model],
    *,
    method: Method = None,
    effects: Effects = (),
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> dict[str, Fit]:
    """`fit` of each model, by name. An effect applies to those that have its parameter."""
    effects = as_list(effects)
    chosen = method_of(method, effects)
    if not isinstance(trials, Trials):
        raise InputError(f"Expected Trials, got {type(trials).__name__}. Use read_trials.")
    if isinstance(chosen, Nuts):
        return _sampled(trials, models, chosen, effects, seed, checkpoints)
    if chosen == "empirical-bayes":
        check_enough(len(trials.participants))
    fits = (
        fitting.fit(trials, m, starts=starts, seed=seed, checkpoints=checkpoints) for m in models
    )
    return {each.model.name: each if chosen == "ml" else fit_hierarchical(each) for each in fits}


def method_of(method: Method, effects: Effects = ()) -> Literal["ml", "empirical-bayes"] | Nuts:
    """The method, given that effects imply NUTS and nothing else can estimate them.

    >>> method_of(None), method_of(None, "learning_rate ~ group") == Nuts()
    ('ml', True)
    """
    if isinstance(method, Nuts):
        return method
    if method not in (None, *get_args(MethodName)):
        raise unknown_name("method", str(method), get_args(MethodName))
    if method == "nuts" or (method is None and effects):
        return Nuts()
    if effects:
        raise InputError(f"Effects need the method nuts, not {method}. Leave out the method.")
    return method or "ml"


def check_priors(nuts: Nuts, models: Sequence[Model]) -> None:
    """Refuse a prior that no free parameter takes, or whose link does not suit it."""
    given = nuts.priors.values() if isinstance(nuts.priors, Mapping) else [nuts.priors]
    if not all(isinstance(each, Prior) for each in given):
        raise InputError("priors takes a Prior, or one by name: {'learning_rate': Prior(...)}.")
    free = [each for model in models for each in model.free]
    known = {each.name for each in free}
    if not isinstance(nuts.priors, Prior) and (unknown := nuts.priors.keys() - known - {"*"}):
        raise unknown_name("free parameter in a prior", min(unknown), known)
    for each in free:
        Link.of(each, prior_for(each.name, nuts.priors))


def _sampled(
    trials: Trials,
    models: Sequence[Model],
    nuts: Nuts,
    effects: Effects,
    seed: int,
    checkpoints: str | Path | None,
) -> dict[str, Fit]:
    from primacy.choice.hierarchy.sampling import sample  # NumPyro is slow to load.

    check_seed(seed)
    check_priors(nuts, models)
    designs, fits = designs_for(trials, models, effects), {}
    for model in models:  # Whatever is wrong with the last should not wait for the first.
        fitting.likelihood_of(trials, model)
    if designs and designs[0].variables:
        log.info("Variables: %s.", designs[0].describe())
    for model, design in zip(models, designs, strict=True):
        draws = sample(trials, model, design, nuts, seed=seed, checkpoints=checkpoints)
        fits[model.name] = fit_of(draws, trials, model, seed)
        if not draws.converged:
            log.warning("%s has not converged.", model.name)
    return fits
