"""Which columns play which role."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables.table import Table, name_key

# What these flags can name besides a column. A real column of the same name comes first.
FILE, FOLDER, RESTART = "(file)", "(folder)", "(restart)"
_IMPLIED = {"participant": (FILE, FOLDER), "block": (FILE, FOLDER, RESTART)}
_IMPLIED |= dict.fromkeys(("problem", "condition", "trial"), (FILE, FOLDER))
_JSPSYCH_OWN = {"trial_index", "response", "key_press", "button_pressed"}


@dataclass(frozen=True)
class Columns:
    """The columns for each role; none where the table has none. `reward` has each term's sign."""

    participant: tuple[str, ...]
    block: tuple[str, ...]
    problem: tuple[str, ...]
    condition: tuple[str, ...]
    trial: tuple[str, ...]
    choice: str
    reward: dict[str, int]


def find_columns(table: Table, settings: Settings) -> Columns:
    """The columns that `settings` names, and for the other roles those with a usual name."""
    roles = ("choice", "participant", "trial", "block", "problem", "condition")
    found = {r: named(table, text, r) for r in roles if (text := getattr(settings, r)) is not None}
    if settings.two_stages and "choice" not in found:
        first = matching(table, names.FIRST_CHOICES)
        found |= {"choice": tuple(first)} if first else {}
    for role in roles:
        if role not in found:
            # One column can well be both the condition and a part of the problem or block.
            rivals = roles[:4] if role in roles[:4] else ()
            found[role] = _usual(table, role, {c for r in rivals for c in found.get(r, ())})
    if len(found["choice"]) != 1:
        raise _not_found(table, "choice", "Name the one column with --choice.")
    if settings.block is not None and not found["block"] and settings.trial is None:
        found["trial"] = _through_blocks(table, found["trial"])
    (choice,) = found.pop("choice")
    return Columns(**found, choice=choice, reward=_reward_terms(table, settings))


def participant_columns(table: Table, settings: Settings) -> tuple[str, ...]:
    given = settings.participant
    return _usual(table, "participant") if given is None else named(table, given, "participant")


def named(table: Table, text: str, role: str = "") -> tuple[str, ...]:
    """The columns in a comma-separated list."""
    if text.strip() in table.columns:
        return (text.strip(),)
    if text.strip().lower() in ("", "none"):
        return ()
    return tuple(_column(table, part.strip(), role) for part in text.split(","))


def matching(table: Table, keys: Collection[str]) -> list[str]:
    return [name for name in table.columns if name_key(name) in keys]


def could_be_choice(name: str, settings: Settings) -> bool:
    if settings.choice is not None:
        return name_key(name) == name_key(settings.choice)
    if name_key(name) in (names.FIRST_CHOICES if settings.two_stages else ["level1choice"]):
        return True
    return name.endswith(".keys") or any(name_key(name) in tier for tier in names.USUAL["choice"])


def is_jspsych(table: Table) -> bool:
    return {"trial_type", "trial_index"} <= set(table.columns)


def psychopy_loops(table: Table) -> list[str]:
    """The columns that count the passes through each of PsychoPy's loops."""
    return [name for name in table.columns if name.endswith(".thisN")]


def _column(table: Table, name: str, role: str) -> str:
    if f"({name})" in _IMPLIED.get(role, ()) and not matching(table, [name]):
        return f"({name})"
    return table.column(name)


def _usual(table: Table, role: str, taken: Collection[str] = ()) -> tuple[str, ...]:
    tiers = [matching(table, tier) for tier in names.USUAL[role]]
    if is_jspsych(table):  # It fills these in for every screen, so a lab's own columns go first.
        own = [name for tier in tiers for name in tier if name in _JSPSYCH_OWN]
        tiers = [*([name for name in tier if name not in own] for tier in tiers), own]
    if role == "choice":
        tiers += _key_columns(table)
    for tier in tiers:
        found = [name for name in tier if name not in taken and not table.missing(name).all()]
        found = [name for name in found if not _implausible(table, name, role)]
        if len(found) > 1:
            raise _ambiguous(table, role, found)
        if found:
            return tuple(found)
    return ()


