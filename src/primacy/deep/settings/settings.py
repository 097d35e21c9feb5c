"""Everything that decides the course of one run."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Literal

from primacy.deep.settings.fields import BELOW_ONE, POSITIVE, fields_of, setting
from primacy.errors import InputError
from primacy.resets.measures import UPDATES_BETWEEN_DIAGNOSES
from primacy.resets.reset import Reset

# Steps and updates are counted in 32 bits on the device.
MOST = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A run's settings. Make one with `configure`, which fills in a preset and checks it.

    Steps are always the benchmark's own: a decision with action repeat 4 counts as 4 steps.
    `hyperparameters` holds the settings that only this agent has.
    """

    agent: str
    task: str
    preset: str
    hyperparameters: Any

    seed: int = setting(0, "Decides the weights, the batches and the episodes.", 0, MOST)
    steps: int = setting(1_000_000, "Length of the run. Raise it to extend a run.", 1, MOST)
    action_repeat: int = setting(1, "Steps for which each action is held.", 1)
    warmup_steps: int = setting(10_000, "Act at random, without updates, before this step.", 0)
    replay_ratio: float = setting(1.0, "Gradient updates for each decision.", POSITIVE)
    batch_size: int = setting(256, "Transitions in each update.", 1, 65_536)
    buffer_size: int = setting(1_000_000, "Most transitions that replay keeps.", 1, MOST)
    buffer_from: str | None = setting(None, "Start with the replay buffer of this run folder.")
    discount: float = setting(0.99, "Discount for each decision.", 0, 1)
    n_step: int = setting(1, "Decisions in each bootstrapped target.", 1, 1_000)
    eval_every: int = setting(5_000, "Steps between evaluations.", 1)
    eval_episodes: int = setting(10, "Episodes in each evaluation; 0 for none.", 0, 1_000)
    log_every: int = setting(1_000, "Steps between rows of metrics.csv.", 1)

    reset: Literal["off", "periodic", "twins", "auto"] = setting(
        "off",
        "periodic: as the preset does. twins: two agents take turns, on the same schedule. "
        "auto: a fresh challenger takes over if it plays better.",
    )
    reset_every: int | None = setting(None, "Reset with this period, in steps by default.", 1)
    reset_at: tuple[int, ...] = setting((), "Reset at these moments.", 1)
    reset_unit: Literal["steps", "updates"] = setting("steps", "What reset times count.")
    reset_limit: int | None = setting(None, "Stop after this many resets.", 1)
    reset_last_layers: int | None = setting(None, "Reset this many last layers of each network.", 1)
    reset_parameters: tuple[str, ...] = setting((), "Reset only these, such as 'critic_*'.")
    reset_strength: tuple[str, ...] = setting(
        (), "Shrink and perturb by a share from 0 to 1, or by PATTERN=SHARE for each part."
    )
    reset_keep_optimizer: bool = setting(False, "Leave the optimiser state alone in a reset.")
    reset_clear_buffer: bool = setting(False, "Also empty the replay buffer in a reset.")
    reset_budget: float = setting(
        0.2, "For auto: the most extra updates, as a share of the run's own.", POSITIVE, 10
    )
    reset_eval_episodes: int = setting(
        0, "Episodes that measure the return just before and just after each reset.", 0, 1_000
    )

    prime_updates: int = setting(0, "Heavy priming: extra updates on the first transitions.", 0)
    prime_transitions: int = setting(100, "How many transitions heavy priming uses.", 1)

    redo_every_updates: int | None = setting(None, "ReDo: recycle dormant units this often.", 1)
    redo_threshold: float = setting(0.1, "ReDo: the highest score of a dormant unit.", 0, BELOW_ONE)
    l2_init_rate: float = setting(
        0.0, "Share of the way back to the initial weights that each update goes.", 0, BELOW_ONE
    )

    diagnose: bool = setting(False, "Log plasticity diagnostics every 10,000 updates.")
    diagnose_every: int | None = setting(None, "Log them with this period in steps instead.", 1)

    @property
    def decisions(self) -> int:
        """The length of the run, in actions chosen."""
        return self.steps // self.action_repeat

    @property
    def warmup_decisions(self) -> int:
        """The decisions that are random and are followed by no update."""
        return max(0, math.ceil(self.warmup_steps / self.action_repeat) - 1)

    @property
    def buffer_capacity(self) -> int:
        """The transitions that replay has room for."""
        return self.buffer_size if self.buffer_from else min(self.buffer_size, self.decisions)

    @property
    def diagnosis_period(self) -> int | None:
        """Steps between rows of `diagnostics.csv`, if they are asked for."""
        usual = math.ceil(UPDATES_BETWEEN_DIAGNOSES / self.replay_ratio) * self.action_repeat
        return self.diagnose_every or (usual if self.diagnose else None)

    def updates_by(self, decisions: int) -> int:
        """The updates that the replay ratio has called for after so many decisions."""
        return math.floor(max(0, decisions - self.warmup_decisions) * self.replay_ratio + 1e-9)

    def as_reset(self) -> Reset:
        """The `Reset` that the `reset_*` settings spell."""
        return Reset(
            every=self.reset_every,
            at=self.reset_at,
            unit=self.reset_unit,
            limit=self.reset_limit,
            last_layers=self.reset_last_layers,
            parameters=self.reset_parameters or None,
            strength=dict(map(strength_of, self.reset_strength)),
            keep_optimizer=self.reset_keep_optimizer,
        )

    def flat(self) -> dict[str, Any]:
        """Every setting by name. `configure(**settings.flat())` gives these settings back."""
        names = ["agent", "task", "preset", *fields_of(Settings)]
        own = dataclasses.asdict(self.hyperparameters)
        return {name: getattr(self, name) for name in names} | own


def strength_of(entry: str) -> tuple[str, float]:
    pattern, _, share = entry.rpartition("=")
    try:
        return pattern or "*", float(share)
    except ValueError:
        raise InputError(f"reset_strength takes SHARE or PATTERN=SHARE, not {entry!r}.") from None
