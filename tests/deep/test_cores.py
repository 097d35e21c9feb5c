"""A run does not depend on how many cores it has."""

import jax
import numpy as np
import scipy.linalg  # noqa: F401  Its LAPACK must be loaded for the limits to reach it.
from threadpoolctl import threadpool_limits

from primacy import deep
from primacy.deep.learner import build_learner


def test_wide_networks_are_drawn_alike_with_one_thread_and_two():
    learner = build_learner(deep.configure("sac", "dmc:cheetah-run"), deep.Spaces((17,), 6))
    drawn = []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            drawn.append(jax.device_get(jax.tree.leaves(learner.draw(jax.random.key(0)))))
    np.testing.assert_equal(*drawn)
