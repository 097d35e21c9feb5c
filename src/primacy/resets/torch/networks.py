"""Modules and lone tensors under dotted names, and ways to use them that leave no trace."""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from primacy.errors import InputError

# One module, or several modules and lone tensors by name.
Networks: TypeAlias = nn.Module | Mapping[str, nn.Module | Tensor]


def parts_of(networks: Networks) -> dict[str, nn.Module | Tensor]:
    parts: dict[str, nn.Module | Tensor]
    parts = dict(networks) if isinstance(networks, Mapping) else {"": networks}
    for part in parts.values():
        if not isinstance(part, nn.Module | Tensor):
            raise InputError(
                "Pass a module, or a dictionary of modules and tensors by name, "
                f"not a {type(part).__name__}."
            )
    return parts


def modules_of(networks: Networks) -> list[nn.Module]:
    """Every module once, with children before their parent."""
    modules: list[nn.Module] = []
    for part in parts_of(networks).values():
        if isinstance(part, nn.Module):
            part.apply(modules.append)
    return list(dict.fromkeys(modules))


def named_modules(networks: Networks) -> dict[str, nn.Module]:
    """Every module by its path. A shared one is there under every path."""
    return {
        dotted(path): module
        for prefix, part in parts_of(networks).items()
        if isinstance(part, nn.Module)
        for path, module in part.named_modules(prefix=prefix, remove_duplicate=False)
    }


def tensors_of(networks: Networks) -> dict[str, Tensor]:
    """Parameters and buffers, in the order of declaration. A tied one is there under every name."""
    tensors = {}
    for prefix, part in parts_of(networks).items():
        if isinstance(part, Tensor):
            tensors[prefix] = part
            continue
        for path, module in part.named_modules(prefix=prefix, remove_duplicate=False):
            tensors |= {dotted(path, name): x for name, x in own_tensors(module).items()}
    return tensors


def dotted(*parts: str) -> str:
    """One name. A compiled module keeps the original under `_orig_mod`, which is left out."""
    return ".".join(word for word in ".".join(parts).split(".") if word not in ("", "_orig_mod"))


def own_tensors(module: nn.Module) -> dict[str, Tensor]:
    parameters = module.named_parameters(recurse=False, remove_duplicate=False)
    return dict([*parameters, *module.named_buffers(recurse=False, remove_duplicate=False)])


def trained(networks: Networks) -> list[Tensor]:
    return distinct(x for x in tensors_of(networks).values() if x.requires_grad)


def distinct(tensors: Iterable[Tensor]) -> list[Tensor]:
    return list({id(tensor): tensor for tensor in tensors}.values())


def is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


@contextmanager
def borrowed(networks: Networks, seed: int, device: str | None = None) -> Iterator[None]:
    """Work on copies of all tensors, uncompiled and in evaluation mode, with a seed of its own.

    The modules themselves are not copied: many cannot be, and the user's functions refer to them.
    """
    modules = [(m, m.training, own_tensors(m) | _plain_tensors(m)) for m in modules_of(networks)]
    originals = [(tensor, tensor.data) for tensor in distinct(tensors_of(networks).values())]
    with seeded(networks, seed), _uncompiled():
        try:
            for tensor, data in originals:
                tensor.data = data.to(device or data.device, copy=True)
            for module, _, _ in modules:
                module.training = False
            yield
        finally:
            for module, training, own in modules:
                module.training = training
                for name, tensor in own.items():  # An initialiser may have replaced it.
                    setattr(module, name, tensor)
            for tensor, data in originals:
                tensor.data = data


@contextmanager
def seeded(networks: Networks, seed: int) -> Iterator[None]:
    """Seed every global generator that an initialiser may use, and put them all back afterwards."""
    gpus = {x.device.index for x in tensors_of(networks).values() if x.is_cuda}
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=gpus):
        try:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu].manual_seed(seed)
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def _plain_tensors(module: nn.Module) -> dict[str, Tensor]:
    return {name: x for name, x in vars(module).items() if isinstance(x, Tensor)}


def _uncompiled() -> AbstractContextManager[None]:
    """Loading the compiler takes seconds, and nothing is compiled unless it has been loaded."""
    loaded = "torch._dynamo" in sys.modules
    return torch.compiler.set_stance("force_eager") if loaded else nullcontext()
