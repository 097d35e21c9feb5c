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

    The search screens each parameter's whole range, and descends from the best well-spaced points
    with exact gradients in float64. Where choice is nearly deterministic the likelihood is a
    staircase, and an evolutionary search follows. No search can prove that it found the optimum.

    Under NUTS, everyone has the bounds of the largest reward scale. On its link (see `Prior`), a
    parameter is the sum of the median person's value, the effects of the terms, the person's own
    normal deviation, and another for each within-person term. Deviations are independent between
    parameters. Their spreads may differ between the levels of each between-person variable in the
    parameter's own formula, since a small group that varies more would otherwise seem to differ too
    often. All that happens on a trial takes the parameters of that trial's condition.

    Formulas follow these rules:

    - Terms are joined by `+`, `*`, `:` and `/`, where `group / drug` gives the drug's effect in
      each group. Nothing is run as code, so there are no functions or powers.
    - A name is a column of the trials or the participants, and may hold spaces. One that holds an
      operator goes between backticks. `condition` is whatever `--condition` names.
    - Numbers are centred at their mean over participants. They count as levels in `C(NAME)`, in the
      columns of blocks, problems, conditions and contexts, and in columns named like `group`,
      `site`, `diagnosis`, `sex` or `drug`.
    - Under an interaction, a main effect holds where the other variables are at their baselines or
      means.
    - Formulas for one parameter add up. Every other free parameter gets their terms as unreported
      adjustments, orthogonal to its own terms, unless it has the formula `NAME ~ 1`.

    A design needs 5 participants, and two in each level or combination of levels in an interaction.
    Collinear terms, missing values and codes such as -999 are refused. The limits are 10 columns in
    a formula, 20 levels in a column, 40 coefficients for a parameter, and 15 contrasts and 32
    combinations of values within a person.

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
