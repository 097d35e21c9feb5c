import copy
import subprocess
import sys
from functools import partial

import pytest
import torch
from resets.conformance import Conformance, Settings, changed
from resets.pytorch.architectures import (
    ARCHITECTURES,
    TwoHeads,
    X,
    arrays,
    both,
    next_steps,
    stack,
    update,
)
from torch import nn, optim

from primacy import InputError
from primacy.resets import Reset
from primacy.resets.torch import Resetter, diagnose


def selected(model, reset, **options):
    return set(Resetter(reset, model, **options).preview().parameter)


class Learner:
    def __init__(self, kind, factory, seed=0, **selection):
        self.kind, self.layers = kind, kind.layers
        self.model, self.target = self.built(seed), self.built(seed).requires_grad_(False)
        self.adam = optim.Adam(self.model.parameters(), lr=0.01)
        parts, options = (self.model, self.adam, self.target), {"factory": kind} if factory else {}
        resetter = Resetter(Reset(**selection), *parts, forward=lambda: self.model(X), **options)
        self.preview, self.reset = resetter.preview, resetter.apply

    def built(self, seed):
        torch.manual_seed(seed)
        return self.kind()

    def new(self, seed):
        return arrays(self.built(seed))

    def weights(self):
        return arrays(self.model)

    def targets(self):
        return arrays(self.target)

    def steps(self, new=False):
        return next_steps(self.model, [self.adam], new)

    def train(self):
        update(self.model, self.adam)
        for slow, x in zip(self.target.parameters(), self.model.parameters(), strict=True):
            slow.lerp_(x.detach(), 0.5)


@pytest.mark.parametrize("factory", [False, True], ids=["first weights", "factory"])
class TestTorch(Conformance):
    @pytest.fixture(params=ARCHITECTURES)
    def build(self, request, factory):
        return partial(Learner, ARCHITECTURES[request.param], factory)


class TestTorchSettings(Settings):
    @pytest.fixture
    def build(self):
        return partial(Learner, TwoHeads, False)


def test_jax_is_never_imported():
    script = (
        "import sys, torch; from primacy.resets import Reset, sb3, torch as adapter\n"
        "model = torch.nn.Linear(2, 1); adapter.Resetter(Reset(), model).apply()\n"
        "sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_order_of_declaration_is_not_trusted():
    with pytest.raises(InputError, match="Pass `forward`"):
        Resetter(Reset(last_layers=1), TwoHeads())


@pytest.mark.parametrize("traced", [False, True])
def test_running_statistics_go_with_their_layer(traced):
    model = stack(nn.BatchNorm1d(8), nn.Linear(8, 8), nn.BatchNorm1d(8, affine=False))
    update(model, optim.SGD(model.parameters(), 0.1))
    before = arrays(model)
    Resetter(Reset(last_layers=2), model, forward=(lambda: model(X)) if traced else None).apply()
    statistics = {"3.running_mean", "3.running_var", "3.num_batches_tracked"}
    assert changed(before, arrays(model)) == both("2", "5") | statistics
    assert model[3].running_var.eq(1).all() and model[3].num_batches_tracked == 0
    assert model.training


def test_frozen_weights_and_constant_buffers_stay():
    model = stack(nn.BatchNorm1d(8))
    model.register_buffer("support", torch.arange(3.0))
    model(X)
    model[:2].requires_grad_(False)
    before = arrays(model)
    Resetter(Reset(), model).apply()
    assert changed(before, arrays(model)) == both("3")


def test_tied_weights_move_once_and_stay_tied():
    def reset(strength):
        model = stack(nn.Linear(8, 8), nn.Linear(8, 8))
        model[2].weight = model[1].weight
        target, old = copy.deepcopy(model), model[1].weight.detach().clone()
        resetter = Resetter(Reset(parameters="2.weight", strength=strength), model, (), target)
        resetter.apply()
        assert list(resetter.preview().parameter) == ["1.weight", "2.weight"]
        assert model[1].weight is model[2].weight and model[1].weight.equal(target[1].weight)
        return old, model[1].weight

    (old, fresh), (_, half) = reset(1), reset(0.5)
    torch.testing.assert_close(half, (old + fresh) / 2)


def test_a_compiled_module_has_the_usual_names_and_computes_with_the_new_weights():
    model = TwoHeads()
    compiled, target = torch.compile(model, backend="aot_eager"), copy.deepcopy(model)
    before = compiled(X).detach()
    resetter = Resetter(Reset(last_layers=1), compiled, (), target, forward=lambda: compiled(X))
    resetter.apply()
    assert set(resetter.preview().parameter) == both("mean", "scale")
    assert not compiled(X).equal(before)
    torch.testing.assert_close(compiled(X), target(X))


def test_an_initialiser_that_replaces_a_parameter_does_not_hide_it_from_the_optimiser():
    def initialize(module):
        if isinstance(module, nn.Linear):
            nn.init.orthogonal_(module.weight.data, gain=2)
            module.bias = nn.Parameter(torch.full_like(module.bias, 7))

    model = stack()
    adam, bias = optim.Adam(model.parameters()), model[2].bias
    Resetter(Reset(last_layers=1), model, adam, initialize=initialize).apply()
    assert model[2].bias is bias and bias.eq(7).all() and model[0].bias.ne(7).all()
    torch.testing.assert_close(model[2].weight @ model[2].weight.T, 4 * torch.eye(2))


def test_a_lone_tensor_returns_to_its_first_value_and_needs_it_told_once_trained():
    networks = {"actor": stack(), "log_alpha": torch.tensor(0.1).log().requires_grad_()}
    resetter = Resetter(Reset(), networks)
    networks["log_alpha"].data.fill_(-3)
    resetter.apply()
    assert networks["log_alpha"].exp().item() == pytest.approx(0.1)
    networks["log_alpha"].data.fill_(-3)
    networks["log_alpha"].backward()
    with pytest.raises(InputError, match="No initialiser sets log_alpha"):
        Resetter(Reset(), networks)
    with pytest.raises(InputError, match="Did you mean log_alpha"):
        Resetter(Reset(), networks, initial_values={"logalpha": 0.5})
    assert networks["log_alpha"] == -3
    Resetter(Reset(last_layers=1), networks, initial_values={"log_alpha": 0.5}).apply()
    assert networks["log_alpha"] == 0.5


def test_mismatched_targets_and_missing_optimisers_are_refused():
    model = stack()
    with pytest.raises(InputError, match="same name"):
        Resetter(Reset(), {"critic": model}, (), {"target": stack()})
    with pytest.raises(InputError, match=r"None of the optimisers trains 2\.weight"):
        Resetter(Reset(), model, optim.Adam(model[0].parameters()))
    with pytest.raises(InputError, match="not a list"):
        Resetter(Reset(), [model])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (optim.AdamW, {"amsgrad": True}),
        (optim.Adam, {"fused": True}),
        (optim.Adagrad, {"initial_accumulator_value": 0.3, "lr_decay": 0.1}),
        (optim.NAdam, {}),
        (optim.RMSprop, {"momentum": 0.9}),
        (optim.SGD, {"momentum": 0.9, "dampening": 0.5}),
        (optim.LBFGS, {"max_iter": 3}),
    ],
)
def test_every_optimiser_goes_on_as_a_new_one_would(kind, options):
    model = stack()
    optimizer = kind(model.parameters(), lr=0.01, **options)
    for _ in range(3):
        update(model, optimizer)
    Resetter(Reset(), model, optimizer).apply()
    twin = copy.deepcopy(model)
    new = kind(twin.parameters(), lr=0.01, **options)
    for _ in range(3):
        update(model, optimizer)
        update(twin, new)
    assert not changed(arrays(model), arrays(twin))


