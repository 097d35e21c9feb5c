from functools import cache, partial

import equinox as eqx
import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from resets.conformance import Conformance, changed

from primacy import InputError
from primacy.resets import Reset, measures
from primacy.resets.jax import Resetter, diagnose, per_parameter
from primacy.resets.jax.trees import by_name

X = np.random.default_rng(0).normal(size=(16, 4)).astype(np.float32)
KEY = jax.random.key(0, impl="rbg")  # It compiles sooner than the default.
RATE = 0.01
ADAM = per_parameter(optax.adam(RATE))


class Linen(linen.Module):
    @linen.compact
    def __call__(self, x):  # Flax numbers the outermost layer first.
        dense = partial(linen.Dense, 4, kernel_init=linen.initializers.uniform())
        return dense()(jnp.tanh(linen.LayerNorm()(dense()(jnp.tanh(dense()(x))))))


class Nnx(nnx.Module):
    def __init__(self, key):
        linear = partial(
            nnx.Linear, 4, 4, kernel_init=nnx.initializers.uniform(), rngs=nnx.Rngs(key)
        )
        self.trunk, self.middle, self.head = linear(), linear(), linear()

    def __call__(self, x):
        return self.head(jnp.tanh(self.middle(jnp.tanh(self.trunk(x)))))


GRAPH = nnx.graphdef(nnx.eval_shape(lambda: Nnx(KEY)))

# How to draw and run each model, and its layers from the output backwards.
MODELS = {
    "equinox": (
        lambda key: eqx.nn.MLP(4, 4, 4, 2, jnp.tanh, key=key),
        lambda model: jax.vmap(model)(X),
        [["layers.2"], ["layers.1"]],
    ),
    "linen": (
        lambda key: Linen().init(key, X),
        lambda variables: Linen().apply(variables, X),
        [["params.Dense_0"], ["params.Dense_1", "params.LayerNorm_0"]],
    ),
    "nnx": (
        lambda key: nnx.state(Nnx(key), nnx.Param),
        lambda state: nnx.merge(GRAPH, state)(X),
        [["head"], ["middle"]],
    ),
}


def floats(tree):
    return eqx.filter(tree, eqx.is_inexact_array)


def arrays(tree):
    return {name: np.array(x) for name, x in by_name(floats(tree)).items()}


@cache
def compiled(framework):
    init, forward, _ = MODELS[framework]

    def train(model, state, targets):
        gradients = eqx.filter_grad(lambda model: jnp.mean((forward(model) - 1) ** 2))(model)
        steps, state = ADAM.update(gradients, state)
        model = eqx.apply_updates(model, steps)
        return (model, state, optax.incremental_update(floats(model), targets, 0.5)), gradients

    return eqx.filter_jit(init), eqx.filter_jit(train)


class Learner:
    rate = RATE

    def __init__(self, framework, **selection):
        (init, self.update), (_, forward, layers) = compiled(framework), MODELS[framework]
        self.resetter = Resetter(Reset(**selection), init, ADAM, forward=forward)
        model, self.resets = init(KEY), 0
        self.trees = model, ADAM.init(floats(model)), floats(model)
        self.layers = [{n for n in arrays(model) if n.startswith(tuple(each))} for each in layers]

    def weights(self):
        return arrays(self.trees[0])

    def targets(self):
        return arrays(self.trees[2])

    def moments(self):
        structure = jax.tree.structure(self.trees[2], lambda node: isinstance(node, nnx.Variable))
        pieces = structure.flatten_up_to(self.trees[1])
        joined = [np.hstack([np.ravel(x) for x in jax.tree.leaves(piece)]) for piece in pieces]
        return dict(zip(self.weights(), joined, strict=True))

    def train(self):
        self.trees, gradients = self.update(*self.trees)
        return arrays(gradients)

    def preview(self):
        return self.resetter.preview(self.trees[2])

    def reset(self):
        self.resets += 1
        self.trees = self.resetter.apply(jax.random.fold_in(KEY, self.resets), *self.trees)


class TestJax(Conformance):
    @pytest.fixture(params=MODELS)
    def build(self, request):
        return partial(Learner, request.param)


def two_layers(key):
    first, second = jax.random.uniform(key, (2, 4, 4))
    return {"body": first, "a_head": second}


def stepped(optimizer, parameters, state, steps=1):
    for _ in range(steps):
        updates, state = optimizer.update(parameters, state, parameters)
    return updates, state


@pytest.mark.parametrize("framework", MODELS)
def test_a_scheduled_step_under_jit_and_vmap_is_each_seeds_own(framework):
    learner = Learner(framework, every=5, last_layers=1)
    learner.train()
    keys, step = jax.random.split(jax.random.key(0)), learner.resetter.step
    both = eqx.filter_jit(eqx.filter_vmap(lambda now, key: step(now, key, *learner.trees)))
    stacked = arrays(both(np.array([4, 5]), keys))
    early, due = ({name: x[seed] for name, x in stacked.items()} for seed in (0, 1))
    assert not changed(arrays(learner.trees), early)
    assert {f"0.{name}" for name in learner.layers[0]} <= changed(early, due)
    for name, wanted in arrays(step(5, keys[1], *learner.trees)).items():
        np.testing.assert_allclose(due[name], wanted, atol=1e-7)


def test_an_nnx_optimizer_is_reset_through_its_state():
    model = Nnx(KEY)
    optimizer = nnx.Optimizer(model, ADAM, wrt=nnx.Param)
    optimizer.update(model, nnx.state(model, nnx.Param))
    resetter = Resetter(Reset(parameters="head"), MODELS["nnx"][0], ADAM)
    parameters, optimizer.opt_state, _ = resetter.apply(KEY, nnx.state(model), optimizer.opt_state)
    nnx.update(model, parameters)
    optimizer.update(model, nnx.state(model, nnx.Param))
    counts = {n: int(x) for n, x in by_name(optimizer.opt_state).items() if "count" in n}
    assert len(counts) == 6
    assert counts == {name: 1 if name.startswith("head") else 2 for name in counts}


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
    assert not changed(ours, theirs)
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
