"""The benchmarks of Nikishin et al. (2022), as arms of a sweep."""

from typing import Any

from primacy.deep.environments.atari_scores import RANDOM_AND_HUMAN
from primacy.deep.environments.drq_protocols import PAPER_TASKS

_SAC_TASKS = (
    "acrobot-swingup cheetah-run finger-turn_hard fish-swim hopper-hop humanoid-run "
    "humanoid-stand quadruped-run swimmer-swimmer15 walker-run"
)

SAC: dict[str, Any] = {"agents": ["sac"], "tasks": [f"dmc:{name}" for name in _SAC_TASKS.split()]}
DRQ: dict[str, Any] = {"agents": ["drq"], "tasks": [f"dmc:{name}" for name in PAPER_TASKS]}
SPR: dict[str, Any] = {"agents": ["spr"], "tasks": [f"atari:{game}" for game in RANDOM_AND_HUMAN]}
