import gymnasium as gym
import jax
import numpy as np
import optax
import pytest
import sbx
from resets.conformance import Conformance, Settings, changed

from primacy import InputError
from primacy.resets import Reset
from primacy.resets.jax import l2_init
from primacy.resets.jax.trees import by_name, name_of
from primacy.resets.sb3 import (
    DiagnosticsCallback,
    L2InitCallback,
    ReDoCallback,
    ResetCallback,
    diagnose,
)


def critics(*layers, under="qf.params.VmapContinuousCritic_0"):
    return " ".join(f"{under}.{layer}" for layer in layers)


HEADS = "actor.params.Dense_2 actor.params.Dense_3 ent_coef"
LAYERS = {
    "SAC": [f"{HEADS} {critics('Dense_2')}", f"actor.params.Dense_1 {critics('Dense_1')}"],
    "TD3": [f"actor.params.Dense_{n} {critics(f'Dense_{n}')}" for n in (2, 1)],
    "TQC": [
        f"{HEADS} qf1.params.Dense_2 qf2.params.Dense_2",
        "actor.params.Dense_1 qf1.params.Dense_1 qf2.params.Dense_1",
    ],
    "CrossQ": [
        f"{HEADS} qf.params.VmapCritic_0.Dense_2",
        "actor.params.Dense_1 actor.params.BatchRenorm_2 actor.batch_stats.BatchRenorm_2 "
        + critics("Dense_1", "BatchRenorm_2", under="qf.params.VmapCritic_0")
        + " qf.batch_stats.VmapCritic_0.BatchRenorm_2",
    ],
    "DQN": ["qf.params.Dense_2", "qf.params.Dense_1"],
    "PPO": [
        "actor.params.Dense_2 actor.params.log_std vf.params.Dense_2",
        "actor.params.Dense_1 vf.params.Dense_1",
    ],
}


def agent(name, seed=0, policy="MlpPolicy", network=None, **options):
    usual = {"n_steps": 8, "n_epochs": 1} if name == "PPO" else {"learning_starts": 8}
    task = "CartPole-v1" if name == "DQN" else "Pendulum-v1"
    network = {"net_arch": [8, 8], **(network or {})}
    options = {"batch_size": 8, "seed": seed, "policy_kwargs": network, **usual, **options}
    return getattr(sbx, name)(policy, task, 0.01, **options)


def states(model):
    """Each train state, and the object and attribute that hold it."""
    return {
        field.removesuffix("_state"): (state, owner, field)
        for owner in (model.policy, model)
        for field, state in vars(owner).items()
        if hasattr(state, "opt_state")
    }


def stored(x):
    return np.array(jax.numpy.asarray(x))


def named(name, tree):
    tree = tree if "params" in tree else {"params": tree}
    return {f"{name}.{path}": stored(x) for path, x in by_name(tree).items()}


def weights(model):
    found = {}
    for name, (state, _, _) in states(model).items():
        found |= named(name, state.params)
        statistics = by_name(getattr(state, "batch_stats", {})).items()
        found |= {f"{name}.batch_stats.{path}": stored(x) for path, x in statistics}
    return found


def ramp(tree):
    return jax.tree.map(lambda x: np.linspace(0.5, 2, x.size, dtype="f").reshape(x.shape), tree)


class Learner:
    """It trains on made-up gradients, since each of SBX's own updates compiles for seconds."""

    def __init__(self, name, seed=0, **selection):
        self.name, self.layers, self.model = name, LAYERS[name], agent(name, seed)
        self.callback = ResetCallback(Reset(every=1, **selection))
        self.callback.init_callback(self.model)

    def weights(self):
        return weights(self.model)

    def new(self, seed):
        return weights(agent(self.name, seed))

    def targets(self):
        found = [
            (n, getattr(s, "target_params", {})) for n, (s, _, _) in states(self.model).items()
        ]
        return {path: x for name, target in found for path, x in named(name, target).items()}

    def steps(self, new=False):
        found = {}
        for name, (state, _, _) in states(self.model).items():
            moments = state.tx.init(state.params) if new else state.opt_state
            found |= named(name, state.tx.update(ramp(state.params), moments)[0])
        return found

    def train(self):
        for state, owner, field in states(self.model).values():
            state = state.apply_gradients(grads=jax.tree.map(lambda x: x - 3, ramp(state.params)))
            if hasattr(state, "batch_stats"):
                state = state.replace(batch_stats=jax.tree.map(lambda x: x + 1, state.batch_stats))
            setattr(owner, field, state)

    def preview(self):
        return self.callback.preview(self.model)

    def reset(self):
        self.model.num_timesteps += 1
        self.callback.on_training_start({"total_timesteps": 99}, {})
        self.callback.on_rollout_start()


