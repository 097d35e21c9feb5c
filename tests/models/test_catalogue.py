"""The catalogue as its page describes it."""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

from primacy import InputError
from primacy.choice import Part, check_model, compose, get_model
from primacy.choice.models.catalogue import PARTS, RECIPES, WHOLE

PAGE = (Path(__file__).parents[2] / "docs/reference/models.md").read_text(encoding="utf-8")
# Between them, these have the parts that no named model has.
OTHER_PARTS = (
    "forgone-rate+forgetting+trace+side-bias",
    "running-mean+lasting-first",
    "recent-mean+epsilon-greedy",
)
SIMULATED_ONLY = {"basic-rl", "normalized-rl", "normalized-rl-inertia"}


@pytest.fixture
def quick_compilation():
    """Most of `check_model`'s time goes on compiling code that then runs for milliseconds."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


def test_the_page_names_every_model_and_part():
    assert [name for name in {*WHOLE, *RECIPES, *PARTS} if f"`{name}`" not in PAGE] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [*WHOLE, *RECIPES, *OTHER_PARTS])
def test_every_model_passes_check_model(name, quick_compilation):
    has_likelihood = get_model(name).policy and name not in SIMULATED_ONLY
    assert len(check_model(name)) == (4 if has_likelihood else 2)


@pytest.mark.parametrize("hook", ["observe", "after_trial"])
def test_check_model_tries_the_optional_hooks(hook):
    careless = replace(get_model("q-learning"), **{hook: lambda p, state, event: state | {"x": 0}})
    with pytest.raises(InputError, match=f"and {hook} gives"):
        check_model(careless)


def test_check_model_finds_a_gradient_that_fails_only_in_reverse():
    def root(p, state, values):
        return jnp.where(values > 0, jnp.sqrt(values), values)

    with pytest.raises(InputError, match="reverse mode"):
        check_model(compose("root", "q-learning", Part("roots of gains", appraise=root)))
