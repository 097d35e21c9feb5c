"""What a reset promises, checked in the same words on every adapter.

A subclass gives the fixture `build`, where `build(**selection)` makes a learner with:

- `layers`: sets of names, from the output backwards;
- `weights()`, `targets()` and `moments()`: copies of the arrays, by their parameter's name;
- `train()`: one update with Adam, of step size `rate`, returning the gradients by name;
- `preview()` and `reset()`.
"""

import numpy as np
import pytest

from primacy import InputError


def changed(before, after):
    return {n for n in before if np.asarray(before[n]).tobytes() != np.asarray(after[n]).tobytes()}


def trained(learner):
    for _ in range(4):
        learner.train()
    return learner


class Conformance:
    @pytest.mark.parametrize("depth", [1, 2])
    def test_the_last_layers_change_as_previewed_and_nothing_else_does(self, build, depth):
        learner = trained(build(last_layers=depth))
        weights, targets, moments = learner.weights(), learner.targets(), learner.moments()
        preview = learner.preview()
        assert not changed(weights, learner.weights())
        learner.reset()
        wanted = set().union(*learner.layers[:depth])
        assert wanted < set(weights)
        assert changed(weights, learner.weights()) == wanted == set(preview.parameter)
        assert changed(targets, learner.targets()) == set(preview.parameter[preview.target])
        assert changed(moments, learner.moments()) == set(preview.parameter[preview.optimizer])
        assert preview.optimizer.all()
        assert list(preview["shape"]) == [weights[name].shape for name in preview.parameter]

    def test_targets_match_the_new_weights(self, build):
        learner = trained(build(last_layers=1))
        learner.reset()
        targets = learner.targets()
        assert set(targets) & learner.layers[0]
        assert changed(targets, learner.weights()) == set(targets) - learner.layers[0]

    def test_the_first_step_is_a_fresh_optimisers_and_training_goes_on(self, build):
        learner = trained(build(last_layers=1))
        learner.reset()
        before, gradients, after = learner.weights(), learner.train(), learner.weights()
        for name in learner.layers[0]:
            first_step = -learner.rate * gradients[name] / (np.abs(gradients[name]) + 1e-8)
            np.testing.assert_allclose(after[name] - before[name], first_step, atol=1e-6)
        learner.train()
        assert changed(after, learner.weights()) >= learner.layers[0]

    def test_a_full_reset_redraws_everything_and_differently_each_time(self, build):
        learner = trained(build())
        weights = learner.weights()
        learner.reset()
        first = learner.weights()
        learner.reset()
        assert changed(weights, first) == set(weights)
        assert changed(first, learner.weights()) >= {n for n in first if first[n].ndim > 1}

    def test_shrink_and_perturb_lies_between_the_old_weights_and_a_full_reset(self, build):
        whole, part = trained(build()), trained(build(strength=0.25))
        old = part.weights()
        whole.reset()
        part.reset()
        fresh, blended = whole.weights(), part.weights()
        for name in old:
            wanted = 0.75 * old[name] + 0.25 * fresh[name]
            np.testing.assert_allclose(blended[name], wanted, atol=1e-6)

    def test_patterns_and_predicates_select_by_name(self, build):
        name = min(build().layers[1])
        for parameters in (name, [f"*{name[1:]}"], lambda other: other == name):
            assert list(build(parameters=parameters).preview().parameter) == [name]

    def test_the_optimiser_can_be_kept(self, build):
        learner = trained(build(keep_optimizer=True))
        moments = learner.moments()
        learner.reset()
        assert not changed(moments, learner.moments())
        assert not learner.preview().optimizer.any()

    def test_a_strength_of_zero_restarts_only_the_optimiser(self, build):
        learner = trained(build(strength=0))
        weights, targets, moments = learner.weights(), learner.targets(), learner.moments()
        learner.reset()
        assert not changed(weights, learner.weights()) and not changed(targets, learner.targets())
        assert changed(moments, learner.moments()) == set(weights)

    @pytest.mark.parametrize("parameters", ["nowhere", lambda name: False])
    def test_selecting_nothing_is_an_error(self, build, parameters):
        with pytest.raises(InputError, match="The layers are"):
            build(parameters=parameters).preview()
