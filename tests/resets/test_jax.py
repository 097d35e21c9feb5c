import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import equinox as eqx
import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from resets.conformance import Conformance, Settings, changed, last

from primacy import InputError
from primacy.resets import Reset, measures
from primacy.resets.jax import Resetter, diagnose, l2_init, per_parameter, projection
from primacy.resets.jax.trees import by_name, name_of

X = np.random.default_rng(0).normal(size=(16, 4)).astype(np.float32)
KEY = jax.random.key(0, impl="rbg")  # It compiles sooner than the default.
RATE = 0.01
ADAM = per_parameter(optax.adam(RATE))


class Linen(linen.Module):
    @linen.compact
    def __call__(self, x):  # Flax numbers the outermost layer first.
        dense = partial(linen.Dense, 4, kernel_init=linen.initializers.uniform())
        return dense()(jnp.tanh(linen.LayerNorm()(dense()(jnp.tanh(dense()(x))))))


class LinenNormalized(linen.Module):
    @linen.compact
    def __call__(self, x, train=False):
        dense = partial(linen.Dense, 4, kernel_init=linen.initializers.uniform())
        norm = partial(linen.BatchNorm, use_running_average=not train)
        x = jnp.tanh(dense()(norm()(x)))
        x = jnp.tanh(norm()(linen.SpectralNorm(dense())(x, update_stats=train)))
        return linen.WeightNorm(dense())(x)


class Nnx(nnx.Module):
    def __init__(self, key):
        rngs = nnx.Rngs(key)
        linear = partial(nnx.Linear, 4, 4, kernel_init=nnx.initializers.uniform(), rngs=rngs)
        self.trunk, self.middle, self.head = linear(), linear(), linear()
        self.norm, self.dropout = nnx.BatchNorm(4, rngs=rngs), nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, x):
        return self.head(self.dropout(jnp.tanh(self.norm(self.middle(jnp.tanh(self.trunk(x)))))))


GRAPH = nnx.graphdef(nnx.eval_shape(lambda: Nnx(KEY)))


class Model(NamedTuple):
    init: Callable
    forward: Callable
    layers: tuple[str, str]
    trained: Callable | None = None


MODELS = {
    "equinox": Model(
        lambda key: eqx.nn.MLP(4, 4, 4, 2, jnp.tanh, key=key),
        lambda model: jax.vmap(model)(X),
        ("layers.2", "layers.1"),
    ),
    "linen": Model(
        lambda key: Linen().init(key, X),
        lambda variables: Linen().apply(variables, X),
        ("params.Dense_0", "params.Dense_1 params.LayerNorm_0"),
    ),
    "linen normalized": Model(
        lambda key: LinenNormalized().init(key, X),
        lambda variables: LinenNormalized().apply(variables, X),
        (
            "params.Dense_2 params.WeightNorm_0",
            "params.Dense_1 params.BatchNorm_1 batch_stats.BatchNorm_1 batch_stats.SpectralNorm_0",
        ),
        lambda variables: variables["params"],
    ),
    "nnx": Model(
        lambda key: nnx.state(Nnx(key)),
        lambda state: nnx.merge(GRAPH, state)(X),
        ("head", "middle norm"),
        lambda state: nnx.filter_state(state, nnx.Param),
    ),
}


def floats(tree):
    return eqx.filter(tree, eqx.is_inexact_array)


def arrays(tree):
    return {name: np.array(x) for name, x in by_name(floats(tree)).items()}


@cache
def compiled(framework):
    """Training follows made-up gradients, and moves the statistics too."""
    init, _, _, trained = MODELS[framework]
    seen = (lambda tree: floats(trained(tree))) if trained else floats
    prefix = "params." if framework == "linen normalized" else ""

    def step(model, state, shift=0):
        ramp = jax.tree.map(
            lambda x: jnp.linspace(0.5, 2, x.size).reshape(x.shape) + shift, seen(model)
        )
        steps, state = ADAM.update(ramp, state)
        return {prefix + name: x for name, x in by_name(steps).items()}, state

    def train(model, state, targets):
        steps, state = step(model, state, -3)
        moves = jax.tree.map_with_path(lambda path, _: steps.get(name_of(path), 0.1), floats(model))
        model = eqx.apply_updates(model, moves)
        return model, state, optax.incremental_update(floats(model), targets, 0.5)

    return *map(eqx.filter_jit, (init, train, step)), lambda model: ADAM.init(seen(model))


