"""An agent, an intervention and an environment of one's own. sweep.toml names them."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax

from primacy import deep
from primacy.resets.jax import per_parameter


def draw_layers(key, *sizes):
    keys, draw = jax.random.split(key, len(sizes) - 1), jax.nn.initializers.lecun_uniform()
    return [
        {"weight": draw(each, shape), "bias": jnp.zeros(shape[1])}
        for each, shape in zip(keys, pairwise(sizes), strict=True)
    ]


def forward(layers, *inputs):
    x = jnp.hstack(inputs)
    for layer in layers[:-1]:
        x = jax.nn.relu(x @ layer["weight"] + layer["bias"])
    return x @ layers[-1]["weight"] + layers[-1]["bias"]


def policy(networks, observations):
    return jnp.tanh(forward(networks["actor"], observations))


def value(networks, observations, actions):
    return forward(networks["critic"], observations, actions)[:, 0]


@dataclass(frozen=True)
class Ddpg(deep.Agent):
    """Deep deterministic policy gradients (Lillicrap et al. 2016), with Gaussian exploration."""

    width: int = deep.setting(64, "Units in each of two hidden layers.", 1)
    noise: float = deep.setting(0.2, "Standard deviation of the exploration.", 0)

    optimizer = per_parameter(optax.adam(1e-3))

    def init(self, key, spaces):
        (size,), hidden = spaces.observation_shape, (self.width, self.width)
        actor_key, critic_key = jax.random.split(key)
        networks = {
            "actor": draw_layers(actor_key, size, *hidden, spaces.actions),
            "critic": draw_layers(critic_key, size + spaces.actions, *hidden, 1),
        }
        return deep.AgentState(networks, networks, self.optimizer.init(networks))

    def act(self, state, observations, key, step):
        actions = policy(state.parameters, observations)
        if step is None:  # Evaluation.
            return actions
        return jnp.clip(actions + self.noise * jax.random.normal(key, actions.shape), -1, 1)

    def update(self, state, batch, key, count):
        now, then = batch.observation, batch.next_observation
        future = value(state.targets, then, policy(state.targets, then))
        target = batch.reward + batch.discount * future

        def loss(networks):
            critic_loss = jnp.mean((value(networks, now, batch.action) - target) ** 2)
            actor_loss = -jnp.mean(value(state.parameters, now, policy(networks, now)))
            return critic_loss + actor_loss, {"critic_loss": critic_loss, "actor_loss": actor_loss}

        gradients, metrics = jax.grad(loss, has_aux=True)(state.parameters)
        state = deep.apply_gradients(self.optimizer, state, gradients)
        return deep.update_targets(state, 0.005), deep.Feedback(metrics)


@dataclass(frozen=True)
class Decay(deep.Intervention):
    """Shrink every parameter now and then. Its memory is the step at which it last did."""

    decay_every: int = deep.setting(500, "Steps between decays.", 1)
    decay_share: float = deep.setting(0.05, "Share of each parameter that is lost.", 0, 1)

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        return clock.step >= memory + self.decay_every and not clock.finished

    def apply(self, moment, memory):
        agent = moment.state.agent
        smaller = jax.tree.map(lambda x: (1 - self.decay_share) * x, agent.parameters)
        moment.note("decay", f"by {self.decay_share}")
        return moment.state._replace(agent=agent._replace(parameters=smaller)), moment.clock.step


class DelayedActions(gymnasium.Wrapper):
    """A motor that answers `delay` steps late."""

    def __init__(self, env, delay):
        super().__init__(env)
        self.delay = delay

    def reset(self, **options):
        self.waiting = deque([np.zeros(self.action_space.shape)] * self.delay)
        return super().reset(**options)

    def step(self, action):
        self.waiting.append(action)
        return super().step(self.waiting.popleft())


def slow_pendulum(delay=1):
    return DelayedActions(gymnasium.make("Pendulum-v1"), delay)
