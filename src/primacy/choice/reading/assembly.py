"""From a table whose rows are trials to the columns of `Trials`."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.reading import extras, offers, rewards, schedule
from primacy.choice.reading.columns import Columns
from primacy.choice.reading.contexts import context_columns, read_contexts
from primacy.choice.reading.forced import read_forced
from primacy.choice.reading.labels import identifiers, respelled
from primacy.choice.reading.options import Choices
from primacy.choice.reading.settings import Settings
from primacy.choice.reading.stages import read_stages
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables.table import Table, name_key


@dataclass
class Assembly:
    """The columns of `Trials` so far, in the table's order, and the `roles` of the file's.

    `spent` are the file's columns of which `Trials` then holds everything, and `others` the rest.
    """

    offers: offers.Offers
    columns: dict[str, Any] = field(default_factory=dict)
    by_option: dict[str, schedule.ByOption] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    spent: set[str] = field(default_factory=set)
    others: list[str] = field(default_factory=list)

    def add(self, role: str, values: Any, *sources: str) -> None:
        """A file's column keeps its own name too, unless that is the role's."""
        self.columns[role] = values
        self.roles[role] = ", ".join(sources)
        self.spent.update(name for name in sources if name_key(name) == role and not sources[1:])

    def covariates(self, table: Table, person: pd.Series) -> pd.DataFrame:
        names = [name for name in ("condition", *self.others) if name in self.columns]
        rows = pd.DataFrame({name: self.columns[name] for name in names}, person.index)
        return extras.constant_columns(table, rows, person)

    def frame(self, played: pd.DataFrame, labels: tuple[str, ...]) -> pd.DataFrame:
        """`played`, whose index gives each row's position in the table, with all the columns."""
        order = played.index.to_numpy()
        parts = [played.join(pd.DataFrame(self.columns)).reset_index(drop=True)]
        if self.offers.offered is not None:
            names = [f"offered_{label}" for label in labels]
            parts.append(pd.DataFrame(self.offers.offered[order], columns=names))
        parts += [each.frame(f"{kind}_", labels, order) for kind, each in self.by_option.items()]
        return pd.concat(parts, axis=1)


def assemble(
    table: Table,
    columns: Columns,
    choices: Choices,
    block: np.ndarray,
    settings: Settings,
    notes: list[str],
) -> Assembly:
    """`block` numbers each row's block through the whole table."""
    parts = Assembly(offers.read_offers(table, columns, choices, block, settings, notes))
    parts.roles |= parts.offers.roles
    parts.spent |= {f"offered_{label}" for label in choices.labels if not parts.offers.roles}
    _add_outcomes(parts, table, columns, choices, settings, notes)
    _add_schedule(parts, table, choices, settings)
    _add_design(parts, table, columns, settings, notes)
    _add_forced(parts, table, columns, choices, settings, notes)
    taken = {columns.choice, *choices.slot_columns, *parts.spent, *parts.roles.values()}
    taken -= {*columns.problem, *columns.condition} - {columns.choice}
    context = parts.offers.context or context_columns(
        table, columns, choices, parts.offers.codes, block, taken, settings, notes
    )
    if context:
        labels = read_contexts(table, context, choices.codes >= 0)
        parts.add("context", respelled(labels, "context", settings, notes), *context)
    roles = (columns.participant, columns.block, columns.trial, [columns.choice], [*columns.reward])
    parts.spent.update(each[0] for each in roles if len(each) == 1)
    others = extras.other_columns(table, parts.spent, choices.labels, notes)
    parts.columns, parts.others = parts.columns | others, list(others)
    return parts


def _add_outcomes(
    parts: Assembly,
    table: Table,
    columns: Columns,
    choices: Choices,
    settings: Settings,
    notes: list[str],
) -> None:
    stages = read_stages(table, columns, choices, settings, notes)
    hidden, shown = schedule.read_payoffs(table, choices, parts.offers.offered, settings, notes)
    finished = np.where(stages.choice != "", choices.codes, -1) if stages else choices.codes
    reward = rewards.read_rewards(table, columns, finished, hidden or shown, settings, notes)
    unpaid = (finished >= 0) & np.isnan(reward)
    codes = np.where(unpaid & (settings.missing_reward == "missed"), -1, choices.codes)
    stakes = rewards.stakes(table, settings, notes)
    parts.columns["choice"] = pd.Categorical.from_codes(codes, choices.labels)
    parts.columns["reward"] = reward * stakes
    if stages:
        parts.roles |= stages.roles
        parts.spent.update(stages.roles.values())
        for role, cells in (("state", stages.state), ("second_choice", stages.choice)):
            parts.columns[role] = cells.where((cells != "") & (codes >= 0))
    for role, (name, values) in rewards.gain_and_loss(table, reward).items():
        parts.columns[role] = values * stakes
        parts.spent.add(name)
    if hidden:
        parts.by_option["payoff"] = hidden.with_chosen(codes, reward).times(stakes)
        parts.roles["payoffs"] = ",".join(hidden.columns)
    if shown:  # Where no feedback was given, none was given about the other options either.
        seen = np.where(unpaid, np.nan, stakes)
        parts.by_option["forgone"] = shown.with_chosen(codes, reward).times(seen)
        parts.roles["forgone"] = ",".join(shown.columns)
    parts.spent.update(name for each in (hidden, shown) if each for name in each.columns)


def _add_schedule(parts: Assembly, table: Table, choices: Choices, settings: Settings) -> None:
    arms = _second_stage_arms(parts) if settings.two_stages and settings.probabilities else ()
    paying = replace(choices, labels=arms, slots={}) if arms else choices
    if chances := schedule.read_probabilities(table, paying, settings):
        parts.columns |= {f"probability_{arm}": chances.of(code) for code, arm in enumerate(arms)}
        parts.by_option |= {} if arms else {"probability": chances}
        parts.roles["probabilities"] = ",".join(chances.columns)
        parts.spent.update(chances.columns)
    if better := schedule.read_better(table, choices, settings):
        parts.add("better", *better)


def _second_stage_arms(parts: Assembly) -> tuple[str, ...]:
    """`STATE_LABEL` for each second choice in each state."""
    stages = (natural_order(parts.columns[role].dropna()) for role in ("state", "second_choice"))
    return tuple(map("_".join, product(*stages)))


def _add_design(
    parts: Assembly, table: Table, columns: Columns, settings: Settings, notes: list[str]
) -> None:
    if columns.problem:
        parts.add("problem", identifiers(table, columns.problem, "problem"), *columns.problem)
    if columns.condition:
        levels = identifiers(table, columns.condition, "condition")
        parts.add("condition", respelled(levels, "condition", settings, notes), *columns.condition)
    if "p_high" in table.cells:
        chance = table.numbers("p_high", strict=False)
        if ((chance >= 0) & (chance <= 1)).all():
            parts.columns["p_high"] = chance
            parts.spent.add("p_high")


def _add_forced(
    parts: Assembly,
    table: Table,
    columns: Columns,
    choices: Choices,
    settings: Settings,
    notes: list[str],
) -> None:
    made = choices.codes >= 0
    if found := read_forced(table, columns, made, settings):
        parts.add("forced", *found)
    if choices.slots and settings.forced != "none" and parts.offers.offered is not None:
        alone = made & (parts.offers.offered.sum(axis=1) == 1)
        if alone.any():
            notes.append(f"{alone.sum():,} trials with one option on offer count as forced.")
            parts.columns["forced"] = alone | parts.columns.get("forced", False)
    if "forced" in parts.columns and parts.columns["forced"][made].all():
        raise InputError(f"{table.name}: every choice counts as forced. Check --forced.")
