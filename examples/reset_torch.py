"""Resets and diagnostics in a PyTorch loop of your own. Its data are simulated."""

import copy

import torch
from torch import nn

from primacy.resets import Reset
from primacy.resets.torch import Resetter, diagnose

torch.manual_seed(0)
inputs = torch.randn(256, 4)


def new_critic():
    hidden = nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(32, 1))


critic = new_critic()
target = copy.deepcopy(critic).requires_grad_(False)
optimizer = torch.optim.Adam(critic.parameters(), lr=3e-3)

resetter = Resetter(Reset(every=100, last_layers=2), critic, optimizer, target)
print(resetter.preview())

for step in range(1, 251):
    optimizer.zero_grad()
    (critic(inputs) - inputs[:, :1].sin() - 0.5 * target(-inputs)).square().mean().backward()
    optimizer.step()
    for slow, weight in zip(target.parameters(), critic.parameters(), strict=True):
        slow.lerp_(weight.detach(), 0.05)
    if resetter.step(step):
        print(f"Reset at step {step}")

print(diagnose(critic, inputs, factory=new_critic).advice())
