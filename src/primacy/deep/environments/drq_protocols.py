"""How Nikishin et al. (2022) trained DrQ on each task, by their released curves."""

from typing import NamedTuple


class Protocol(NamedTuple):
    steps: int
    action_repeat: int
    reset_every: int


_GROUPS = {
    "cartpole-balance cartpole-balance_sparse finger-spin walker-stand walker-walk": Protocol(
        500_000, 2, 50_000
    ),
    "cartpole-swingup": Protocol(500_000, 8, 200_000),
    "hopper-stand pendulum-swingup": Protocol(1_000_000, 2, 100_000),
    "acrobot-swingup cartpole-swingup_sparse finger-turn_easy finger-turn_hard hopper-hop "
    "quadruped-run quadruped-walk reacher-hard walker-run": Protocol(2_000_000, 2, 200_000),
    "cheetah-run reacher-easy": Protocol(2_000_000, 4, 400_000),
}
PAPER_TASKS = {name: each for names, each in _GROUPS.items() for name in names.split()}
