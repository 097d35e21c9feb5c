"""Where each Stable-Baselines3 algorithm keeps its networks, targets and optimisers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN, SAC, TD3
from torch import Tensor, nn, optim

from primacy.errors import InputError


@dataclass(frozen=True)
class Anatomy:
    """The networks are `q_net`, or `actor` and `critic` and any learned `log_ent_coef`."""

    model: Any

    def __post_init__(self) -> None:
        if not isinstance(self.model, SAC | TD3 | DQN):
            raise InputError(
                f"This needs SAC, TD3, DDPG or DQN, not {type(self.model).__name__}: an agent "
                "recovers from a reset through its replay buffer. For other agents with one, "
                "use primacy.resets.torch."
            )

    @property
    def networks(self) -> dict[str, nn.Module | Tensor]:
        return self._present("q_net", "actor", "critic", "log_ent_coef")

    @property
    def targets(self) -> dict[str, nn.Module | Tensor]:
        found = self._present("q_net_target", "actor_target", "critic_target")
        return {name.removesuffix("_target"): target for name, target in found.items()}

    @property
    def optimizers(self) -> list[optim.Optimizer]:
        model = self.model
        if isinstance(model, DQN):
            return [model.policy.optimizer]
        temperature = self._present("ent_coef_optimizer").values()
        return [model.actor.optimizer, model.critic.optimizer, *temperature]

    @property
    def initial_values(self) -> dict[str, float]:
        """What the algorithms set to a constant."""
        model, values = self.model, {}
        if "log_ent_coef" in self.networks:
            values["log_ent_coef"] = math.log(float(model.ent_coef.partition("_")[2] or 1))
        if model.use_sde:
            values["actor.log_std"] = model.actor.log_std_init
        return values

    def outputs(self) -> Any:
        """Every network's output for a blank input."""
        model = self.model
        observations, _ = model.policy.obs_to_tensor(_blank(model.observation_space))
        if isinstance(model, DQN):
            return model.q_net(observations)
        actions = torch.zeros(1, *model.action_space.shape, device=model.device)
        temperature = self._present("log_ent_coef")
        return self.policy(observations), model.critic(observations, actions), temperature

    def policy(self, observations: Any) -> Any:
        """The actor's outputs before any squashing or sampling."""
        actor = self.model.actor
        if isinstance(self.model, SAC):
            return actor.get_action_dist_params(observations)[:2]
        return actor.mu[:-1](actor.extract_features(observations, actor.features_extractor))

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        """The estimate for each action, averaged over the critics."""
        if isinstance(self.model, DQN):
            return self.model.q_net(observations).gather(1, actions.long())[:, 0]
        return torch.cat(self.model.critic(observations, actions), dim=1).mean(dim=1)

    def _present(self, *names: str) -> dict[str, Any]:
        found = {name: getattr(self.model, name, None) for name in names}
        return {name: part for name, part in found.items() if part is not None}


def _blank(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _blank(part) for name, part in space.items()}
    return np.zeros((1, *space.shape), space.dtype)
