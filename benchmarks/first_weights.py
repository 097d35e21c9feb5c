"""How often does a PyTorch `Resetter` without `factory` misjudge how a network was drawn?

Small networks are drawn in several ways, trained for some steps, and loaded into new modules, so
that only their weights can tell. A reset is wrong if the mean size of a tensor's entries then lies
over 20% from both the constructor's and the network's own first. It takes about a minute:

    make install-torch && .venv-torch/bin/python benchmarks/first_weights.py [FIRST_SEED]
"""

import itertools
import sys
from collections.abc import Callable
from logging.handlers import BufferingHandler

import numpy as np
import pandas as pd
import torch
from torch import nn

from primacy import InputError
from primacy.progress import log
from primacy.resets import Reset
from primacy.resets.torch import Resetter

STEPS, WIDTHS, SEEDS = (0, 3, 30, 300), (32, 128), 3
TOLERANCE, LEAST_ENTRIES, RESETS = 0.2, 32, 8
Initialize = Callable[[nn.Linear, bool], None]


def default(layer: nn.Linear, last: bool) -> None:
    pass


def cleanrl(layer: nn.Linear, last: bool) -> None:
    nn.init.orthogonal_(layer.weight, 0.01 if last else 2**0.5)
    nn.init.zeros_(layer.bias)


def xavier(layer: nn.Linear, last: bool) -> None:
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)


def he(layer: nn.Linear, last: bool) -> None:
    nn.init.kaiming_normal_(layer.weight)


def ddpg(layer: nn.Linear, last: bool) -> None:
    for tensor in layer.parameters() if last else ():
        nn.init.uniform_(tensor, -3e-3, 3e-3)


def unbiased(layer: nn.Linear, last: bool) -> None:
    nn.init.orthogonal_(layer.weight, 0.01 if last else 1)
    layer.bias = None  # type: ignore[assignment]


def network(initialize: Initialize, width: int) -> nn.Sequential:
    layers = nn.Linear(8, width), nn.Linear(width, width), nn.Linear(width, 2)
    for layer in layers:
        initialize(layer, layer is layers[-1])
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def sizes(model: nn.Module) -> np.ndarray:
    return np.array(
        [x.abs().mean().item() for x in model.parameters() if x.numel() >= LEAST_ENTRIES]
    )


def train(model: nn.Module, steps: int) -> None:
    adam = torch.optim.Adam(model.parameters(), 3e-4, fused=True)
    for inputs in torch.randn(steps, 64, 8):
        adam.zero_grad()
        (model(inputs) - 1 - inputs[:, :2].sin()).square().mean().backward()
        adam.step()


def outcome(initialize: Initialize, width: int, steps: int, seed: int) -> str:
    torch.manual_seed(seed)
    model, loaded, *others = (network(initialize, width) for _ in range(2 + RESETS))
    right = np.array([sizes(model), np.mean([sizes(each) for each in others], axis=0)])
    train(model, steps)
    loaded.load_state_dict(model.state_dict())
    log.handlers = [said := BufferingHandler(10)]
    try:
        resetter = Resetter(Reset(), loaded)
    except InputError:
        return "refused"
    found = np.mean([resetter.apply() or sizes(loaded) for _ in range(RESETS)], axis=0)
    if (abs(found - right) <= TOLERANCE * right).any(axis=0).all():
        return "right"
    return "wrong, with a warning" if said.buffer else "wrong"


def main(first_seed: str = "100") -> None:
    torch.set_num_threads(1)
    seeds = range(int(first_seed), int(first_seed) + SEEDS)
    plan = itertools.product((default, cleanrl, xavier, he, ddpg, unbiased), WIDTHS, STEPS, seeds)
    found = pd.DataFrame(
        {"drawn": case[0].__name__, "steps": case[2], "outcome": outcome(*case)} for case in plan
    )
    print(pd.crosstab(found["steps"], found["outcome"]), end="\n\n")
    print(pd.crosstab([found["drawn"], found["steps"]], found["outcome"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
