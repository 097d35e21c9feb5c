"""Drawing networks as they were first drawn, judged by their untrained weights.

A constructor may set its weights in any way, and leaves no record but the weights themselves.
"""

import dataclasses
from collections.abc import Collection, Mapping
from typing import NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from primacy.errors import InputError
from primacy.progress import log
from primacy.resets.reset import layer_of
from primacy.resets.torch import distributions
from primacy.resets.torch.distributions import Sampler
from primacy.resets.torch.drawing import Draw, Recipe
from primacy.resets.torch.networks import is_distributed, modules_of, tensors_of
from primacy.resets.torch.parametrizations import computed_weights

_DRAWS = 8
# Below the first p-value a layer's own first weights are preferred to its initialiser, which does
# no harm if that was chance. Below the second, the initialiser is ruled out.
_DOUBTED, _RULED_OUT = 1e-3, 1e-7
_LEAST_SHUFFLED = 64
_LEAST_TELLING = 256


def as_first_drawn(recipe: Recipe, names: Collection[str], trained: bool) -> Draw:
    """A way to draw `names` as they were first drawn, or else an error.

    Args:
        trained: Whether training is known to have begun, so that the first weights are gone.
    """
    if recipe.factory:
        _require_variety(recipe)
        recipe.require(names, recipe.draw(0))
        return recipe.draw
    weights = computed_weights(recipe.networks)
    unknown = [name for w in weights if not w.direction for name in w.stored if name in names]
    if unknown:
        _refuse(unknown, "lies under a parametrisation other than weight norm and spectral norm")
    if trained:
        recipe.require(names, recipe.draw(0))
        if not recipe.initialize and (unlike := Evidence(recipe).ruled_out()):
            _refuse(unlike, "has been trained, and no longer shows how it was first drawn")
        return recipe.draw
    # Until DistributedDataParallel has wrapped them, each process may hold other first weights.
    wrapped = any(isinstance(m, DistributedDataParallel) for m in modules_of(recipe.networks))
    apart = is_distributed() and not wrapped
    evidence = Evidence(recipe)
    exact, guessed, unexplained = evidence.explain(_RULED_OUT if apart else _DOUBTED)
    # Beside one unexplained tensor, all may have been trained. Only exact findings still hold.
    if unexplained and evidence.names & set(names) - exact.keys():
        _refuse(unexplained, "does not show how it was first drawn; it may have been trained")
    if apart and (own := [name for name in guessed if name in names]):
        _refuse(own, "would be redrawn from first weights that other processes may not share")
    if own := [name for name in guessed if name in names]:
        log.warning(
            "%s did not begin as PyTorch draws it, so resets draw from the entries that it has "
            "now. If those came from a checkpoint, pass `factory`.",
            own[0],
        )
    return _with_samplers(recipe, {n: each for n, each in (exact | guessed).items() if n in names})


class Explanation(NamedTuple):
    """Samplers from a recognised form, samplers from the entries alone, and what has neither."""

    exact: dict[str, Sampler]
    guessed: dict[str, Sampler]
    unexplained: list[str]