def test_depth_in_convolutional_recurrent_and_attention_networks():
    networks = nn.ModuleDict(
        {
            "out": nn.Linear(4, 1),
            "words": nn.Embedding(5, 4),
            "conv": nn.Conv1d(4, 4, 1),
            "memory": nn.LSTM(4, 4),
            "attention": nn.MultiheadAttention(4, 1),
        }
    )

    def forward():
        x = networks.words(torch.zeros(2, 3, dtype=torch.long))
        x = networks.memory(networks.attention(x, x, x)[0])[0]
        return {"value": networks.out(networks.conv(x.mT).mT)}

    assert selected(networks, Reset(last_layers=2), forward=forward) == both("out", "conv")
    memory = {name for name in networks.state_dict() if name.startswith("memory")}
    assert selected(networks, Reset(last_layers=3), forward=forward) == both("out", "conv") | memory
    assert selected(networks, Reset()) == set(networks.state_dict())


def test_the_schedule_survives_strides_and_a_restart_and_spares_the_random_stream():
    model, twin = stack(), stack()
    state = torch.get_rng_state()
    resetter = Resetter(Reset(every=10), model)
    assert [now for now in range(0, 24, 4) if resetter.step(now)] == [12, 20]
    resumed = Resetter(Reset(every=10), twin)
    twin.load_state_dict(model.state_dict())
    assert [now for now in (24, 28, 32) if resetter.step(now)] == [32]
    assert [now for now in (24, 28, 32) if resumed.step(now)] == [32]
    assert not changed(arrays(model), arrays(twin))
    assert torch.get_rng_state().equal(state)


def test_diagnostics_of_a_network_with_known_dead_units():
    model = stack()
    with torch.no_grad():
        model[0].bias.copy_(torch.tensor([5.0] * 2 + [-50.0] * 6))
    update(model, optim.SGD(model.parameters(), 0))
    found = diagnose(model, torch.randn(256, 3), initialize=lambda module: None)
    assert (found.dormant_share, found.feature_rank) == (0.75, 2)
    assert found.fresh_dormant_share < 0.2 and found.fresh_feature_rank >= 7
    weights = nn.utils.parameters_to_vector(model.parameters())
    assert found.weight_norm == pytest.approx(weights.norm().item())
    assert found.gradient_norm == pytest.approx(nn.utils.clip_grad_norm_(model.parameters(), 1e9))
    assert found.fresh_probe_loss < found.probe_loss < 1


def test_functional_activations_are_found_and_a_channel_is_one_unit():
    conv, out = nn.Conv2d(1, 4, 1), nn.Linear(4 * 25, 1)
    with torch.no_grad():
        conv.bias.copy_(torch.tensor([9.0, 9.0, 9.0, -9.0]))

    def values(images):
        return out(nn.functional.relu(conv(images)).flatten(1)).tanh()

    found = diagnose({"conv": conv, "out": out}, torch.rand(8, 1, 5, 5), values=values)
    assert found.dormant_share == 0.25


def test_diagnosing_leaves_no_trace():
    def run(diagnosing):
        model = stack(nn.BatchNorm1d(8), nn.Dropout(0.3))
        adam = optim.Adam(model.parameters())
        for step in range(3):
            model(X).sum().backward()
            if diagnosing and step == 1:
                diagnose(model, X)
            adam.step()
        return arrays(model)

    assert not changed(run(False), run(True))
