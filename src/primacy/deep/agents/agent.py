"""What the training loop asks of an agent."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import jax
import optax

from primacy.deep.environments.environment import Environment, Spaces, Transition
from primacy.deep.environments.tasks import make_environment
from primacy.deep.replay.replay import Replay
from primacy.deep.replay.vectors import VectorReplay
from primacy.errors import InputError
from primacy.resets.reset import Network

if TYPE_CHECKING:
    from primacy.deep.interventions.intervention import Intervention
    from primacy.deep.settings.settings import Settings

# Trees of arrays, by the name of their network.
Parameters = dict[str, Any]

# Settings by name; or a function that gives them for a task and the user's action repeat, if any.
Preset = Mapping[str, Any] | Callable[[str, int | None], Mapping[str, Any]]


class AgentState(NamedTuple):
    """All that an agent has learned. One name picks an array out of the first three trees.

    Attributes:
        parameters: The trained arrays, by network.
        targets: Slow copies of some entries of `parameters`, under the same keys.
        optimizer: The state of a `per_parameter` optimiser over `parameters`.
        statistics: Running statistics. Those under the name of a layer, as in batch
            normalisation, are reset with it. Any others describe the data, and outlast resets.
    """

    parameters: Parameters
    targets: Parameters
    optimizer: Parameters
    statistics: Parameters = {}  # noqa: RUF012


class Feedback(NamedTuple):
    """What one update reports: scalars for the log, and each sample's new replay priority."""

    metrics: dict[str, jax.Array]
    priorities: jax.Array | None = None


def paper(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Nikishin et al. (2022), from states. The defaults of every setting are this preset's."""
    return {"reset_every": 200_000}


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A short run with small batches, which takes a small agent a minute on one core."""
    usual = 4 if task.startswith("dmc:cartpole") else 2 if task.startswith("dmc:") else 1
    repeat = action_repeat or usual
    return {
        "action_repeat": repeat,
        "steps": 15_000 * repeat,
        "warmup_steps": 1_000 * repeat,
        "eval_every": 1_000 * repeat,
        "eval_episodes": 3,
        "reset_every": 3_000 * repeat,
        "replay_ratio": 4,
        "batch_size": 64,
    }


class Algorithm(ABC):
    """An agent's settings, as the fields of a frozen dataclass, and how it is put together.

    Attributes:
        presets: Each gives settings by name, or is a function of the task and the action repeat.
        discrete: Whether it chooses among discrete actions, and not continuous ones.
    """

    presets: ClassVar[Mapping[str, Preset]] = {"paper": paper, "small": small}
    discrete: ClassVar[bool] = False

    @classmethod
    def preset(cls, name: str, task: str, action_repeat: int | None) -> dict[str, Any]:
        """The settings that a preset gives, less those that a subclass has since declared anew."""
        preset = cls.presets[name]
        values = preset(task, action_repeat) if callable(preset) else preset
        heirs = takewhile(lambda each: "presets" not in vars(each), cls.__mro__)
        redeclared = {field for each in heirs for field in inspect.get_annotations(each)}
        return {field: value for field, value in values.items() if field not in redeclared}

    @abstractmethod
    def build(self, settings: Settings, spaces: Spaces) -> Agent:
        """The agent to train."""

    def check(self, settings: Settings) -> None:  # noqa: B027
        """Raise an `InputError` if the settings cannot work together."""

    def environment(self, settings: Settings) -> Environment:
        """The task, as this agent sees it."""
        s = settings
        return make_environment(s.task, s.action_repeat, s.env_kwargs, s.env_wrappers)

    def replay(self, settings: Settings, spaces: Spaces) -> Replay:
        """By default uniform replay, whose samples are a `Batch`."""
        return VectorReplay(spaces, settings.buffer_capacity, settings.n_step, settings.discount)

    def interventions(self, settings: Settings) -> dict[str, Intervention]:
        """Those that are part of the algorithm. They apply last."""
        return {}


class Agent(Algorithm):
    """Pure functions over an explicit state. An agent holds no buffer and no reset code.

    Subclass it with a frozen dataclass, whose fields are its settings.

    Continuous actions lie in [-1, 1], and are mapped onto the task's bounds. Discrete ones count
    from 0. Resets, twins, priming, checkpoints and `load_policy` need only `init`, `act` and
    `update`. `reset_last_layers` also needs `networks`; ReDo and continual backprop need that and
    `activations`; diagnostics need `activations` and `values`.
    """

    @abstractmethod
    def init(self, key: jax.Array, spaces: Spaces) -> AgentState:
        """A freshly drawn agent."""

    @abstractmethod
    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        """Actions for a batch. `step` is the training step, and None in evaluation."""

    @abstractmethod
    def update(
        self, state: AgentState, batch: Any, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        """One gradient update. `count` is the number of updates before it."""

    def collect(self, statistics: Parameters, transition: Transition) -> Parameters:
        """The state's running statistics after one more decision of training."""
        return statistics

    @property
    def networks(self) -> Sequence[Network]:
        """Each network's layers, from input to output, for selections such as "the last two".

        An example is `[["actor.0", "actor.1"], ["critic.0", "critic.1"]]`.
        """
        return ()

    def with_statistics(self, state: AgentState) -> Parameters:
        """What `values` and `activations` take, if they are to use any running statistics."""
        return state.parameters

    def values(self, parameters: Parameters, batch: Any) -> jax.Array:
        """The estimated value of each sample's action, for diagnostics."""
        raise InputError(f"{type(self).__name__} needs a method `values` for diagnostics.")

    def activations(self, parameters: Parameters, batch: Any) -> dict[str, jax.Array]:
        """The output of each hidden ReLU layer, by the layer's name.

        For units to be replaced, weights must have the shape (inputs, outputs).
        """
        raise InputError(f"{type(self).__name__} needs a method `activations` for this.")

    def build(self, settings: Settings, spaces: Spaces) -> Agent:
        """The agent to train: by default, this one."""
        return self


def apply_gradients(
    optimizer: optax.GradientTransformation, state: AgentState, gradients: Parameters
) -> AgentState:
    """One optimiser step for the networks that have gradients."""
    before = {name: state.parameters[name] for name in gradients}
    moments = {name: state.optimizer[name] for name in gradients}
    steps, after = optimizer.update(gradients, moments, before)
    parameters = {**state.parameters, **optax.apply_updates(before, steps)}  # type: ignore[dict-item]
    return state._replace(parameters=parameters, optimizer={**state.optimizer, **after})  # type: ignore[dict-item]


def update_targets(state: AgentState, rate: float | jax.Array) -> AgentState:
    """The targets' step, θ̄ ← (1 - τ) θ̄ + τ θ."""
    online = {name: state.parameters[name] for name in state.targets}
    targets: Any = optax.incremental_update(online, state.targets, rate)
    return state._replace(targets=targets)


def with_data_statistics(state: AgentState, source: AgentState) -> AgentState:
    """`state` with what `source` has collected about the data, which all agents of a run share."""
    shared = {
        name: x
        for name, x in source.statistics.items()
        if name.partition(".")[0] not in source.parameters
    }
    return state._replace(statistics=state.statistics | jax.tree.map(jax.numpy.copy, shared))