class TestSbx(Conformance):
    @pytest.fixture(params=LAYERS)
    def build(self, request):
        return lambda seed=0, **selection: Learner(request.param, seed, **selection)


class TestSbxSettings(Settings):
    @pytest.fixture
    def build(self):
        return lambda seed=0, **selection: Learner("DQN", seed, **selection)


def counts(state):
    found = optax.tree.get_all_with_path(state.opt_state, "count")
    return {int(count) for _, count in found}


@pytest.mark.parametrize("name", ["SAC", "CrossQ", "PPO"])
def test_a_real_run_goes_on_after_a_partial_reset_and_a_save(name, tmp_path):
    model = agent(name, policy_delay=1) if name == "CrossQ" else agent(name)
    reset, diagnostics = Reset(at=16, last_layers=1), DiagnosticsCallback(every=16)
    model.learn(24, [diagnostics, ResetCallback(reset)])
    assert counts(model.policy.actor_state) == ({1, 3} if name == "PPO" else {8, 16})
    found = vars(diagnostics.history[16])
    assert {field for field, value in found.items() if np.isnan(value)} == {"gradient_norm"}
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", gym.make("Pendulum-v1"))
    assert not changed(weights(model), weights(loaded))
    assert counts(loaded.policy.actor_state) == counts(model.policy.actor_state)
    assert len(ResetCallback(reset).preview(loaded)) == len(ResetCallback(reset).preview(model))


def test_diagnostics_of_a_known_network_and_no_trace():
    model = agent("DQN", learning_starts=99).learn(20)
    state = model.policy.qf_state
    layers = jax.tree.map(np.zeros_like, state.params["params"])
    layers["Dense_0"]["bias"][:2] = layers["Dense_1"]["bias"][:6] = 1
    layers["Dense_2"]["bias"][:] = 7
    model.policy.qf_state = state.replace(params={"params": layers})
    before, generator = weights(model), model.action_space.np_random.bit_generator.state
    found = diagnose(model)
    assert (found.dormant_share, found.feature_rank, found.value) == (0.5, 1, 7)
    assert found.weight_norm == pytest.approx((8 + 2 * 49) ** 0.5)
    assert not changed(before, weights(model))
    assert model.action_space.np_random.bit_generator.state == generator


@pytest.mark.parametrize(("name", "policy"), [("TQC", "SimbaPolicy"), ("DDPG", "MlpPolicy")])
def test_other_policies_are_diagnosed(name, policy):
    model = agent(name, 0, policy, {"dropout_rate": 0.1}, learning_starts=99).learn(20)
    found = diagnose(model)
    assert 0 < found.feature_rank <= 32 and np.isfinite([found.probe_loss, found.value_bias]).all()


def test_a_fixed_temperature_is_not_reset_and_torch_callbacks_are_refused():
    model = agent("SAC", ent_coef=0.2)
    assert not ResetCallback(Reset(at=1)).preview(model).parameter.str.contains("ent_coef").any()
    with pytest.raises(InputError, match="optimizer_class"):
        model.learn(1, L2InitCallback(0.1))


@pytest.mark.parametrize("name", ["TD3", "PPO"])
def test_redo_wakes_dormant_units(name):
    model = agent(name, network={"activation_fn": jax.nn.relu}).learn(16)
    for state, owner, field in states(model).values():
        killed = jax.tree.map_with_path(
            lambda path, x: x.at[..., :2].set(-99) if "Dense_0.bias" in name_of(path) else x,
            jax.tree.map(jax.numpy.asarray, state.params),
        )
        setattr(owner, field, state.replace(params=killed))
    model.learn(9, ReDoCallback(every=8), log_interval=None, reset_num_timesteps=False)
    biases = [x for n, x in weights(model).items() if "Dense_0.bias" in n and "target" not in n]
    assert biases and all(np.abs(x).max() < 1 for x in biases)
    assert "redo/units" in model.logger.name_to_value


def test_optax_interventions_go_in_the_optimizer_class():
    def optimizer(learning_rate):
        return optax.chain(optax.adam(learning_rate), l2_init(0.999))

    model = agent("DQN", network={"optimizer_class": optimizer})
    start = weights(model)
    moved = [np.abs(x - start[name]).max() for name, x in weights(model.learn(20)).items()]
    assert 0 < max(moved) < 1e-4