def _implausible(table: Table, name: str, role: str) -> bool:
    """Row numbers called id, and a trial_id of words."""
    cells = table.cells[name]
    if role == "participant":
        return name_key(name) == "id" and len(cells) > 1 and cells.is_unique
    return role == "trial" and not cells.str.contains("[0-9]").any()


def _key_columns(table: Table) -> list[list[str]]:
    """PsychoPy's responses with several keys, and then those whose one key is often withheld.

    That leaves out its press-space-to-go-on, which is on few rows or on nearly all.
    """
    keys = {n: table.cells[n][~table.missing(n)] for n in table.columns if n.endswith(".keys")}
    several = [name for name, pressed in keys.items() if pressed.nunique() > 1]
    return [several, [name for name, each in keys.items() if 0.1 < len(each) / len(table) < 0.9]]


def _through_blocks(table: Table, trial: tuple[str, ...]) -> tuple[str, ...]:
    """Where learning carries across numbered blocks, their numbers still order the trials."""
    outer = [*matching(table, names.RUNS), *_usual(table, "block", trial)]
    numbered = [name for name in outer if np.isfinite(table.numbers(name, strict=False)).any()]
    return (*numbered, *trial) if trial else ()


def _reward_terms(table: Table, settings: Settings) -> dict[str, int]:
    if settings.reward is not None:
        return _sum_of(table, settings.reward)
    gains, losses = matching(table, names.GAINS), matching(table, names.LOSSES)
    if usual := _usual(table, "reward"):
        if len(gains) == len(losses) == 1 and name_key(usual[0]) not in names.USUAL["reward"][0]:
            _refuse_unless_net(table, usual[0], _net(table, gains[0], losses[0]))
        return {usual[0]: 1}
    if settings.payoffs or settings.forgone:
        return {}
    if len(gains) == len(losses) == 1:
        return _net(table, gains[0], losses[0])
    if len(gains) == 1 and not losses:
        return {gains[0]: 1}
    raise _not_found(
        table, "reward", "Name it with --reward, or each option's payoff with --payoffs."
    )


def _net(table: Table, gain: str, loss: str) -> dict[str, int]:
    return {gain: 1, loss: 1 if (table.numbers(loss, strict=False) < 0).any() else -1}


def _refuse_unless_net(table: Table, column: str, terms: dict[str, int]) -> None:
    """Beside gains and losses, a column such as `money` is often the running total."""
    net = sum(sign * table.numbers(name, strict=False) for name, sign in terms.items())
    if (differ := np.abs(table.numbers(column, strict=False) - net) > 1e-9).any():
        written = "".join("-+"[sign > 0] + name for name, sign in terms.items())[1:]
        problem = f"is not {written}, and either could be the reward. Choose one with --reward."
        raise table.error(int(differ.argmax()), column, problem)


def _sum_of(table: Table, text: str) -> dict[str, int]:
    if text.strip() in table.columns:
        return {text.strip(): 1}
    if "," in text:
        raise InputError(
            f"--reward {text} names several columns. For their sum, write "
            f"{text.replace(',', '+')}. For one payoff an option, use --payoffs."
        )
    terms: dict[str, int] = {}
    for added in filter(str.strip, text.split("+")):
        first, *taken = [added] if added.strip() in table.columns else added.split("-")
        terms |= {table.column(first): 1} if first.strip() else {}
        terms |= {table.column(name): -1 for name in taken}
    if not terms:
        raise _not_found(table, "reward", "Name it with --reward.")
    return terms


def _not_found(table: Table, role: str, remedy: str) -> InputError:
    return InputError(
        f"{table.name}: found no {role} column among {listing(table.columns, 70)}. {remedy}"
    )


def _ambiguous(table: Table, role: str, found: Iterable[str]) -> InputError:
    cells = table.cells[list(found)]
    differ = cells.ne(cells.iloc[:, 0], axis=0).any(axis=1).to_numpy()
    row = int(np.argmax(differ * (1 + cells.ne("").sum(axis=1).to_numpy())))
    shown = " and ".join(f"{name!r} (here {cell[:40]!r})" for name, cell in cells.iloc[row].items())
    return InputError(
        f"{table.place(row)}: the columns {shown} could each be the {role}. "
        f"Choose one with --{role}."
    )
