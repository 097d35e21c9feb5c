import copy

import pytest
import torch
from resets.conformance import changed
from resets.pytorch.architectures import ARCHITECTURES, X, arrays, stack, update
from torch import nn, optim

from primacy import InputError
from primacy.resets.torch import L2Init, Projection, ReDo


@torch.no_grad()
def silence(layer, *units):
    layer.bias.fill_(5)[list(units)] = -50


def test_redo_renews_dormant_units_alone_and_keeps_the_outputs():
    model = stack(nn.ReLU(), nn.Dropout(), nn.Linear(8, 8)).eval()
    adam = optim.Adam(model.parameters())
    redo = ReDo(model, adam, forward=lambda: model(X), every=10)
    update(model, adam)
    silence(model[0], 1, 6)
    model[3].weight.data /= 10
    silence(model[3], 2)
    old, outputs = copy.deepcopy(model), model(X)
    assert [redo.step(now) for now in (9, 10)] == [0, 3]
    torch.testing.assert_close(model(X), outputs)
    wanted = {name: torch.zeros_like(x, dtype=bool) for name, x in model.named_parameters()}
    wanted["0.weight"][[1, 6]] = wanted["0.bias"][[1, 6]] = wanted["3.weight"][:, [1, 6]] = True
    wanted["3.weight"][2] = wanted["3.bias"][2] = wanted["5.weight"][:, 2] = True
    for (name, new), before in zip(model.named_parameters(), old.parameters(), strict=True):
        assert (new != before).equal(wanted[name]), name
        assert adam.state[new]["exp_avg_sq"][wanted[name]].eq(0).all()
        assert adam.state[new]["step"] == 1 and adam.state[new]["exp_avg_sq"].any()
    assert model[3].weight[:, [1, 6]].eq(0).all() and model[0].bias[[1, 6]].abs().max() < 1


def test_redo_follows_a_channel_through_normalisation_pooling_and_flattening():
    conv, norm, out = nn.Conv2d(1, 4, 1), nn.BatchNorm2d(4), nn.Linear(4 * 4, 2)
    images = torch.rand(8, 1, 4, 4)

    def forward():
        return out(nn.functional.max_pool2d(torch.relu(norm(conv(images))), 2).view(8, -1))

    redo = ReDo({"conv": conv, "norm": norm, "out": out}, forward=forward)
    silence(norm, 2)
    assert redo.apply() == 1
    assert out.weight.eq(0).all(dim=0).nonzero().flatten().tolist() == [8, 9, 10, 11]
    assert norm.bias.tolist() == [5, 5, 0, 5]


def test_redo_leaves_units_that_feed_a_sum():
    first, second = nn.Linear(3, 8), nn.Linear(8, 8)

    def forward():
        hidden = first(X).relu()
        return hidden + second(hidden)

    with pytest.raises(InputError, match="no hidden layer"):
        ReDo({"first": first, "second": second}, forward=forward).apply()


def test_l2_init_against_its_formula_and_after_resuming():
    model, alpha = stack(), torch.zeros(1, requires_grad=True)
    networks, start = {"net": model, "alpha": alpha}, model[0].weight.detach().clone()
    sgd, other = optim.SGD(model.parameters(), 0), optim.SGD([alpha], 0)
    first = L2Init(networks, [sgd, other], rate=0.1)
    first.remove()
    model[0].weight.data += 1
    alpha.data += 1
    L2Init(networks, [sgd, other], rate=0.1, start=first.start)
    for optimizer in (sgd, other, sgd):
        optimizer.step()
    torch.testing.assert_close(model[0].weight, start + 0.9**2)
    assert alpha == 1


def test_projection_holds_the_norm_without_changing_a_normalised_network():
    def build():
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 8, bias=False), nn.LayerNorm(8, 1e-9), nn.Linear(8, 2))
        return model, optim.SGD(model.parameters(), 2)

    (model, sgd), (plain, plain_sgd) = build(), build()
    norm = model[0].weight.norm().item()
    Projection(model, sgd)
    update(model, sgd)
    update(plain, plain_sgd)
    assert changed(arrays(model), arrays(plain)) == {"0.weight"}
    assert model[0].weight.norm().item() == pytest.approx(norm) != plain[0].weight.norm().item()
    torch.testing.assert_close(model(X), plain(X))


def test_projection_finds_its_weights_or_refuses():
    model, plain = ARCHITECTURES["renormalized"](), stack()
    adam = optim.Adam(model.parameters())
    assert list(Projection(model, adam).start) == ["1.weight", "4.weight"]
    with pytest.raises(InputError, match="starts at zero"):
        Projection(model, adam, parameters="0.bias")
    with pytest.raises(InputError, match="name the weights"):
        Projection(plain, optim.Adam(plain.parameters()))
    with pytest.raises(InputError, match="None of the optimisers"):
        L2Init(plain, adam, rate=0.1)
    with pytest.raises(InputError, match="rate"):
        L2Init(model, adam, rate=2)
