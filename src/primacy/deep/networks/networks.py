"""What an actor-critic asks of its networks."""

from abc import ABC, abstractmethod
from typing import Any

import jax

from primacy.deep.environments.environment import Spaces
from primacy.deep.replay.replay import Batch
from primacy.resets.reset import Network

CRITICS = ("critic_1", "critic_2")

Tree = dict[str, Any]
Array = jax.Array


class Networks(ABC):
    """A network called `actor`, and its critics. Dropout applies only where a key is given.

    By default they read observations as they are, and keep no running statistics.
    """

    @property
    def critic_side(self) -> tuple[str, ...]:
        """What the value loss trains, and the targets follow."""
        return CRITICS

    @property
    @abstractmethod
    def layers(self) -> list[Network]: ...

    @abstractmethod
    def draw(self, key: Array, spaces: Spaces) -> Tree: ...

    @abstractmethod
    def actor(self, actor: Any, features: Array, key: Array | None = None) -> Array:
        """The input of `squashed_gaussian`."""

    @abstractmethod
    def critics(
        self, networks: Tree, features: Array, actions: Array, key: Array | None = None
    ) -> list[Array]: ...

    @abstractmethod
    def activations(self, networks: Tree, observations: Array, actions: Array) -> Tree: ...

    def chunks(self, observations: Array) -> int:
        """In how many equal parts a batch is best encoded."""
        return 1

    def encode(self, networks: Tree, observations: Array) -> Array:
        """The features that both the actor and the critics read."""
        return observations

    def statistics(self, networks: Tree) -> Tree:
        """The first running statistics, by the name of their layer."""
        return {}

    def with_statistics(self, networks: Tree, statistics: Tree) -> Tree:
        """The networks as they run outside their own training."""
        return networks

    def training_actor(self, actor: Any, features: Array, key: Array) -> tuple[Array, Tree]:
        """The actor's output while it trains, and this batch's statistics."""
        return self.actor(actor, features, key), {}

    def training_critics(
        self, critics: Tree, targets: Tree, batch: Batch, next_action: Array, key: Array
    ) -> tuple[list[Array], list[Array], Tree]:
        """The critics at (s, a), their targets at (s', a'), and this batch's statistics."""
        following = self.critics(targets, self.encode(targets, batch.next_observation), next_action)
        outputs = self.critics(critics, self.encode(critics, batch.observation), batch.action, key)
        return outputs, following, {}