class Learner:
    def __init__(self, framework, seed=0, **selection):
        self.init, self.update, self.step, self.new_state = compiled(framework)
        _, forward, self.layers, trained = MODELS[framework]
        reset = Reset(**{"every": 1, **selection})
        self.resetter = Resetter(reset, self.init, ADAM, forward=forward, trained=trained)
        model, self.resets = self.init(jax.random.fold_in(KEY, seed)), 0
        self.trees = model, self.new_state(model), floats(model)

    def new(self, seed):
        return arrays(self.init(jax.random.fold_in(KEY, seed)))

    def weights(self):
        return arrays(self.trees[0])

    def targets(self):
        return arrays(self.trees[2])

    def steps(self, new=False):
        model, state, _ = self.trees
        return self.step(model, self.new_state(model) if new else state)[0]

    def train(self):
        self.trees = self.update(*self.trees)

    def preview(self):
        return self.resetter.preview(self.trees[2])

    def reset(self):
        """Every seed passes the same key, as twin critics may."""
        self.resets += 1
        self.trees = self.resetter.step(self.resets, KEY, *self.trees)


class TestJax(Conformance):
    @pytest.fixture(params=MODELS)
    def build(self, request):
        return partial(Learner, request.param)


class TestJaxSettings(Settings):
    @pytest.fixture
    def build(self):
        return partial(Learner, "equinox")


def two_layers(key):
    first, second = jax.random.uniform(key, (2, 4, 4))
    return {"body": first, "a_head": second}


def stepped(optimizer, parameters, state, steps=1):
    for _ in range(steps):
        updates, state = optimizer.update(parameters, state, parameters)
    return updates, state


@pytest.mark.parametrize("framework", ["equinox", "nnx"])
def test_a_scheduled_step_under_jit_and_vmap_is_each_seeds_own(framework):
    learner = Learner(framework, every=5, last_layers=1)
    learner.train()
    keys, step = jax.random.split(jax.random.key(0)), learner.resetter.step
    both = eqx.filter_jit(eqx.filter_vmap(lambda now, key: step(now, key, *learner.trees)))
    stacked = arrays(both(np.array([4, 5]), keys))
    early, due = ({name: x[seed] for name, x in stacked.items()} for seed in (0, 1))
    assert not changed(arrays(learner.trees), early)
    assert {f"0.{name}" for name in last(learner, 1)} <= changed(early, due)
    for name, wanted in arrays(step(5, keys[1], *learner.trees)).items():
        np.testing.assert_allclose(due[name], wanted, atol=1e-7)


def test_an_nnx_model_with_batch_norm_and_dropout_is_reset_as_its_docstring_says():
    model = Nnx(KEY)
    optimizer = nnx.Optimizer(model, ADAM, wrt=nnx.Param)
    model(X)
    optimizer.update(model, nnx.state(model, nnx.Param))
    (code,) = re.findall(r"```python\n(.*?)```", inspect.getdoc(Resetter), re.S)
    names = {"Model": lambda rngs: Nnx(rngs()), "x": X, "tx": ADAM, "step": 200_000, "key": KEY}
    exec(code, globals() | names | {"model": model, "optimizer": optimizer})
    assert not model.norm.mean[...].any() and model.dropout.rngs.count[...] == 1
    optimizer.update(model, nnx.state(model, nnx.Param))
    counts = {n: int(x) for n, x in by_name(optimizer.opt_state).items() if "count" in n}
    assert len(counts) == 8
    assert counts == {name: 2 if name.startswith("trunk") else 1 for name in counts}


def test_a_pattern_brings_a_whole_layers_statistics():
    def selected(parameters):
        return set(Learner("linen normalized", parameters=parameters).preview().parameter)

    statistics = {"batch_stats.BatchNorm_0.mean", "batch_stats.BatchNorm_0.var"}
    assert statistics < selected("params.BatchNorm_0")
    assert not statistics & selected("*.scale")


