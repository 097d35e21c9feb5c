"""Value learners.

Most models keep a value Q for each option. A payoff r that is seen moves its option's value by
η (r - Q), where η is the `learning_rate`. Payoffs are used raw, and a forgone payoff that was shown
is learned like any other. Among K offered options, ε-softmax gives each the probability
(1 - Kε) softmax(βQ) + ε, where β is the `inverse_temperature`, and ε is `exploration`, which is at
most 1/K.

- `q-learning` starts its values at 0, and chooses by softmax.
- `ric` ("reset of initial conditions", Shteingart et al. 2013) tries untried options first, and
  takes an option's first outcome as its value.
- `arbitrary` ("arbitrary initial conditions") starts its values at a fitted level.
- `power-law` tries untried options first, and learns the n-th outcome at the rate 1/n^α.

Every block starts afresh, and a participant's blocks share their parameters. These rules hold for
every model, a user's own included:

| Trial | Scored | What the model does |
|---|---|---|
| Missed | No | It learns nothing, though time passes for `kalman` |
| Forced | No | It learns as usual |
| Without feedback | Yes | It learns no value, but habits follow the choice |
| In a context | Yes | It uses that context's own values, counts and habits |
| With two stages | Both choices | Only a model with a second policy accepts it |

Contexts share their state in one case: where each stimulus is taught in one pair only, and a test
without feedback then mixes the pairs.

A name from hBayesDM, such as `prl_rp`, marks a model with the equations of its version 1.3.1,
though often with wider bounds. In the equations, c is the chosen option, and x ⇐α y stands for x ←
x + α (y - x). Published constants that assume a coding of the payoffs are set from each
participant's own, so that the unit of reward does not change a fit. They are written to `fits.csv`,
and can be fixed, as in `orl+payoff_unit=100`.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from primacy.choice.models.anchored import ANCHORED_HABIT, ANCHORED_PARTS
from primacy.choice.models.baselines import CHANCE, WIN_STAY
from primacy.choice.models.composition import Part, assemble
from primacy.choice.models.explorative import EXPLORATIVE_SAMPLER
from primacy.choice.models.go_no_go import GO_NO_GO_RECIPES
from primacy.choice.models.instances import INSTANCE_BASED
from primacy.choice.models.iowa import IOWA_RECIPES
from primacy.choice.models.kalman import KALMAN
from primacy.choice.models.model import Model
from primacy.choice.models.network import NETWORK
from primacy.choice.models.normalized import TOURNAMENT_RECIPES
from primacy.choice.models.parts import PARTS as BASIC_PARTS
from primacy.choice.models.relative import RELATIVE_RECIPES
from primacy.choice.models.reversal import REVERSAL_RECIPES
from primacy.choice.models.two_stage import TWO_STAGE_RECIPES
from primacy.errors import InputError, unknown_name

PARTS = BASIC_PARTS | ANCHORED_PARTS

# Models that are not made of parts.
WHOLE = {
    model.name: model for model in (CHANCE, WIN_STAY, EXPLORATIVE_SAMPLER, INSTANCE_BASED, NETWORK)
}

# Models made of parts. What a recipe leaves out comes from `_DEFAULTS`.
RECIPES: dict[str, tuple[str | Part, ...]] = {
    "ric": ("optimistic", "first-outcome"),
    "arbitrary": ("free-start",),
    "power-law": ("optimistic", "power-law-rate"),
    "q-learning": ("softmax",),
    "anchored-habit": ANCHORED_HABIT,
    **TOURNAMENT_RECIPES,
    **REVERSAL_RECIPES,
    **RELATIVE_RECIPES,
    **GO_NO_GO_RECIPES,
    **TWO_STAGE_RECIPES,
    **IOWA_RECIPES,
    "kalman": KALMAN,
}

# Names that stand for several models.
SETS = {
    "usual": ("chance", "win-stay", "q-learning", "arbitrary", "ric", "ric+trace"),
    "rivals": (
        *("chance", "win-stay", "q-learning", "fixed-start", "arbitrary", "ric", "power-law"),
        *("running-mean", "asymmetric", "forgetting", "trace", "ric+trace"),
    ),
    "ric-claims": (
        *("fixed-start", "optimistic", "first-outcome", "ric"),
        *("free-first-rate", "optimistic+free-first-rate"),
    ),
}

_DEFAULTS = ("constant-rate", "epsilon-softmax", "fixed-start")


@cache
def compose(name: str, *parts: str | Part) -> Model:
    """A value learner made of parts, given as `Part` or by name. A model's name gives its parts.

    Unless a part replaces them, values start at 0, the learning rate is constant and choice is
    ε-softmax.

    >>> list(compose("habit", "ric", "softmax", "trace").bounds)
    ['learning_rate', 'inverse_temperature', 'trace_rate', 'trace_weight']
    """
    return assemble(name, [each for part in (*_DEFAULTS, *parts) for each in _expand(part)])


def get_model(model: str | Model) -> Model:
    """The model with this name. `+` joins a model, parts, `NAME=VALUE` and `NAME=LOW:HIGH`.

    >>> get_model("ric+trace+trace_rate=1").fixed
    {'trace_rate': 1.0}
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        raise InputError(f"A model is a name or a Model; got {type(model).__name__}.")
    terms = [term.strip() for term in model.split("+")]
    names = [term for term in terms if "=" not in term] or [model]
    whole = WHOLE.get(names[0]) if len(names) == 1 else None
    bounds = parse_bounds(term for term in terms if "=" in term)
    return (whole or compose("+".join(names), *names)).bound(**bounds).named(model)


def get_models(
    models: str | Model | Iterable[str | Model], settings: Sequence[str] = ()
) -> list[Model]:
    """Models with distinct names. The name of a set stands for its models.

    Each of the `settings`, `NAME=VALUE` or `NAME=LOW:HIGH`, applies to all that have that name.
    """
    given = [models] if isinstance(models, str | Model) else models
    listed = [each for m in given for each in (SETS.get(m, [m]) if isinstance(m, str) else [m])]
    found = list(dict.fromkeys(map(get_model, listed)))
    names = [model.name for model in found]
    if not found:
        raise InputError("No model was named. Name at least one, such as ric.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two models are called {repeated[0]}. Tell them apart with .named().")
    bounds, known = parse_bounds(settings), {name for model in found for name in model.bounds}
    if unknown := bounds.keys() - known:
        raise unknown_name("parameter", min(unknown), known)
    return [m.bound(**{name: bounds[name] for name in bounds.keys() & m.bounds}) for m in found]


def parse_bounds(settings: Iterable[str]) -> dict[str, tuple[float, float]]:
    """
    >>> parse_bounds(["exploration=0.1", "initial_value=-5:5"])
    {'exploration': (0.1, 0.1), 'initial_value': (-5.0, 5.0)}
    """
    bounds = {}
    for setting in settings:
        name, _, value = setting.partition("=")
        low, colon, high = value.partition(":")
        try:
            bounds[name.strip().replace("-", "_")] = float(low), float(high if colon else low)
        except ValueError:
            raise InputError(
                f"Cannot read {setting!r}. Write NAME=VALUE or NAME=LOW:HIGH, with decimal points."
            ) from None
    return bounds


def _expand(part: str | Part) -> list[Part]:
    if isinstance(part, Part):
        return [part]
    if part in PARTS:
        return [PARTS[part]]
    if part in RECIPES:
        return [each for name in RECIPES[part] for each in _expand(name)]
    if part in WHOLE:
        raise InputError(f"The model {part} is not made of parts. Name it alone, without `+`.")
    raise unknown_name("model or part", part, [*WHOLE, *RECIPES, *PARTS])