class Evidence:
    """The networks' present tensors, beside several draws by the recipe."""

    def __init__(self, recipe: Recipe) -> None:
        tensors, settled = tensors_of(recipe.networks), _stated(recipe) | _derived(recipe)
        names = [n for n in recipe.names if n not in settled and tensors[n].numel()]
        self._draws: dict[str, list[np.ndarray]] = {}
        for seed in range(_DRAWS):
            fresh = recipe.draw(seed)
            for name in fresh.keys() & names:
                self._draws.setdefault(name, []).append(distributions.entries(fresh[name]))
        # A buffer that an initialiser sets needs no evidence, and any forward pass may move it.
        names = [name for name in names if tensors[name].requires_grad or name not in self._draws]
        self._first = {name: tensors[name].detach().to("cpu", copy=True) for name in names}
        self.names = set(names)
        self._buffers = {name for name in names if not tensors[name].requires_grad}
        self._agreement = {
            name: distributions.agreement(x, self._draws[name]) if name in self._draws else 0.0
            for name, x in self._first.items()
        }

    def ruled_out(self) -> list[str]:
        """The tensors that the recipe draws at random, but cannot have drawn as they are."""
        return [n for n, p in self._agreement.items() if p < _RULED_OUT and self._is_random(n)]

    def explain(self, level: float = _DOUBTED) -> Explanation:
        """Names that it leaves out agree with the recipe, at this level of significance."""
        exact = {
            name: sampler
            for name, x in self._first.items()
            if (sampler := distributions.recognized(x))
        }
        # A bias of one entry tells little, so it is doubted together with its weight.
        doubted = {layer_of(name) for name, p in self._agreement.items() if p < level}
        if doubted:  # The constructor has its own ways, and a small layer may just not show them.
            matrices = {name: x.numel() for name, x in self._first.items() if x.ndim > 1}
            doubted |= {layer_of(name) for name, size in matrices.items() if size < _LEAST_TELLING}
        guessed, unexplained = {}, []
        for name in (name for name in self._first if name not in exact):
            if layer_of(name) in doubted and (sampler := self._from_its_entries(name)):
                guessed[name] = sampler
            elif self._agreement[name] < _RULED_OUT:
                unexplained.append(name)
        if guessed:
            unexplained += [name for name in self._first if name not in exact and self._moved(name)]
        return Explanation(exact, guessed, list(dict.fromkeys(unexplained)))

    def _moved(self, name: str) -> bool:
        """The first signs of training. A bias starts constant, by default, or like its weight."""
        first, layer = self._first[name], layer_of(name)
        if name in self._buffers or not self._is_random(name):
            return False
        if first.ndim > 1:
            return distributions.is_frayed(first)
        weights = [x for n, x in self._first.items() if layer_of(n) == layer and x.ndim > 1]
        sources = [np.concatenate(self._draws[name]), *map(distributions.entries, weights)]
        return not any(distributions.fits(first, source) for source in sources)

    def _from_its_entries(self, name: str) -> Sampler | None:
        first, drawn = self._first[name], name in self._draws
        if drawn and not self._is_random(name):  # Such as a normalisation's scale that has moved.
            return None
        small = first.numel() < _LEAST_SHUFFLED and not drawn
        if first.ndim < 2 or small or name in self._buffers:
            return distributions.repeated(first)
        return distributions.shuffled(first) if distributions.is_unstructured(first) else None

    def _is_random(self, name: str) -> bool:
        return name in self._draws and distributions.is_random(self._draws[name])


def _stated(recipe: Recipe) -> set[str]:
    """What the user's own `initialize` and `initial_values` set."""
    if not recipe.initialize:
        return set(recipe.initial_values)
    told, untold = recipe.draw(0), dataclasses.replace(recipe, initialize=None).draw(0)
    written = {name for name, x in told.items() if name not in untold or not x.equal(untold[name])}
    return written | set(recipe.initial_values)


def _derived(recipe: Recipe) -> set[str]:
    """Weight norm's lengths, where they are still those of their direction."""
    tensors = tensors_of(recipe.networks)
    return {
        w.magnitude
        for w in computed_weights(recipe.networks)
        if w.magnitude and torch.allclose(tensors[w.magnitude], w.lengths(tensors), rtol=1e-4)
    }


def _with_samplers(recipe: Recipe, samplers: Mapping[str, Sampler]) -> Draw:
    derived = _derived(recipe)
    weights = [w for w in computed_weights(recipe.networks) if w.direction in samplers]

    def draw(seed: int) -> dict[str, Tensor]:
        generator = torch.Generator().manual_seed(seed + 1)  # A stream apart from the recipe's.
        fresh = recipe.draw(seed) | {name: each(generator) for name, each in samplers.items()}
        return fresh | {
            str(w.magnitude): w.lengths(fresh) for w in weights if w.magnitude in derived
        }

    return draw


def _require_variety(recipe: Recipe) -> None:
    one, other = recipe.draw(0), recipe.draw(1)
    varied = [x for x in one.values() if x.ndim > 1 and len(x.unique()) > 4]
    if varied and all(x.equal(other[name]) for name, x in one.items()):
        raise InputError(
            "The factory builds the same weights every time, so twin networks would become one. "
            "It must not set a seed or copy a network."
        )


def _refuse(names: list[str], reason: str) -> NoReturn:
    more = f" (like {len(names) - 1} more)" if names[1:] else ""
    raise InputError(
        f"{names[0]}{more} {reason}. Pass `factory`, a function that builds the networks anew, "
        "such as factory=lambda: Critic(env)."
    )
