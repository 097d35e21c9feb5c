"""What a run of `lean` costs: in counted arithmetic, and in time beside SAC at replay ratio 32."""

import math
import os
import tempfile
import time
from typing import Any

import jax
from jax.extend.core import subjaxprs

from primacy import deep
from primacy.deep.learner import build_learner

TASK = "dmc:walker-walk"  # It has the sizes of walker-run, and is no scoring task.
SAC_DECISIONS = 100


def flop(jaxpr: Any) -> tuple[int, int]:
    """In matrix products: those of every update, and those under a condition."""
    always = sometimes = 0
    for eqn in jaxpr.eqns:
        if eqn.primitive.name == "dot_general":
            (summed, _), _ = eqn.params["dimension_numbers"]
            inner = math.prod(eqn.invars[0].aval.shape[axis] for axis in summed)
            always += 2 * inner * eqn.outvars[0].aval.size
        elif eqn.primitive.name == "cond":
            sometimes += max(flop(branch.jaxpr)[0] for branch in eqn.params["branches"])
        else:
            for inner_always, inner_sometimes in map(flop, subjaxprs(jaxpr.replace(eqns=[eqn]))):
                always, sometimes = always + inner_always, sometimes + inner_sometimes
    return always, sometimes


def counted_tflop() -> float:
    """For 17 observations and 6 actions, as the published agents were counted."""
    settings = deep.configure("lean", TASK)
    learner = build_learner(settings, deep.Spaces((17,), 6))
    state = jax.eval_shape(lambda: learner.init(0))
    critics, actor = flop(jax.make_jaxpr(learner.learn)(state, 1).jaxpr)
    each = critics + actor / settings.actor_every_updates
    return settings.updates_by(settings.decisions) * each / 1e12


class Stopwatch:
    """An intervention that never applies, and notes the CPU time at each decision."""

    def __init__(self) -> None:
        self.times: dict[int, float] = {}

    def init(self, learner: Any, state: Any) -> int:
        return 0

    def due(self, clock: deep.Clock, memory: int) -> bool:
        self.times.setdefault(clock.decisions, time.process_time())
        return False


def time_beside_sac() -> str:
    """A whole run of lean, and windows of SAC before and after it. SAC's evaluations are free."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    before, began = sac_seconds(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        deep.train(deep.configure("lean", TASK, seed=100), folder)
    lean, after = time.process_time() - began, sac_seconds()
    return (
        f"lean took {lean:,.0f} CPU seconds. SAC at ratio 32 would take {before:,.0f} by the "
        f"window before, and {after:,.0f} by the one after: {(before + after) / 2 / lean:.0f} "
        "times as long."
    )


def sac_seconds() -> float:
    whole, watch, first = (
        deep.configure("sac", TASK, steps=100_000, replay_ratio=32),
        Stopwatch(),
        302,
    )
    steps = first + SAC_DECISIONS + 1
    window = whole.replace(steps=steps, warmup_steps=300, eval_every=steps, eval_episodes=0)
    with tempfile.TemporaryDirectory() as folder:
        deep.train(window, folder, interventions={"stopwatch": watch})
    each = (watch.times[first + SAC_DECISIONS] - watch.times[first]) / SAC_DECISIONS
    return each * (whole.decisions - whole.warmup_decisions)
