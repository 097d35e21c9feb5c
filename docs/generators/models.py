"""The catalogues of choice models and of tasks. A family's equations are its module's docstring."""

import importlib
import inspect
from collections.abc import Iterator
from pkgutil import iter_modules
from types import ModuleType

import primacy.choice.models as package
from generators.markdown import blocks, names, prose, table, titled
from primacy.choice import Model, Parameter, get_model
from primacy.choice.models.catalogue import PARTS, RECIPES, SETS, WHOLE
from primacy.choice.tasks.catalogue import PARADIGMS

# These come first, in this order. Any other module that declares a model follows them.
FAMILIES = (
    *("catalogue", "parts", "anchored", "baselines", "reversal", "relative", "go_no_go"),
    *("two_stage", "iowa", "kalman", "normalized", "explorative", "instances", "network"),
)
INTRODUCTION = """# Models of choice

`--model` and `choice.get_model` know these names. The tables give each parameter's default bounds.
R is the participant's reward scale, which is the largest size of a payoff that they saw."""

_UNITS = {"1": "", "reward": ", times R", "1/reward": ", over R"}


def models_page() -> str:
    found = dict.fromkeys([*FAMILIES, *(each.name for each in iter_modules(package.__path__))])
    modules = [importlib.import_module(f"{package.__name__}.{name}") for name in found]
    homes = {name: _home(name, modules) for name in (*RECIPES, *WHOLE)}
    sections = []
    for module in (
        m for n, m in zip(found, modules, strict=True) if n in FAMILIES or m in homes.values()
    ):
        models = [get_model(name) for name, home in homes.items() if home is module]
        rows = ((f"`{m.name}`", m.description, _parameters(m.parameters)) for m in models)
        sections += [titled(module.__doc__), table(["Model", "What it is", "Parameters"], rows)]
        sections += [_parts()] * module.__name__.endswith(".parts")
    sets = table(["Name", "Models"], ((f"`{name}`", names(each)) for name, each in SETS.items()))
    note = "One name can stand for several models. `usual` follows the [task](tasks.md)."
    return blocks(INTRODUCTION, *sections, "## Sets of models", note, sets)


def _home(name: str, modules: list[ModuleType]) -> ModuleType:
    """The module that declares a model. The catalogue, which comes first, holds them all."""
    declared = RECIPES.get(name) or WHOLE[name]
    return next((each for each in modules[1:] if _holds(each, name, declared)), modules[0])


def _holds(module: ModuleType, name: str, declared: tuple | Model) -> bool:
    values = [value for key, value in vars(module).items() if key.isupper()]
    listed = [value.get(name) for value in values if isinstance(value, dict)]
    return any(value is declared for value in (*values, *listed))


def _parts() -> str:
    rows = (
        (f"`{name}`", part.slot or "", part.description, _parameters(part.parameters))
        for name, part in PARTS.items()
    )
    return table(["Part", "Slot", "What it adds", "Parameters"], rows)


def _parameters(parameters: list[Parameter]) -> str:
    return "<br>".join(f"`{each.name}` {_range(each)}" for each in parameters)


def _range(parameter: Parameter) -> str:
    if parameter.from_payoffs:
        return "from the payoffs"
    low, high = parameter.bounds
    span = f"fixed at {low:g}" if parameter.is_fixed else f"{low:g} to {high:g}"
    return span + _UNITS[parameter.unit] + ", on a log scale" * (parameter.scale == "log")


def tasks_page() -> str:
    introduction = (
        "`--task NAME` and `choice.get_task` make a new experiment of these kinds. Change a "
        "setting with `--set NAME=VALUE`, or in Python by keyword. A plain bandit is a "
        "[`Bandit`](choice.md#class-bandit)."
    )
    return blocks("# Tasks", introduction, *(b for name in sorted(PARADIGMS) for b in _task(name)))


def _task(name: str) -> Iterator[str]:
    paradigm = PARADIGMS[name]
    yield titled(inspect.getmodule(paradigm).__doc__)
    yield f"Its name is `{name}`, and its usual models are {names(paradigm.models)}."
    yield prose(paradigm.__doc__)
    fields = paradigm.model_fields.items()
    yield table(["Setting", "Default"], ((f"`{n}`", f"`{field.default}`") for n, field in fields))
