"""New weights are drawn as the first ones were, and no two networks get the same."""

import copy
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from resets.conformance import changed
from resets.pytorch.architectures import (
    ARCHITECTURES,
    Independent,
    Orthogonal,
    X,
    arrays,
    normalized,
    orthogonal,
    stack,
    update,
)
from torch import nn, optim
from torch.nn.utils import parametrizations

from primacy import InputError
from primacy.resets import Reset
from primacy.resets.torch import Resetter, diagnose


def critic():
    return nn.Sequential(
        nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
    )


def fit(model, steps=200):
    adam = optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(steps):
        adam.zero_grad()
        (model(X) - 5 * X[:, :1].sin()).square().mean().backward()
        adam.step()
    return adam


@pytest.mark.parametrize("options", [{}, {"seed": 3}, {"factory": critic}])
@pytest.mark.parametrize("diverged", [False, True])
def test_twin_critics_stay_apart(options, diverged):
    twins = critic(), critic()
    resetters = [Resetter(Reset(every=5), twin, **options) for twin in twins]
    for twin in twins if diverged else ():
        twin.load_state_dict({n: x * torch.nan for n, x in twin.state_dict().items()})
    assert all(resetter.step(5) for resetter in resetters)
    one, other = map(arrays, twins)
    assert changed(one, other) == set(one)


def test_runs_from_one_checkpoint_follow_their_own_seed():
    def drawn(global_seed, **options):
        model = stack()
        torch.manual_seed(global_seed)
        Resetter(Reset(), model, **options).apply()
        return arrays(model)

    assert not changed(drawn(1), drawn(1)) and changed(drawn(1), drawn(2))
    assert not changed(drawn(1, seed=5), drawn(2, seed=5))
    assert changed(drawn(1, seed=5), drawn(1, seed=6))


REPLICA = """
import sys, torch
from torch import distributed, nn
from primacy.resets import Reset
from primacy.resets.torch import Resetter

rank, folder = int(sys.argv[1]), sys.argv[2]
distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
torch.manual_seed(rank)
model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64), nn.Linear(64, 64))
nn.init.orthogonal_(model[1].weight, 0.01)
nn.init.zeros_(model[1].bias)
nn.init.kaiming_normal_(model[2].weight)
early = Resetter(Reset(every=1, parameters=["0", "1"]), model)
try:
    Resetter(Reset(), model)
    sys.exit("It would shuffle first weights that differ between the processes.")
except ValueError:
    wrapped = nn.parallel.DistributedDataParallel(model)
late = Resetter(Reset(every=1, last_layers=1), wrapped)
before = [layer.weight.clone() for layer in model]
assert early.step(1) and late.step(1)
assert not any(layer.weight.equal(old) for layer, old in zip(model, before))
torch.save(model.state_dict(), f"{folder}/{rank}.pt")
distributed.barrier()
"""


