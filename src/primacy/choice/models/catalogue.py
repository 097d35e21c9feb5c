"""Models by name."""

from functools import cache

from primacy.choice.models.baselines import CHANCE, WIN_STAY
from primacy.choice.models.composition import Part, assemble
from primacy.choice.models.model import Model
from primacy.choice.models.parts import PARTS
from primacy.errors import InputError, unknown_name

# Models that are not made of parts.
WHOLE = {model.name: model for model in (CHANCE, WIN_STAY)}

# Models made of parts. What a recipe leaves out comes from `_DEFAULTS`.
RECIPES: dict[str, tuple[str | Part, ...]] = {
    "ric": ("optimistic", "first-outcome"),
    "arbitrary": ("free-start",),
    "power-law": ("optimistic", "power-law-rate"),
    "q-learning": ("softmax",),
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
    """The model with this name. Names of models and parts can be joined with `+`.

    >>> get_model("ric+trace").fix(trace_rate=1).fixed
    {'trace_rate': 1.0}
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        raise InputError(f"A model is a name or a Model; got {type(model).__name__}.")
    return WHOLE.get(model) or compose(model, *(name.strip() for name in model.split("+")))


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