def test_equinox_keeps_its_statistics_in_a_state_beside_the_model():
    def init(key):
        layers = [eqx.nn.Linear(4, 4, key=key), eqx.nn.BatchNorm(4, "batch", mode="batch")]
        return eqx.nn.make_with_state(eqx.nn.Sequential)([*layers, eqx.nn.Linear(4, 1, key=key)])

    def run(pair):
        model, state = pair
        return jax.vmap(model, (0, None), (0, None), axis_name="batch")(X, state)

    def forward(pair):
        return run(eqx.nn.inference_mode(pair))[0]

    model, first = init(KEY)
    moved = run((model, first))[1]
    for depth, wanted in [(1, moved), (2, first)]:
        resetter = Resetter(Reset(last_layers=depth), init, forward=forward, trained=lambda p: p[0])
        (_, state), _, _ = resetter.apply(KEY, (model, moved))
        assert not changed(by_name(wanted), by_name(state))


def test_l2_init_and_projection_against_their_formulas():
    start = two_layers(KEY)
    moved = jax.tree.map(lambda x: x + 1, start)

    def after(transformation):
        optimizer = optax.chain(optax.sgd(0.5), transformation)
        return optax.apply_updates(moved, stepped(optimizer, moved, optimizer.init(start))[0])

    half, body = moved["body"] / 2, start["body"]
    np.testing.assert_allclose(after(l2_init(0.1))["body"], 0.9 * half + 0.1 * body, rtol=1e-5)
    projected, scale = after(projection("body")), np.linalg.norm(body) / np.linalg.norm(half)
    np.testing.assert_allclose(projected["body"], half * scale, rtol=1e-5)
    np.testing.assert_allclose(projected["a_head"], moved["a_head"] / 2)
    with pytest.raises(InputError, match="matches no parameter"):
        projection("nowhere").init(start)


def test_the_order_of_names_is_not_trusted():
    for init in (two_layers, MODELS["linen"][0], MODELS["nnx"][0]):
        with pytest.raises(InputError, match="Pass `forward`"):
            Resetter(Reset(last_layers=1), init)


def test_a_long_list_of_layers_needs_no_forward_pass():
    resetter = Resetter(Reset(last_layers=2), lambda _: {str(i): {"w": X} for i in range(12)})
    assert list(resetter.preview().parameter) == ["10.w", "11.w"]


def test_depth_with_a_shared_encoder_stacked_critics_and_an_embedding():
    def init(_):
        def critic():
            return {"w": jnp.ones((2, 4, 4)), "b": jnp.ones((2, 4))}

        norm = {"scale": jnp.ones((2, 4)), "offset": jnp.ones((2, 4))}
        critics = {"hidden": critic(), "norm": norm, "out": critic()}
        return {"words": X, "encoder": X[:4], "actor": X[:4], "critics": critics, "unused": X}

    def forward(p):
        def critic(c):
            hidden = (x @ c["hidden"]["w"] + c["hidden"]["b"]) * c["norm"]["scale"]
            return jax.nn.relu(hidden + c["norm"]["offset"]) @ c["out"]["w"] + c["out"]["b"]

        x = jax.nn.relu(jnp.take(p["words"], np.arange(3), axis=0) @ p["encoder"])
        return x @ p["actor"], jax.jit(jax.vmap(critic))(p["critics"]) @ np.ones(4)

    one, two, three = (
        set(Resetter(Reset(last_layers=n), init, forward=forward).preview().parameter)
        for n in (1, 2, 3)
    )
    assert one == {"actor", "critics.out.w", "critics.out.b"}
    assert three - two == {"words"}
    assert set(by_name(init(KEY))) - three == {"unused"}


CLIP = optax.clip_by_global_norm(0.1)
LABELS = {"body": "body", "a_head": "head"}


@pytest.mark.parametrize(
    ("optimizer", "parameters"),
    [
        (optax.chain(CLIP, optax.adamw(RATE)), None),
        (optax.chain(CLIP, ADAM), "a_head"),
        (optax.sgd(RATE, momentum=0.9), "a_head"),
        (optax.rmsprop(RATE), "a_head"),
        (optax.partition({"body": optax.adam(1), "head": optax.adam(RATE)}, LABELS), "a_head"),
        (optax.inject_hyperparams(lambda rate: per_parameter(optax.adam(rate)))(RATE), "a_head"),
    ],
)
def test_the_next_step_is_a_fresh_optimisers_and_the_rest_goes_on(optimizer, parameters):
    old = two_layers(KEY)
    _, state = stepped(optimizer, old, optimizer.init(old), 3)
    resetter = Resetter(Reset(parameters=parameters), two_layers, optimizer)
    new, restarted, _ = resetter.apply(jax.random.fold_in(KEY, 1), old, state)
    ours, fresh, kept = (
        stepped(optimizer, new, s)[0] for s in (restarted, optimizer.init(new), state)
    )
    assert changed(ours, fresh) == ({"body"} if parameters else set())
    assert changed(ours, kept) == ({"a_head"} if parameters else set(old))


