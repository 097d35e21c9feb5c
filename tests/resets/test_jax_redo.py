"""ReDo finds units in whatever layout a library keeps them, and changes only what it should."""

import equinox as eqx
import flax.linen as linen
import jax
import numpy as np
import optax
import pytest
from flax import nnx

from primacy import InputError
from primacy.resets.jax import ReDo, l2_init, per_parameter
from primacy.resets.jax.trees import by_name, name_of

KEY = jax.random.key(0, impl="rbg")
X = np.random.default_rng(0).normal(size=(16, 3)).astype(np.float32)
IMAGES = np.random.default_rng(0).normal(size=(5, 6, 6, 2)).astype(np.float32)


def drawn(init):
    """The same tree from NumPy, which compiles nothing. Biases near 3 keep every unit awake."""
    shapes = eqx.filter_eval_shape(init, KEY)

    def tree(seed):
        generator = np.random.default_rng(seed)

        def draw(x):
            if not isinstance(x, jax.ShapeDtypeStruct):
                return x
            return generator.uniform(0.05, 0.1, x.shape).astype(x.dtype)

        own = jax.tree.map(draw, shapes)
        return edited(own, {n: x + 3 for n, x in by_name(own).items() if n.endswith("bias")})

    return tree(0), tree(1)


def edited(tree, arrays):
    return jax.tree.map_with_path(lambda path, x: arrays.get(name_of(path), x), tree)


def killed(tree, name, where):
    bias = by_name(tree)[name].copy()
    bias[where] = -99
    return edited(tree, {name: bias})


def check(init, forward, batch, bias, unit, incoming, outgoing):
    """`incoming` and `outgoing` index the dormant unit's entries in each array."""
    old, fresh = drawn(init)
    old = killed(old, bias, unit)
    new, _, count = ReDo(lambda _: fresh, forward=forward).apply(KEY, old, batch)
    expected = {n: np.array(x) for n, x in by_name(old).items() if eqx.is_array(x)}
    for name, where in incoming.items():
        expected[name][where] = by_name(fresh)[name][where]
    for name, where in outgoing.items():
        expected[name][where] = 0
    assert count == 1
    for name, array in expected.items():
        np.testing.assert_array_equal(by_name(new)[name], array, name)


def check_linen(module, batch, bias, unit, incoming, outgoing):
    def init(key):
        return module.init(key, batch)["params"]

    def forward(parameters, x):
        return module.apply({"params": parameters}, x)

    check(init, forward, batch, bias, unit, incoming, outgoing)


def mlp(key):
    return eqx.nn.MLP(3, 2, 4, 2, jax.nn.gelu, key=key)


def run(model, x):
    return jax.vmap(model)(x)


def test_equinox_keeps_units_in_rows():
    incoming = {"layers.1.weight": 2, "layers.1.bias": 2}
    check(mlp, run, X, "layers.1.bias", 2, incoming, {"layers.2.weight": np.s_[:, 2]})


class Critic(linen.Module):
    @linen.compact
    def __call__(self, x):
        x = linen.relu(linen.LayerNorm()(linen.Dense(4)(x)))
        return linen.Dense(1)(x)


def test_one_member_of_an_ensemble_is_recycled_with_its_normalisation():
    axes = {"variable_axes": {"params": 0}, "split_rngs": {"params": True}}
    twins = linen.vmap(Critic, in_axes=None, axis_size=2, **axes)()
    incoming = dict.fromkeys(["Dense_0.bias", "LayerNorm_0.scale", "LayerNorm_0.bias"], (1, 3))
    incoming["Dense_0.kernel"] = np.s_[1, :, 3]
    check_linen(twins, X, "LayerNorm_0.bias", (1, 3), incoming, {"Dense_1.kernel": (1, 3)})


class Pixels(linen.Module):
    @linen.compact
    def __call__(self, x):
        x = linen.relu(linen.Conv(3, (3, 3))(x))
        x = linen.max_pool(linen.relu(linen.Conv(3, (3, 3))(x)), (2, 2), (2, 2))
        return linen.Dense(2)(x.reshape(len(x), -1))


