"""Each preset's estimated memory, beside the peak of a process that starts its run and resumes it.

    python benchmarks/memory.py [AGENT:PRESET ...]

The run has its full buffer and networks, and all its evaluation simulators. It is stopped after a
few updates, and its buffer is marked as full, so that the whole of it is saved and read back.

The estimate's constants were fitted to these peaks.
"""

import contextlib
import resource
import subprocess
import sys
import tempfile
from typing import Any

TASKS = {"sac": "dmc:walker-run", "drq": "dmc:walker-run", "spr": "atari:Pong"}
TASKS |= dict.fromkeys(["xqc", "lean"], "dmc:walker-run")
PRESETS = ("sac:paper", "drq:small", "drq:paper", "spr:small", "spr:paper", "spr:bbf")


def settings_of(name: str) -> Any:
    from primacy import deep

    agent, preset = name.split(":")
    return deep.configure(agent, TASKS[agent], preset, warmup_steps=40)


def train_briefly(name: str) -> None:
    import numpy as np

    from primacy import deep
    from primacy.deep import evaluation
    from primacy.deep.replay import frames, vectors

    class Stop(deep.Intervention):
        def init(self, learner: deep.Learner, state: deep.LearnerState) -> int:
            return 0

        def due(self, clock: deep.Clock, memory: int) -> bool:
            return clock.updates >= memory + 2 or memory in stopping

        def apply(self, moment: deep.Moment, memory: int) -> tuple:
            if memory in stopping:
                stopping.clear()
                raise KeyboardInterrupt
            moment.evaluate(moment.state.agent, settings.eval_episodes)
            stopping.add(moment.clock.updates)
            return moment.state, moment.clock.updates

    def one_decision(act: Any, environments: list, seeds: list, _: object) -> list:
        act(np.stack([each.start(seed) for each, seed in zip(environments, seeds, strict=True)]))
        return [evaluation.Episode(0.0, None)] * len(seeds)

    settings, stopping = settings_of(name), set()
    evaluation._side_by_side = one_decision
    frames.FrameReplay.rows = lambda self, state: self.capacity - 1
    vectors.VectorReplay.rows = lambda self, state: self.capacity - 1
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            with contextlib.suppress(KeyboardInterrupt):
                deep.train(settings, folder, interventions={"stop": Stop()})


def in_child(what: str, name: str) -> int:
    return int(subprocess.check_output([sys.executable, __file__, what, name]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peak"]:
        train_briefly(sys.argv[2])
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)  # Linux counts in KiB.
    elif sys.argv[1:2] == ["--estimate"]:
        from primacy.deep.resources import estimate_memory

        print(estimate_memory(settings_of(sys.argv[2])).on_cpu())
    else:
        print("| Preset | Estimate, GB | Peak, GB |\n| --- | --- | --- |")
        for name in sys.argv[1:] or PRESETS:
            sizes = " | ".join(
                f"{in_child(what, name) / 1e9:.2f}" for what in ("--estimate", "--peak")
            )
            print(f"| {name} | {sizes} |", flush=True)
