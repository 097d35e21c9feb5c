"""The updates of pixel_updates.py in PyTorch, with channels last and fused Adam.

They have the same layers, passes and savings: one encoder pass for the actor's step, one product
for all projections, and no noisy matrix built. The weights have PyTorch's own initial values.
"""

import copy
import math
from collections.abc import Callable, Iterable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIONS = 6
LAST = torch.channels_last


def shifted(images: Tensor) -> Tensor:
    """From bytes (batch, height, width, frames) to a moved view with its channels last."""
    size, side = images.shape[:2]
    rows, columns = (torch.randint(-4, 5, (2, size, 1)) + torch.arange(side)).clamp(0, side - 1)
    moved = images[torch.arange(size)[:, None, None], rows[:, :, None], columns[:, None]]
    return moved.permute(0, 3, 1, 2).float().div_(255)


def convolutions(plan: Iterable[tuple[int, int, int, int, int]]) -> nn.Module:
    """Each entry is (inputs, outputs, size, stride, padding). The padding gives "same" sizes."""
    layers = [each for entry in plan for each in (nn.Conv2d(*entry), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers).to(memory_format=LAST)


def flat(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1)


def perceptron(inputs: int, outputs: int) -> nn.Module:
    hidden = [nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(256, outputs))


def bottleneck() -> nn.Module:
    return nn.Sequential(nn.Linear(4096, 50), nn.LayerNorm(50), nn.Tanh())


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


@torch.no_grad()
def follow(target: nn.Module, online: nn.Module, rate: float) -> None:
    torch._foreach_lerp_(list(target.parameters()), list(online.parameters()), rate)


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = convolutions((*pair, 3, 2, 1) for pair in pairwise([3, 32, 64, 128, 256]))
        self.bottleneck = bottleneck()
        self.heads = nn.ModuleList(perceptron(50 + ACTIONS, 1) for _ in range(2))

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        pairs = torch.cat([self.bottleneck(features), actions], 1)
        return torch.cat([head(pairs) for head in self.heads], 1)


def drq() -> Callable[[int], None]:
    critic, actor = Critic(), nn.Sequential(bottleneck(), perceptron(50, 2 * ACTIONS))
    target, log_alpha = copy.deepcopy(critic), torch.tensor(math.log(0.1), requires_grad=True)
    parts = critic.parameters(), actor.parameters(), [log_alpha]
    optimizers = [torch.optim.Adam(part, 3e-4, fused=True) for part in parts]
    images = torch.randint(256, (2, 512, 64, 64, 3), dtype=torch.uint8)
    actions = torch.rand(512, ACTIONS)

    def policy(features: Tensor) -> tuple[Tensor, Tensor]:
        mean, unbounded = actor(features).chunk(2, 1)
        log_std, noise = 6 * unbounded.tanh() - 4, torch.randn_like(mean)
        z = mean + log_std.exp() * noise
        log_slope = 2 * (math.log(2) - z - functional.softplus(-2 * z))
        return z.tanh(), (-0.5 * (noise**2 + math.log(2 * math.pi)) - log_std - log_slope).sum(1)

    def update(_: int) -> None:
        now, then = map(shifted, images)
        with torch.no_grad():
            action, log_density = policy(flat(critic.encoder(then)))
            value = target(flat(target.encoder(then)), action).amin(1)
            y = 1 + 0.99 * (value - log_alpha.exp() * log_density)
        errors = critic(flat(critic.encoder(now)), actions) - y[:, None]
        descend(optimizers[0], errors.square().sum(1).mean())
        follow(target, critic, 0.005)
        with torch.no_grad():
            features = flat(critic.encoder(now))
        action, log_density = policy(features)
        value = critic(features, action).amin(1)
        descend(optimizers[1], (log_alpha.exp().detach() * log_density - value).mean())
        descend(optimizers[2], log_alpha.exp() * (ACTIONS - log_density.mean().detach()))

    return update


class Noisy(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mean, self.scale = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, mean: Tensor | None = None) -> Tensor:
        outputs, inputs = (torch.randn(size) for size in self.scale.weight.shape)
        before, after = (e.sign() * e.abs().sqrt() for e in (inputs, outputs))
        return (self.mean(x) if mean is None else mean) + self.scale(x * before) * after


class Rainbow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = convolutions([(4, 32, 8, 4, 2), (32, 64, 4, 2, 2), (64, 64, 3, 1, 1)])
        self.projection = Noisy(7744, 512)
        self.value, self.advantage = Noisy(512, 51), Noisy(512, 51 * ACTIONS)

    def forward(self, features: Tensor, projected: Tensor | None = None) -> Tensor:
        hidden = self.projection(features, projected).relu()
        advantage = self.advantage(hidden).view(-1, ACTIONS, 51)
        logits = self.value(hidden)[:, None] + advantage - advantage.mean(1, keepdim=True)
        return logits.log_softmax(2)


def rescaled(maps: Tensor) -> Tensor:
    low, high = (bound(flat(maps), 1).view(-1, 1, 1, 1) for bound in (torch.amin, torch.amax))
    return (maps - low) * (1 / (high - low + 1e-5))


def spr() -> Callable[[int], None]:
    online, predictor = Rainbow(), nn.Linear(512, 512)
    transition = convolutions([(64 + ACTIONS, 64, 3, 1, 1), (64, 64, 3, 1, 1)])
    target, trained = copy.deepcopy(online), nn.ModuleList([online, predictor, transition])
    optimizer = torch.optim.Adam(trained.parameters(), 1e-4, eps=1.5e-4, fused=True)
    images = torch.randint(256, (7, 32, 84, 84, 4), dtype=torch.uint8)
    actions, support = torch.randint(ACTIONS, (5, 32)), torch.linspace(-10, 10, 51)
    samples = torch.arange(32)

    def update(count: int) -> None:
        gains = 1 + 0.05 * torch.randn(7, 32, 1, 1, 1).clamp(-2, 2)
        now, *later = (shifted(x).mul_(gain) for x, gain in zip(images, gains, strict=True))
        with torch.no_grad():
            best = (online(flat(rescaled(online.encoder(later[0])))).exp() @ support).argmax(1)
            seen = torch.stack([flat(rescaled(target.encoder(x))) for x in later])
            futures = target.projection.mean(seen)
            chosen = target(seen[0], futures[0])[samples, best].exp()
            moved = (1 + 0.9 * support).expand(32, 51).clamp(-10, 10)
            shares = (1 - (moved[:, :, None] - support).abs() / 0.4).relu()
            returns = (chosen[:, :, None] * shares).sum(1)
        latents = [rescaled(online.encoder(now))]
        for action in functional.one_hot(actions, ACTIONS).float():
            planes = action[:, :, None, None].expand(-1, -1, 11, 11).contiguous(memory_format=LAST)
            latents.append(rescaled(transition(torch.cat([latents[-1], planes], 1))))
        features = [flat(latent) for latent in latents]
        projections = online.projection.mean(torch.stack(features))
        value_loss = -(returns * online(features[0], projections[0])[samples, actions[0]]).sum(1)
        cosines = functional.cosine_similarity(predictor(projections[1:]), futures[1:], dim=2)
        descend(optimizer, (value_loss + 5 * (2 - 2 * cosines).mean(0)).mean())
        if count % 2:
            follow(target, online, 1.0)

    return update


def torch_updates(agent: str, updates: int) -> Callable[[], object]:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # As XLA does.
    update = {"drq": drq, "spr": spr}[agent]()
    return lambda: [update(count) for count in range(updates)]