@pytest.mark.parametrize(
    ("layer", "outgoing"),
    [("Conv_0", {"Conv_1.kernel": np.s_[:, :, 1]}), ("Conv_1", {"Dense_0.kernel": np.s_[1::3]})],
)
def test_a_channel_is_one_unit(layer, outgoing):
    incoming = {f"{layer}.kernel": np.s_[..., 1], f"{layer}.bias": 1}
    check_linen(Pixels(), IMAGES, f"{layer}.bias", 1, incoming, outgoing)


class Residual(linen.Module):
    @linen.compact
    def __call__(self, x):
        x = linen.relu(linen.Dense(4, name="stream")(x))
        x += linen.Dense(4, name="out")(linen.relu(linen.Dense(5, name="inner")(x)))
        return linen.Dense(1, name="head")(x)


def test_only_the_inside_of_a_residual_block_is_recycled():
    module = Residual()
    old, fresh = drawn(lambda key: module.init(key, X))
    old = killed(killed(old, "params.stream.bias", 0), "params.inner.bias", 4)
    new, _, count = ReDo(lambda _: fresh, forward=module.apply).apply(KEY, old, X)
    assert count == 1 and new["params"]["stream"]["bias"][0] == -99
    assert new["params"]["inner"]["bias"][4] > 0
    np.testing.assert_allclose(module.apply(new, X), module.apply(old, X), rtol=1e-6)


def test_running_statistics_go_with_their_unit_in_nnx():
    def build(key):
        rngs = nnx.Rngs(key)
        norm = nnx.BatchNorm(4, use_running_average=True, rngs=rngs)
        layers = nnx.Linear(3, 4, rngs=rngs), norm, nnx.relu, nnx.Linear(4, 1, rngs=rngs)
        return nnx.Sequential(*layers)

    graph = nnx.graphdef(nnx.eval_shape(lambda: build(KEY)))
    incoming = {f"layers.1.{name}": 2 for name in ("scale", "bias", "mean", "var")}
    incoming |= {"layers.0.kernel": np.s_[:, 2], "layers.0.bias": 2}
    init, forward = lambda key: nnx.state(build(key)), lambda s, x: nnx.merge(graph, s)(x)
    check(init, forward, X, "layers.1.bias", 2, incoming, {"layers.3.kernel": 2})


@pytest.mark.parametrize("wrap", [lambda optimizer: optimizer, per_parameter])
def test_moments_and_anchors_restart_for_those_entries_alone_under_jit(wrap):
    old, fresh = (eqx.filter(tree, eqx.is_array) for tree in drawn(mlp))
    old, rest = killed(old, "layers.0.bias", 1), eqx.filter(drawn(mlp)[0], eqx.is_array, True)
    optimizer = optax.chain(wrap(optax.scale_by_adam()), l2_init(0.1))
    state = jax.tree.map(
        lambda x: np.full(x.shape, 7, x.dtype), jax.eval_shape(optimizer.init, old)
    )
    redo = ReDo(lambda _: fresh, optimizer, forward=lambda p, x: run(eqx.combine(p, rest), x))
    step = jax.jit(redo.step)
    assert step(999, KEY, old, X, state)[2] == 0
    new, after, count = step(1_000, KEY, old, X, state)
    assert count == 1
    moved = sum(int((x != 7).sum()) for x in jax.tree.leaves(after))
    assert moved == 3 * (3 + 1 + 4)  # Two moments and the anchor, of a row, a bias and a column.
    assert by_name(after[1])["start.layers.0.bias"][1] == new.layers[0].bias[1] > 0


def test_what_cannot_work_is_refused():
    old, fresh = drawn(mlp)
    with pytest.raises(InputError, match="no hidden layer"):
        ReDo(lambda _: fresh, forward=lambda m, x: run(m.layers[0], x)).apply(KEY, old, X)
    with pytest.raises(InputError, match="pass its state"):
        ReDo(lambda _: fresh, optax.adam(1), forward=run).apply(KEY, old, X)
    with pytest.raises(InputError, match="threshold"):
        ReDo(mlp, forward=run, threshold=1)
