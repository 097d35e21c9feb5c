"""The algorithms that the callbacks know, and the one interface through which they reach them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from primacy.errors import InputError
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.reset import Reset
from primacy.resets.sb3.anatomy import ActorCritic, Anatomy, OnPolicy, QNetwork, SoftActorCritic
from primacy.resets.sb3.buffers import Inputs, Sample
from primacy.resets.sb3.torch_agent import TorchAgent
from primacy.resets.torch.drawing import Initialize

if TYPE_CHECKING:
    import pandas as pd

# By package and class, so that only what the user has imported is loaded. Subclasses count too.
_ANATOMIES: dict[tuple[str, str], Callable[[Any], Anatomy]] = {
    ("stable_baselines3", "SAC"): SoftActorCritic,
    ("stable_baselines3", "TD3"): ActorCritic,
    ("stable_baselines3", "DQN"): lambda model: QNetwork(model, "q_net"),
    ("stable_baselines3", "PPO"): OnPolicy,
    ("stable_baselines3", "A2C"): OnPolicy,
    ("sb3_contrib", "TQC"): SoftActorCritic,
    ("sb3_contrib", "CrossQ"): SoftActorCritic,
    ("sb3_contrib", "QRDQN"): lambda model: QNetwork(model, "quantile_net"),
}


class Resets(Protocol):
    def preview(self) -> pd.DataFrame: ...

    def step(self, now: int, *, since: int | None = None) -> bool: ...


class Recycler(Protocol):
    def apply(self) -> int: ...


class Agent(Protocol):
    def resetter(self, reset: Reset) -> Resets: ...

    def redo(self, batch: Callable[[], Inputs], every: int, threshold: float) -> Recycler: ...

    def diagnose(self, sample: Sample, seed: int) -> Diagnostics: ...


def agent_of(
    model: Any, factory: Callable[[], Any] | None = None, initialize: Initialize | None = None
) -> Agent:
    if not _is_sbx(model):
        return torch_agent_of(model, factory, initialize)
    if factory or initialize:
        raise InputError("SBX draws with its own modules, and takes no `factory` or `initialize`.")
    from primacy.resets.sb3.jax_agent import JaxAgent

    return JaxAgent(model)


def torch_agent_of(
    model: Any, factory: Callable[[], Any] | None = None, initialize: Initialize | None = None
) -> TorchAgent:
    if _is_sbx(model):
        raise InputError(
            "This callback is for PyTorch policies. With SBX, chain primacy.resets.jax.l2_init or "
            "projection into the policy's `optimizer_class`."
        )
    known = [_ANATOMIES[kind] for kind in _lineage(model) if kind in _ANATOMIES]
    if not known:
        raise InputError(
            "This works with SAC, TD3, DDPG, DQN, PPO, A2C, TQC, CrossQ, QRDQN and SBX, not with "
            f"{type(model).__name__}. For other agents, use primacy.resets.torch."
        )
    return TorchAgent(known[0](model), factory, initialize)


def _is_sbx(model: Any) -> bool:
    return any(package == "sbx" for package, _ in _lineage(model))


def _lineage(model: Any) -> list[tuple[str, str]]:
    return [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__]
