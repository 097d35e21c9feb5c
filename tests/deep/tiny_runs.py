"""One tiny configuration that the tests share, so that it is compiled once."""

import numpy as np

from primacy.deep import configure

TINY = {
    "steps": 300,
    "warmup_steps": 50,
    "eval_every": 100,
    "eval_episodes": 1,
    "log_every": 70,
    "replay_ratio": 2,
    "batch_size": 8,
    "buffer_size": 300,
    "hidden_width": 8,
    "n_step": 2,
}


def tiny(task="gym:Pendulum-v1", **overrides):
    return configure("sac", task, "small", **TINY | overrides)


def flags(**overrides):
    pairs = (TINY | overrides).items()
    options = [text for n, value in pairs for text in (f"--{n.replace('_', '-')}", str(value))]
    return ["train", "sac", "gym:Pendulum-v1", "--preset", "small", *options]


def final(folder, *parts):
    """The arrays of the newest checkpoint that lie under `parts`."""
    with np.load(max((folder / "checkpoints").glob("*.npz"))) as archive:
        return {n: archive[n] for n in archive.files if n.startswith(parts)}


def assert_same_run(one, other):
    parts = ("learner", "replay", "episode", "interventions", "sums")
    assert len(final(one, *parts)) > 90
    np.testing.assert_equal(final(one, *parts), final(other, *parts))
    for table in {"evaluations.csv", *(path.name for path in one.glob("*.csv"))} - {"timing.csv"}:
        assert (one / table).read_text() == (other / table).read_text()
