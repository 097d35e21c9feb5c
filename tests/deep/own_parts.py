"""An agent and interventions as a user would write them. Name one as `deep.own_parts:Ddpg`."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax

from primacy import deep
from primacy.resets.jax import per_parameter


def draw(key, inputs, width, outputs):
    """A residual block, whose inner layers are called `up` and `down`, and a head."""
    shapes = {"up": (inputs, width), "down": (width, inputs), "head": (inputs, outputs)}
    layers = {
        name: {"weight": 0.3 * jax.random.normal(each, shape), "bias": jnp.zeros(shape[1])}
        for (name, shape), each in zip(shapes.items(), jax.random.split(key, 3), strict=True)
    }
    return {"head": layers.pop("head"), "block": layers}


def dense(layer, x):
    return x @ layer["weight"] + layer["bias"]


def hidden(network, x):
    return jax.nn.relu(dense(network["block"]["up"], x))


def run(network, *inputs):
    x = jnp.hstack(inputs)
    return dense(network["head"], x + dense(network["block"]["down"], hidden(network, x)))


@dataclass(frozen=True)
class Ddpg(deep.Agent):
    """It also sums the rewards that it has seen, and keeps a statistic for a layer."""

    width: int = deep.setting(8, "Units in each block.", 1)
    noise: float = 0.2

    optimizer = per_parameter(optax.adam(1e-3))
    networks = (("actor.block", "actor.head"), ("critic.block", "critic.head"))

    def init(self, key, spaces):
        (size,), keys = spaces.observation_shape, jax.random.split(key)
        critic = draw(keys[0], size + spaces.actions, self.width, 1)
        parameters = {"actor": draw(keys[1], size, self.width, spaces.actions), "critic": critic}
        statistics = {"rewards": jnp.zeros(()), "critic": {"head": {"passes": jnp.zeros(())}}}
        moments = self.optimizer.init(parameters)
        return deep.AgentState(parameters, {"critic": critic}, moments, statistics)

    def collect(self, statistics, transition):
        return statistics | {"rewards": statistics["rewards"] + transition.reward}

    def act(self, state, observations, key, step):
        action = jnp.tanh(run(state.parameters["actor"], observations))
        noise = 0 if step is None else self.noise * jax.random.normal(key, action.shape)
        return jnp.clip(action + noise, -1, 1)

    def update(self, state, batch, key, count):
        then = batch.next_observation, self.act(state, batch.next_observation, key, None)
        target = batch.reward + batch.discount * run(state.targets["critic"], *then)[:, 0]

        def loss(parameters):
            error = (self.values(parameters, batch) - target) ** 2
            action = jnp.tanh(run(parameters["actor"], batch.observation))
            return error.mean() - run(state.parameters["critic"], batch.observation, action).mean()

        value, gradients = jax.value_and_grad(loss)(state.parameters)
        state = deep.update_targets(deep.apply_gradients(self.optimizer, state, gradients), 0.01)
        passes = jax.tree.map(lambda x: x + 1, state.statistics["critic"])
        return state._replace(statistics={"critic": passes}), deep.Feedback({"loss": value})

    def values(self, parameters, batch):
        return run(parameters["critic"], batch.observation, batch.action)[:, 0]

    def activations(self, parameters, batch):
        pairs = jnp.hstack([batch.observation, batch.action])
        return {"critic.block.up": hidden(parameters["critic"], pairs)}


@dataclass(frozen=True)
class Shrink(deep.Intervention):
    shrink_rate: float = deep.setting(0.01, "Share of each weight that is lost.", 0, 1)

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        return clock.step >= memory + 100

    def apply(self, moment, memory):
        agent = moment.state.agent
        smaller = jax.tree.map(lambda x: x * (1 - self.shrink_rate), agent.parameters)
        moment.record("shrunk", layers=len(moment.activations(4)))
        return moment.state._replace(agent=agent._replace(parameters=smaller)), moment.clock.step


class Plain:
    """It inherits nothing, and is no dataclass."""

    def __init__(self, strength=0.5):
        self.strength = strength

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        return False

    def apply(self, moment, memory):
        return moment.state, memory
