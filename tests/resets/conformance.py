"""What a reset promises, checked in the same words on every adapter.

A subclass gives the fixture `build`, where `build(seed=0, **selection)` makes a learner with:

- `layers`: for the last layers and for those before, the prefixes of their names;
- `weights()` and `targets()`: copies of the arrays by name, running statistics included;
- `new(seed)`: the `weights()` of a newly built agent;
- `steps(new=False)`: by name, the step that its optimiser, or a new one, would take on a fixed
  gradient;
- `train()`, `preview()` and `reset()`.

`Conformance` is for every architecture. `Settings` needs only one for each adapter.
"""

import numpy as np
import pytest

from primacy import InputError
from primacy.resets.reset import within


def changed(before, after):
    return {n for n in before if np.asarray(before[n]).tobytes() != np.asarray(after[n]).tobytes()}


def trained(learner):
    for _ in range(3):
        learner.train()
    return learner


def last(learner, depth):
    layers = " ".join(learner.layers[:depth]).split()
    return {name for name in learner.weights() if any(within(name, each) for each in layers)}


def spread(arrays):
    return np.sqrt(np.mean(np.square(arrays, dtype=float)))


def singular_values(array):
    return np.linalg.svd(array.reshape(len(array), -1), compute_uv=False)


def assert_drawn_alike(name, ours, theirs):
    if all(np.array_equal(each, theirs[0]) for each in theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, err_msg=name)
        return
    if theirs[0].size >= 4:
        # Several standard errors of one array's spread, since a shuffle keeps the first one's.
        assert abs(np.log(spread(ours) / spread(theirs))) < 3 / theirs[0].size ** 0.5, name
    if theirs[0].ndim > 1 and theirs[0].size >= 8:
        assert np.array_equal(np.any(ours, axis=0), np.any(theirs, axis=0)), name
        assert not np.array_equal(ours[0], ours[1]), name
        spectra = np.array([singular_values(each) for each in [*theirs, ours[0]]])
        if np.allclose(spectra[:-1], spectra[0], rtol=1e-4):  # Orthogonal.
            np.testing.assert_allclose(spectra[-1], spectra[0], rtol=1e-3, atol=1e-6, err_msg=name)


class Conformance:
    def test_after_a_full_reset_the_agent_is_distributed_like_a_new_one(self, build):
        learner, ours = build(), []
        for _ in range(4):
            trained(learner).reset()
            ours.append(learner.weights())
            for name, target in learner.targets().items():
                np.testing.assert_allclose(target, ours[-1][name], atol=1e-6, err_msg=name)
        theirs = [learner.new(seed) for seed in range(1, 5)]
        for name in theirs[0]:
            assert_drawn_alike(name, [each[name] for each in ours], [each[name] for each in theirs])
        assert not changed(learner.steps(new=True), learner.steps())

    @pytest.mark.parametrize("depth", [1, 2])
    def test_the_last_layers_start_afresh_as_previewed_and_nothing_else_does(self, build, depth):
        learner = trained(build(last_layers=depth))
        weights, targets, steps = learner.weights(), learner.targets(), learner.steps()
        preview, wanted = learner.preview(), last(learner, depth)
        assert not changed(weights, learner.weights())
        learner.reset()
        after = learner.weights()
        assert set(preview.parameter) == wanted < set(weights)
        assert list(preview["shape"]) == [weights[name].shape for name in preview.parameter]
        untouched = wanted - changed(weights, after)  # What training had not moved either.
        assert changed(weights, after) <= wanted
        assert not changed({name: after[name] for name in untouched}, learner.new(1))
        assert set(preview.parameter[preview.target]) == wanted & set(targets)
        assert not changed(learner.targets(), targets | {name: after[name] for name in wanted})
        assert set(preview.parameter[preview.optimizer]) == wanted & set(steps)
        first, now = learner.steps(new=True), learner.steps()
        assert changed(first, steps) >= wanted & set(steps)
        for name, step in now.items():
            wanted_step = (first if name in wanted else steps)[name]
            np.testing.assert_allclose(step, wanted_step, rtol=1e-5, atol=1e-9, err_msg=name)
        weights = trained(learner).weights()
        assert changed(after, weights) and all(np.isfinite(x).all() for x in weights.values())


class Settings:
    def test_draws_follow_the_seed_and_differ_between_runs(self, build):
        def drawn(seed):
            learner = build(seed)
            learner.reset()
            return {name: x for name, x in learner.weights().items() if x.ndim > 1}

        first = drawn(0)
        assert not changed(first, drawn(0))
        assert changed(first, drawn(1)) == set(first)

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
        name = min(last(build(), 2))
        for parameters in (name, [f"*{name[1:]}"], lambda other: other == name):
            assert list(build(parameters=parameters).preview().parameter) == [name]

    def test_the_optimiser_can_be_kept(self, build):
        learner = trained(build(keep_optimizer=True))
        steps = learner.steps()
        learner.reset()
        assert not changed(steps, learner.steps())
        assert not learner.preview().optimizer.any()

    def test_a_strength_of_zero_restarts_only_the_optimiser(self, build):
        learner = trained(build(strength=0))
        weights, targets = learner.weights(), learner.targets()
        learner.reset()
        assert not changed(weights, learner.weights()) and not changed(targets, learner.targets())
        assert not changed(learner.steps(new=True), learner.steps())

    @pytest.mark.parametrize("parameters", ["nowhere", lambda name: False])
    def test_selecting_nothing_is_an_error(self, build, parameters):
        with pytest.raises(InputError, match="The layers are"):
            build(parameters=parameters).preview()