def test_processes_seeded_by_rank_agree(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    ranks = [subprocess.Popen([sys.executable, "-c", REPLICA, r, tmp_path]) for r in "01"]
    assert [rank.wait(300) for rank in ranks] == [0, 0]
    assert not changed(*(torch.load(tmp_path / f"{rank}.pt") for rank in "01"))


def test_a_factory_may_use_any_generator_and_leaves_them_all_alone():
    def factory():
        layer = nn.Linear(3, 8)
        layer.weight.data = torch.tensor(np.random.randn(8, 3), dtype=torch.float32)  # noqa: NPY002
        nn.init.constant_(layer.bias, random.random())
        return layer

    model = factory()
    twin, states = copy.deepcopy(model), (random.getstate(), np.random.get_state()[1].copy())  # noqa: NPY002
    for each in (model, twin):
        Resetter(Reset(), each, factory=factory).apply()
    assert not changed(arrays(model), arrays(twin))
    assert random.getstate() == states[0] and (np.random.get_state()[1] == states[1]).all()  # noqa: NPY002


def test_factories_that_make_nothing_new_are_refused():
    model = stack()
    for factory, message in [
        (stack, "must not set a seed"),
        (lambda: copy.deepcopy(model), "same weights every time"),
        (lambda: model, "no new 0.weight"),
        (critic, "no new 0.weight"),
        (lambda: {"critic": nn.Linear(3, 8)}, "same names: 0, 2"),
        (critic(), "is a function"),
    ]:
        with pytest.raises(InputError, match=message):
            Resetter(Reset(), model, factory=factory)


@pytest.mark.parametrize("kind", [critic, Orthogonal, Independent])
@pytest.mark.parametrize("reset", [Reset(), Reset(last_layers=1)])
def test_trained_weights_are_not_taken_for_first_ones(kind, reset):
    torch.manual_seed(0)
    model, loaded = kind(), kind()
    adam = fit(model)
    loaded.load_state_dict(model.state_dict())
    for networks, optimizers in [(model, adam), (loaded, ())]:
        options = {"forward": lambda networks=networks: networks(X)}
        with pytest.raises(InputError, match="Pass `factory`"):
            Resetter(reset, networks, optimizers, **options)
        Resetter(reset, networks, optimizers, factory=kind, **options)


@pytest.mark.parametrize(
    ("draw", "steps"), [(nn.init.orthogonal_, 1), (nn.init.xavier_uniform_, 8)]
)
@pytest.mark.parametrize("bias", [True, False])
def test_a_checkpoint_from_a_few_updates_is_not_taken_for_first_weights(draw, steps, bias):
    def kind():
        layers = [nn.Linear(*shape, bias=bias) for shape in ((3, 64), (64, 64), (64, 1))]
        for layer in layers:
            draw(layer.weight)
            if bias:
                nn.init.zeros_(layer.bias)
        return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])

    torch.manual_seed(0)
    model, loaded = kind(), kind()
    Resetter(Reset(), loaded)
    fit(model, steps)
    loaded.load_state_dict(model.state_dict())
    with pytest.raises(InputError, match="Pass `factory`"):
        Resetter(Reset(), loaded)


def test_an_orthogonal_head_on_a_pretrained_body_needs_no_factory():
    torch.manual_seed(0)
    body = critic()
    fit(body)
    body.zero_grad()
    model = nn.Sequential(*body[:4], orthogonal(nn.Linear(64, 2), 0.01))
    Resetter(Reset(last_layers=1), model).apply()
    torch.testing.assert_close(model[4].weight @ model[4].weight.T, 1e-4 * torch.eye(2))


def test_rows_of_one_length_stay_so():
    layer = nn.Linear(32, 8, bias=False)
    layer.weight.data = 0.3 * nn.functional.normalize(torch.randn(8, 32))
    before = arrays(layer)
    Resetter(Reset(), layer).apply()
    assert changed(before, arrays(layer))
    torch.testing.assert_close(layer.weight.norm(dim=1), torch.full((8,), 0.3))


def test_a_designed_matrix_is_not_shuffled():
    layer = nn.Linear(32, 32)
    layer.weight.data *= torch.linspace(0.1, 5, 32)
    with pytest.raises(InputError, match=r"weight .*Pass `factory`"):
        Resetter(Reset(), layer)


@pytest.mark.parametrize("name", ["spectral norm", "spectral norm hook"])
@pytest.mark.parametrize("strength", [1, 0.5])
@pytest.mark.parametrize("drawn_by", ["first weights", "factory", "initialize"])
def test_the_spectral_norm_is_one_at_once_in_networks_and_targets(name, strength, drawn_by):
    def initialize(module):
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=3)

    torch.manual_seed(0)
    kind = ARCHITECTURES[name]
    model, target = kind(), kind().eval()
    options = {"factory": kind, "initialize": initialize}
    options = {option: value for option, value in options.items() if option == drawn_by}
    reset = Reset(parameters="2.*weight*", strength=strength)
    resetter = Resetter(reset, model, (), target, **options)
    fit(model, 3)
    resetter.apply()
    for each in (model.eval(), target):
        each(X)
        assert torch.linalg.matrix_norm(each[2].weight, 2).item() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("wrap", [parametrizations.weight_norm, nn.utils.weight_norm])