@pytest.mark.parametrize(
    "adam",
    [
        optax.adam(RATE),
        optax.chain(CLIP, optax.adamw(RATE)),
        optax.inject_hyperparams(optax.adam)(RATE),
    ],
)
def test_a_shared_step_count_is_refused_with_the_remedy(adam):
    with pytest.raises(InputError, match=r"with body.*per_parameter"):
        Resetter(Reset(parameters="a_head"), two_layers, adam)


@pytest.mark.parametrize("wrap", [per_parameter, lambda optimizer: optimizer])
@pytest.mark.parametrize("adam", [optax.adam, optax.inject_hyperparams(optax.adam)])
def test_a_learning_rate_schedule_runs_on(wrap, adam):
    optimizer, old = wrap(adam(lambda count: 1.0 + count)), two_layers(KEY)
    _, state = stepped(optimizer, old, optimizer.init(old), 3)
    _, state, _ = Resetter(Reset(), two_layers, optimizer).apply(KEY, old, state)
    updates, _ = optimizer.update(jax.tree.map(np.negative, old), state)
    np.testing.assert_allclose(updates["body"], 4, rtol=1e-4)


def test_per_parameter_computes_the_same_or_refuses():
    old, stock = two_layers(KEY), optax.adamw(optax.linear_schedule(1, 0, 9), weight_decay=0.1)
    ours, theirs = (stepped(o, old, o.init(old), 3)[0] for o in (per_parameter(stock), stock))
    for name in theirs:  # The two are compiled apart, so their last bits may differ.
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5)
    with pytest.raises(InputError, match="Put that step outside"):
        per_parameter(optax.chain(CLIP, optax.adam(RATE))).init(old)


def test_trees_that_do_not_fit_are_refused():
    old, resetter = two_layers(KEY), Resetter(Reset(), two_layers, ADAM)
    for trees, message in [
        ((old, ADAM.init(old), {"target": old}), "targets have target.a_head"),
        (({"body": old["body"]}, ADAM.init(old)), "lack a_head"),
        ((old, optax.sgd(1).init(old)), "not what this optimiser makes"),
        ((old,), "pass its state"),
    ]:
        with pytest.raises(InputError, match=message):
            resetter.apply(KEY, *trees)
    with pytest.raises(InputError, match="list or a dictionary"):
        Resetter(Reset(), lambda _: (X, X), ADAM)
    with pytest.raises(InputError, match="no schedule"):
        resetter.step(1, KEY, old, ADAM.init(old))


def test_diagnostics_against_a_probe_written_in_numpy():
    def hidden(p, x):
        return {"hidden": p["activation"](x @ p["body"])}

    def values(p, x):
        return hidden(p, x)["hidden"] @ p["out"]

    x, body = np.abs(X), np.eye(4, dtype=np.float32)
    fresh = {
        "body": body,
        "out": np.ones(4, np.float32),
        "activation": jax.nn.relu,
        "count": np.arange(2),
    }
    dead = fresh | {"body": -body}
    found = diagnose(dead, fresh, x, values, hidden, gradients=[np.array([3.0]), np.array([4.0])])
    assert (found.dormant_share, found.feature_rank, found.probe_loss) == pytest.approx((1, 0, 1))
    assert (found.fresh_dormant_share, found.fresh_feature_rank) == (0, 4)
    assert (found.weight_norm, found.gradient_norm) == pytest.approx((8**0.5, 5))

    theta, first, second = np.append(body, fresh["out"]).astype(float), 0, 0
    targets = x.sum(axis=1) + measures.probe_noise((16,), 0)
    for step in range(1, 202):
        h, out = np.maximum(x @ theta[:16].reshape(4, 4), 0), theta[16:]
        error = h @ out - targets
        gradient = np.append(x.T @ (np.outer(error, out) * (h > 0)), error @ h) / 8
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        theta -= 1e-3 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
    assert found.fresh_probe_loss == pytest.approx(np.mean(error**2), rel=1e-3)
