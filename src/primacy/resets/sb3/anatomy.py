"""Where each family of PyTorch algorithms keeps its networks, and how to run them."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from stable_baselines3.common.policies import BaseModel
from torch import Tensor, optim

from primacy.resets.torch.networks import Networks


class Anatomy(Protocol):
    model: Any

    def networks(self, policy: Any) -> Networks:
        """The trained parts of the model's policy, or the same parts of a new one."""

    def targets(self) -> Networks: ...

    def optimizers(self) -> list[optim.Optimizer]: ...

    def constants(self) -> dict[str, float]:
        """First values of what is trained outside the policy."""
        return {}

    def outputs(self, observations: Any, actions: Tensor) -> Any:
        """Every network's output before any sampling. The value network runs last."""

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        """One estimate for each sample, averaged over critics and quantiles."""

    def bonus(self, observations: Any) -> float:
        """What the values are trained to add to each later reward."""
        return 0.0


@dataclass
class QNetwork(Anatomy):
    """DQN and QR-DQN."""

    model: Any
    name: str

    def networks(self, policy: Any) -> Networks:
        return {self.name: getattr(policy, self.name)}

    def targets(self) -> Networks:
        return {self.name: getattr(self.model.policy, f"{self.name}_target")}

    def optimizers(self) -> list[optim.Optimizer]:
        return [self.model.policy.optimizer]

    def outputs(self, observations: Any, actions: Tensor) -> Tensor:
        return getattr(self.model.policy, self.name)(observations)

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        by_action = self.outputs(observations, actions)
        by_action = by_action.reshape(len(actions), -1, by_action.shape[-1]).mean(dim=1)
        return by_action.gather(1, actions.long().reshape(-1, 1))[:, 0]


@dataclass
class ActorCritic(Anatomy):
    """TD3 and DDPG."""

    model: Any

    def networks(self, policy: Any) -> Networks:
        return {"actor": policy.actor, "critic": policy.critic}

    def targets(self) -> Networks:
        return {"actor": self.model.actor_target, "critic": self.model.critic_target}

    def optimizers(self) -> list[optim.Optimizer]:
        return [self.model.actor.optimizer, self.model.critic.optimizer]

    def outputs(self, observations: Any, actions: Tensor) -> Any:
        actor = self.model.actor
        unsquashed = actor.mu[:-1](actor.extract_features(observations, actor.features_extractor))
        return unsquashed, self.model.critic(observations, actions)

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        return _mean_value(self.model.critic(observations, actions))


@dataclass
class SoftActorCritic(Anatomy):
    """SAC, TQC, and CrossQ, which has no target."""

    model: Any

    def networks(self, policy: Any) -> Networks:
        return {"actor": policy.actor, "critic": policy.critic, **self._temperature}

    def targets(self) -> Networks:
        target = getattr(self.model.policy, "critic_target", None)
        return {} if target is None else {"critic": target}

    def optimizers(self) -> list[optim.Optimizer]:
        model = self.model
        temperature = [model.ent_coef_optimizer] if self._temperature else []
        return [model.actor.optimizer, model.critic.optimizer, *temperature]

    def constants(self) -> dict[str, float]:
        if not self._temperature:
            return {}
        return {"log_ent_coef": math.log(float(self.model.ent_coef.partition("_")[2] or 1))}

    def outputs(self, observations: Any, actions: Tensor) -> Any:
        mean_and_spread = self.model.actor.get_action_dist_params(observations)[:2]
        return mean_and_spread, self._temperature, self.model.critic(observations, actions)

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        return _mean_value(self.model.critic(observations, actions))

    def bonus(self, observations: Any) -> float:
        model = self.model
        temperature = model.log_ent_coef.exp() if self._temperature else model.ent_coef_tensor
        return float(-temperature * model.actor.action_log_prob(observations)[1].mean())

    @property
    def _temperature(self) -> dict[str, Tensor]:
        learned = self.model.log_ent_coef
        return {} if learned is None else {"log_ent_coef": learned}


@dataclass
class OnPolicy(Anatomy):
    """PPO and A2C."""

    model: Any

    def networks(self, policy: Any) -> Networks:
        return policy

    def targets(self) -> Networks:
        return {}

    def optimizers(self) -> list[optim.Optimizer]:
        return [self.model.policy.optimizer]

    def outputs(self, observations: Any, actions: Tensor) -> Any:
        policy = self.model.policy
        features = BaseModel.extract_features(policy, observations, policy.pi_features_extractor)
        action = policy.action_net(policy.mlp_extractor.forward_actor(features))
        return action, list(policy.parameters(recurse=False)), policy.predict_values(observations)

    def values(self, observations: Any, actions: Tensor) -> Tensor:
        return self.model.policy.predict_values(observations)[:, 0]


def _mean_value(critics: Tensor | tuple[Tensor, ...]) -> Tensor:
    joined = critics if isinstance(critics, Tensor) else torch.cat(critics, dim=1)
    return joined.flatten(1).mean(dim=1)
