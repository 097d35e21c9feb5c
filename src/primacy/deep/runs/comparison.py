"""Whether a stored run is the one that is asked for. Nothing that it names is imported."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from primacy.errors import InputError, NewerFormatError

if TYPE_CHECKING:
    from primacy.deep.settings.settings import Settings

# The settings of each intervention that was passed to `train` as an object.
Objects = Mapping[str, Mapping[str, Any]]

_REMEDY = "Choose another --out, or pass --overwrite to discard it."


def objects_of(record: Mapping[str, Any]) -> Objects:
    """Version 1 of the record lists their names alone."""
    stored = record.get("interventions", {})
    return {name: {} for name in stored} if isinstance(stored, list) else stored


def with_objects(values: Mapping[str, Any], objects: Objects) -> dict[str, Any]:
    """The objects join the `interventions`, and each of their settings is NAME.SETTING."""
    own = {f"{name}.{key}": x for name, each in objects.items() for key, x in each.items()}
    names = [*(values.get("interventions") or ()), *objects]
    return json.loads(json.dumps({**values, "interventions": names or None, **own}))


def require_same_run(
    path: Path, record: Mapping[str, Any], settings: Settings, objects: Objects
) -> None:
    """Only `steps` may be raised, and with it the settings that follow a run's length."""
    fields, stored = settings.fields(), objects_of(record)
    defaults = {name: field.default for name, field in fields.items() if field.is_optional}
    known = {name: each if stored.get(name) else {} for name, each in objects.items()}
    before = with_objects(defaults | record["settings"], stored)
    now = with_objects(settings.flat(), known)
    changed = [
        name for name in now | before if name != "steps" and before.get(name) != now.get(name)
    ]
    if settings.steps > before["steps"]:
        growing = [n for n, field in fields.items() if field.extends and before[n] and now[n]]
        changed = [n for n in changed if not (n in growing and now[n] > before[n])]
    ours = ":" not in settings.agent and not now["interventions"]
    if changed and ours and not set(changed) & set(now):
        raise NewerFormatError(f"This primacy has no setting {changed[0]}. Upgrade it to go on.")
    if changed:
        details = "; ".join(f"{n} was {before.get(n)}, not {now.get(n)}" for n in changed[:5])
        raise InputError(f"{path} holds a run with other settings ({details}). {_REMEDY}")
    if settings.steps < before["steps"]:
        raise InputError(
            f"{path} holds a run of {before['steps']} steps, which can be extended but not "
            f"shortened. {_REMEDY}"
        )
