"""Networks that begin as those of real agents do. `layers` names the last two of each."""

import copy
import math
import warnings

import torch
from sb3_contrib.common.torch_layers import BatchRenorm1d
from torch import nn
from torch.nn.utils import parametrizations

from primacy.resets.torch.networks import tensors_of

torch.set_num_threads(1)
X = torch.randn(16, 3, generator=torch.Generator().manual_seed(0))


def arrays(networks):
    return {name: x.numpy(force=True).copy() for name, x in tensors_of(networks).items()}


def both(*layers):
    return {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}


def stack(*middle):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 8), *middle, nn.ReLU(), nn.Linear(8, 2))


def update(model, optimizer):
    def loss():
        optimizer.zero_grad()
        value = (model(X) - 1).square().mean()
        value.backward()
        return value

    optimizer.step(loss)


def next_steps(networks, optimizers, new):
    """What copies of the optimisers do to weights of zero, on a fixed gradient."""
    steps = {}
    for optimizer in optimizers:
        twin = copy.deepcopy(optimizer)
        if new:
            twin.state.clear()
        copies = twin.param_groups[0]["params"]
        for x in copies:
            x.data.zero_()
            x.grad = torch.linspace(0.5, 2, x.numel()).reshape(x.shape)
        twin.step()
        steps |= dict(zip(map(id, optimizer.param_groups[0]["params"]), copies, strict=True))
    named = tensors_of(networks).items()
    return {name: steps[id(x)].numpy(force=True) for name, x in named if id(x) in steps}


def orthogonal(layer, gain=2**0.5):
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class TwoHeads(nn.Module):
    """PyTorch's defaults, declared in no useful order."""

    layers = "mean scale", "second norm"

    def __init__(self):
        super().__init__()
        self.mean, self.first = nn.Linear(8, 2), nn.Linear(3, 8)
        self.scale, self.norm, self.second = nn.Linear(8, 2), nn.LayerNorm(8), nn.Linear(8, 8)

    def forward(self, x):
        x = torch.tanh(self.norm(self.second(torch.tanh(self.first(x)))))
        return torch.cat([self.mean(x), self.scale(x)], dim=1)


class Orthogonal(nn.Module):
    """As in CleanRL's PPO: a gain for each layer, and a spread that is a lone parameter."""

    layers = "mean value log_std", "body.2"

    def __init__(self):
        super().__init__()
        hidden = orthogonal(nn.Linear(3, 32)), nn.Tanh(), orthogonal(nn.Linear(32, 32)), nn.Tanh()
        self.body = nn.Sequential(*hidden)
        self.mean, self.value = orthogonal(nn.Linear(32, 2), 0.01), orthogonal(nn.Linear(32, 1), 1)
        self.log_std = nn.Parameter(torch.full((1, 2), -0.5))
        self.register_buffer("action_scale", torch.tensor([2.0, 3.0]))

    def forward(self, x):
        x = self.body(x)
        return self.mean(x) * self.action_scale + self.log_std.exp() + self.value(x)


class Independent(nn.Sequential):
    """Xavier, He and a truncated normal, and then DDPG's tiny uniform head."""

    layers = "6", "4"

    def __init__(self):
        hidden = [part for size in (3, 32, 32) for part in (nn.Linear(size, 32), nn.ReLU())]
        super().__init__(*hidden, nn.Linear(32, 1))
        nn.init.xavier_uniform_(self[0].weight)
        nn.init.kaiming_normal_(self[2].weight)
        nn.init.trunc_normal_(self[4].weight, std=0.02)
        for tensor in self[6].parameters():
            nn.init.uniform_(tensor, -3e-3, 3e-3)


class Pixels(nn.Module):
    """As in DrQ: a delta-orthogonal convolution, here with BatchNorm and Dropout."""

    layers = "head", "trunk.0 trunk.1"

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten())
        self.trunk = nn.Sequential(nn.Linear(32, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(16, 2)
        kernel = self.encoder[0].weight.data.zero_()
        kernel[:, :, 1, 1] = nn.init.orthogonal_(torch.empty(8, 3), math.sqrt(2))

    def forward(self, x):
        images = x[:, :, None, None] * torch.arange(16.0).reshape(4, 4).sin()
        return self.head(self.trunk(self.encoder(images)))


class Renormalized(nn.Sequential):
    """As in CrossQ. BatchRenorm has no `reset_parameters`."""

    layers = "7", "4 6"

    def __init__(self):
        hidden = [p for n in (3, 16) for p in (BatchRenorm1d(n), nn.Linear(n, 16), nn.ReLU())]
        super().__init__(*hidden, BatchRenorm1d(16), nn.Linear(16, 1))


class Sequences(nn.Module):
    """Learned positions, attention, and an LSTM whose forget gate starts open."""

    layers = "head", "hidden"

    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(5, 16), nn.Parameter(torch.randn(4, 16) / 50)
        self.attention = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True)
        self.memory = nn.LSTM(16, 16, batch_first=True)
        self.hidden, self.head = nn.Linear(16, 16), nn.Linear(16, 2)
        self.memory.bias_ih_l0.data.zero_()[16:32] = 1

    def forward(self, x):
        x = self.attention(self.words((x.abs() * 2).long() % 5) + self.positions[:3])
        return self.head(self.hidden(self.memory(x)[0][:, -1]).tanh())


def normalized(wrap, draw=lambda layer: layer):
    class Normalized(nn.Sequential):
        layers = "4", "2"

        def __init__(self):
            with warnings.catch_warnings(action="ignore"):  # The hooks are deprecated.
                a, b, c = (wrap(draw(nn.Linear(*size))) for size in [(3, 16), (16, 16), (16, 2)])
            super().__init__(a, nn.Tanh(), b, nn.Tanh(), c)

    return Normalized


ARCHITECTURES = {
    "two heads": TwoHeads,
    "orthogonal": Orthogonal,
    "independent": Independent,
    "pixels": Pixels,
    "renormalized": Renormalized,
    "sequences": Sequences,
    "weight norm": normalized(parametrizations.weight_norm, orthogonal),
    "weight norm hook": normalized(nn.utils.weight_norm),
    "spectral norm": normalized(parametrizations.spectral_norm),
    "spectral norm hook": normalized(nn.utils.spectral_norm, orthogonal),
}
