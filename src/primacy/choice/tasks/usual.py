"""The models that a task's trials get unless others are named."""

from collections.abc import Iterable, Sequence

from primacy.choice.models.catalogue import get_models
from primacy.choice.models.model import Model
from primacy.choice.tasks.catalogue import paradigm_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials


def default_models(trials: Trials) -> str:
    """The name of what `fit_models` fits unless it is told."""
    return "usual" if paradigm_of(trials) else "ric"


def models_for(
    task: Trials | Task | None, models: str | Iterable[str | Model], settings: Sequence[str] = ()
) -> list[Model]:
    """`get_models`, where "usual" stands for those of the task, or of the task behind trials."""
    kind = paradigm_of(task) if isinstance(task, Trials) else task
    usual = kind.models if kind else ["usual"]
    given = [models] if isinstance(models, str | Model) else models
    return get_models(
        [m for each in given for m in (usual if each == "usual" else [each])], settings
    )