@pytest.mark.parametrize("factory", [False, True])
def test_an_initialiser_reaches_the_weight_under_weight_norm(wrap, factory):
    def initialize(module):
        if isinstance(module, nn.Linear):
            orthogonal(module, 3)

    kind = normalized(wrap)
    model = kind()
    Resetter(
        Reset(last_layers=2), model, factory=kind if factory else None, initialize=initialize
    ).apply()
    model(X)
    torch.testing.assert_close(
        model[2].weight @ model[2].weight.T, 9 * torch.eye(16), atol=1e-4, rtol=0
    )


def test_other_parametrisations_need_a_factory():
    kind = normalized(parametrizations.orthogonal)
    model = kind()
    with pytest.raises(InputError, match=r"parametrisation.*Pass `factory`"):
        Resetter(Reset(), model)
    before = model[2].weight.clone()
    Resetter(Reset(last_layers=2), model, factory=kind).apply()
    assert not model[2].weight.allclose(before, atol=0.1)
    torch.testing.assert_close(model[2].weight @ model[2].weight.T, torch.eye(16))


def test_statistics_that_nothing_sets_are_refused_once_they_have_moved():
    model = ARCHITECTURES["renormalized"]()
    update(model, optim.SGD(model.parameters(), 0.1))
    with pytest.raises(InputError, match=r"No initialiser sets 0\.ra_mean"):
        Resetter(Reset(parameters="0"), model, initial_values={"0.scale": 1, "0.bias": 0})


def test_a_normaliser_of_observations_describes_the_task_and_stays():
    def factory():
        normalizer = nn.Module()
        normalizer.register_buffer("mean", torch.zeros(3))
        return nn.ModuleList([normalizer, nn.Linear(3, 2)])

    model = factory()
    resetter = Resetter(Reset(), model, factory=factory)
    model[0].mean += 1
    resetter.apply()
    assert model[0].mean.eq(1).all()


def test_the_diagnostics_fresh_network_comes_from_the_factory():
    model = Orthogonal()
    first = nn.utils.parameters_to_vector(model.parameters()).norm().item()
    fit(model, 20)
    assert diagnose(model, X, factory=Orthogonal).fresh_weight_norm == pytest.approx(first)


def test_without_a_factory_the_diagnostics_do_not_guess_at_a_fresh_network():
    torch.manual_seed(0)
    found = diagnose(Orthogonal(), X)
    assert np.isnan(found.fresh_weight_norm) and found.weight_norm > 0
    assert "fresh" not in found.advice().partition(". ")[0]
    plain = diagnose(critic(), X)
    assert plain.fresh_weight_norm == pytest.approx(plain.weight_norm, rel=0.1)


def test_a_small_head_is_doubted_along_with_the_layers_that_tell():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 8), nn.Linear(8, 1))
    nn.init.kaiming_normal_(model[0].weight)
    model[1].weight.data *= 1.5
    first = model[1].weight.norm().item()
    Resetter(Reset(), model).apply()
    assert model[1].weight.norm().item() == pytest.approx(first)


def test_a_networks_own_buffer_is_reset_only_if_an_initialiser_sets_it():
    model = stack()
    for name in ("observation_mean", "trace", "count"):
        model.register_buffer(name, torch.zeros(3))
    model.reset_parameters = model.trace.zero_
    resetter = Resetter(Reset(), model, initial_values={"count": 0})
    for buffer in model.buffers():
        buffer += 1
    resetter.apply()
    assert [buffer.sum() for buffer in model.buffers()] == [3, 0, 0]
