"""The settings of resets, which choose among periodic resets, twins and automatic resets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from primacy.deep.interventions.auto_reset import AutoReset
from primacy.deep.interventions.intervention import Intervention, InterventionSettings
from primacy.deep.interventions.periodic import PeriodicReset
from primacy.deep.interventions.twins import Twins
from primacy.deep.settings.fields import checked, fields_of, setting
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.resets.reset import Reset

_SCHEDULE = ["reset_every", "reset_at", "reset_unit", "reset_limit"]


@dataclass(frozen=True, kw_only=True)
class Resets(InterventionSettings):
    """Redrawing weights, with their targets and optimiser state. The replay buffer stays.

    `twins` follows AltNet (Maheshwari et al. 2025): two agents learn from one buffer, which doubles
    the updates. When a reset falls due, the acting one is reset and the other takes over.

    Under `auto`, a redrawn challenger learns from the buffer, practises for one episode, and plays
    on while its mean return beats the incumbent's latest. It takes over if it also beats the
    incumbent's next episodes. Otherwise the next challenge waits half as long again. `events.csv`
    explains each `delay`, `challenge`, `dismissal` and `handover`.
    """

    reset: Literal["off", "periodic", "twins", "auto"] = setting(
        "off",
        "periodic: as the preset does. twins: two agents take turns, on the same schedule. "
        "auto: a fresh challenger takes over if it plays better.",
    )
    reset_every: int | None = setting(None, "Reset with this period, in steps by default.", 1)
    reset_at: tuple[int, ...] = setting((), "Reset at these moments.", 1)
    reset_unit: Literal["steps", "updates"] = setting("steps", "What reset times count.")
    reset_limit: int | None = setting(None, "Stop after this many resets.", 1, extends=True)
    reset_last_layers: int | None = setting(None, "Reset this many last layers of each network.", 1)
    reset_parameters: tuple[str, ...] = setting((), "Reset only these, such as 'critic_*'.")
    reset_strength: tuple[str, ...] = setting(
        (), "Shrink and perturb by a share from 0 to 1, or by PATTERN=SHARE for each part."
    )
    reset_keep_optimizer: bool = setting(False, "Leave the optimiser state alone in a reset.")
    reset_clear_buffer: bool = setting(False, "Also empty the replay buffer in a reset.")
    reset_budget: float = setting(
        0.2, "For auto: the most extra updates, as a share of the run's own.", high=10, above=0
    )
    reset_eval_episodes: int = setting(
        0, "Episodes that score the agent around each reset.", 0, 1_000, incidental=True
    )

    def check(self, settings: Settings) -> None:
        if self.reset == "auto" and (given := _changed(vars(self), _SCHEDULE)):
            raise InputError(
                f"reset auto keeps no schedule. Remove {given[0]}, or use reset periodic."
            )
        if self.reset != "auto" and _changed(vars(self), ["reset_budget"]):
            raise InputError("reset_budget has an effect only with reset auto. Remove it.")
        if self.reset_clear_buffer and self.reset != "periodic":
            raise InputError(
                f"reset {self.reset} learns from the buffer. Remove reset_clear_buffer."
            )
        if self.reset in ("periodic", "twins") and not (self.reset_every or self.reset_at):
            raise InputError(f"reset {self.reset} needs a schedule. Give reset_every or reset_at.")

    def build(self, settings: Settings) -> Intervention | None:
        reset, episodes = self.as_reset(), self.reset_eval_episodes
        return {
            "periodic": PeriodicReset(reset, self.reset_clear_buffer, episodes),
            "twins": Twins(reset, episodes),
            "auto": AutoReset(reset, settings.warmup_steps, self.reset_budget, episodes),
        }.get(self.reset)

    def as_reset(self) -> Reset:
        return Reset(
            every=self.reset_every,
            at=self.reset_at,
            unit=self.reset_unit,
            limit=self.reset_limit,
            last_layers=self.reset_last_layers,
            parameters=self.reset_parameters or None,
            strength=dict(map(_strength_of, self.reset_strength)),
            keep_optimizer=self.reset_keep_optimizer,
        )

    def idle_until(self, settings: Settings) -> int:
        learning = math.inf if self.reset == "periodic" else settings.warmup_steps
        first = min([learning, self.reset_every or math.inf, *self.reset_at])
        return 0 if self.reset_unit == "updates" else int(first)

    def unlabelled(self, settings: Settings) -> list[str]:
        """The preset's own resets vary by task, and must not split an agent."""
        s, algorithm, fields = settings, settings.hyperparameters, fields_of(Resets)
        details = [name for name in _DETAILS if not fields[name].incidental]
        if s.preset in algorithm.presets:
            usual = overlay(algorithm.preset(s.preset, s.task, s.action_repeat), {"reset": s.reset})
            wanted = {name: usual.get(name, fields[name].default) for name in details}
            if all(
                callable(x) or checked(fields[n], x) == getattr(s, n) for n, x in wanted.items()
            ):
                return ["reset", *details] if self.reset == "off" else details
        implied = ["reset"] if self.reset == "periodic" else []
        return [*implied, *set(details) - set(_changed(vars(self), details))]

    def warnings(self, settings: Settings) -> list[str]:
        last = settings.decisions - 1
        now = (
            last * settings.action_repeat
            if self.reset_unit == "steps"
            else settings.updates_by(last)
        )
        if self.reset in ("periodic", "twins") and not self.as_reset().count(now):
            return ["No reset falls before the end of this run. Lower reset_every, or raise steps."]
        return []


_DETAILS = [name for name in fields_of(Resets) if name != "reset"]


def overlay(preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The user's times replace the preset's schedule, and their layers its selection."""
    scheduled = given.get("reset_every") or given.get("reset_at")
    mode = given.get("reset", "periodic" if scheduled else preset.get("reset", "off"))
    if mode == "off" and (useless := _changed(given, _DETAILS)):
        raise InputError(
            f"{useless[0]} has no effect while resets are off. "
            "Ask for them with reset_every, reset_at or reset periodic."
        )
    dropped = _DETAILS if mode == "off" else _SCHEDULE if scheduled or mode == "auto" else []
    if given.get("reset_last_layers") or given.get("reset_parameters"):
        dropped = [*dropped, "reset_last_layers", "reset_parameters", "reset_strength"]
    kept = {name: value for name, value in preset.items() if name not in dropped}
    return kept | given | {"reset": mode}


def spelled_strengths(given: dict[str, Any]) -> dict[str, Any]:
    """With `reset_strength` as entries `PATTERN=SHARE`, from a share, a mapping or a list."""
    if (shares := given.get("reset_strength")) is None:
        return given
    if isinstance(shares, Mapping):
        shares = [f"{pattern}={share}" for pattern, share in shares.items()]
    entries = checked(fields_of(Resets)["reset_strength"], shares)
    return given | {"reset_strength": ["{}={}".format(*_strength_of(entry)) for entry in entries]}


def _strength_of(entry: str) -> tuple[str, float]:
    pattern, _, share = entry.rpartition("=")
    try:
        return pattern or "*", float(share)
    except ValueError:
        raise InputError(f"reset_strength takes SHARE or PATTERN=SHARE, not {entry!r}.") from None


def _changed(values: Mapping[str, Any], names: list[str]) -> list[str]:
    return [n for n in names if n in values and values[n] != fields_of(Resets)[n].default]
