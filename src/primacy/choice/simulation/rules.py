"""A task's functions, called with checks that run once, when they are compiled."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.choice.tasks.task import Columns, Task
from primacy.errors import InputError

MISSED = -1
_BY_OPTION = ("payoff", "offered", "shown")


@dataclass(frozen=True)
class Rules:
    """A task without its arrays. Equal rules share their compiled code."""

    start: Callable[..., Any] | None
    present: Callable[..., Columns] | None
    respond: Callable[..., tuple[Any, Columns]] | None
    options: int
    draws: int
    labels: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def of(cls, task: Task) -> "Rules":
        labels = tuple((name, tuple(each)) for name, each in task.labels.items())
        return cls(task.start, task.present, task.respond, len(task.options), task.draws, labels)

    @property
    def stages(self) -> int:
        return 2 if "second_choice" in dict(self.labels) else 1

    @property
    def needs(self) -> dict[str, int]:
        """How many uniform numbers a trial takes, by purpose."""
        return {
            "choice": self.stages,
            "present": self.draws * bool(self.present),
            "respond": self.draws * bool(self.respond) * self.stages,
            "start": self.draws * bool(self.start),
        }

    def started(self, settings: Any, row: Columns, random: Any) -> Any:
        """The state when a block starts."""
        if not self.start:
            return None
        return jax.tree.map(jnp.asarray, self._call("start", settings, row, random))

    def presented(self, settings: Any, state: Any, row: Columns, random: Any) -> Columns:
        if not self.present:
            return {}
        columns = self._call("present", settings, state, row, random)
        if not isinstance(columns, Mapping):
            raise InputError("A task's `present` must return a dict of columns.")
        return self._checked(columns)

    def answered(
        self, settings: Any, state: Any, trial: Columns, choice: Any, random: Any, stage: int
    ) -> tuple[Any, Columns]:
        """The state and columns after a choice. A miss leaves the one, and empties the other."""
        if not self.respond:
            raise InputError("A task with two stages needs `respond`.")
        own = random[(stage - 1) * self.draws : stage * self.draws]
        answer = self._call(
            "respond", settings, state, trial | {"stage": stage}, choice.clip(0), own
        )
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
            raise InputError("A task's `respond` must return its state and a dict of columns.")
        after, columns = jax.tree.map(jnp.asarray, answer[0]), self._checked(answer[1])
        if (needed := "reward" if stage == self.stages else "state") not in columns:
            raise InputError(f"The task's `respond` returns no {needed!r}. Add it to the columns.")
        if _form(after) != _form(state):
            raise InputError(
                f"The task's state starts as {_form(state)}, and becomes {_form(after)}. "
                "Keep its names, shapes and types."
            )
        coded, made = {"better", *dict(self.labels)}, choice >= 0
        return jax.tree.map(lambda a, b: jnp.where(made, a, b), after, state), {
            name: jnp.where(made, value, MISSED if name in coded else jnp.nan)
            for name, value in columns.items()
        }

    def _call(self, name: str, *arguments: Any) -> Any:
        function = getattr(self, name)
        try:
            # JAX would repeat the last number for an index past the end. NumPy refuses.
            with suppress(TypeError, AttributeError):
                jax.eval_shape(lambda: function(*arguments[:-1], np.full(self.draws, 0.5)) is None)
            return function(*arguments)
        except IndexError as error:
            raise InputError(
                f"The task's `{name}` failed: {error}. If it needs more than {self.draws} random "
                "numbers, raise `draws`."
            ) from error
        except KeyError as error:
            raise InputError(f"The task's `{name}` finds no column or setting {error}.") from error
        except jax.errors.JAXTypeError as error:
            raise InputError(
                f"The task's `{name}` treats a JAX array as a Python or NumPy value. Use jnp "
                "functions, and jnp.where in place of `if`."
            ) from error

    def _checked(self, columns: Mapping[str, Any]) -> Columns:
        arrays = {name: jnp.asarray(value) for name, value in columns.items()}
        for name, array in arrays.items():
            if name in _BY_OPTION and array.shape != (self.options,):
                raise InputError(f"The task's {name!r} must be numbers, one for each option.")
            if name in ("reward", "context", "state", "better") and array.shape:
                raise InputError(f"The task's {name!r} must be one number.")
        if "context" in arrays and "context" not in dict(self.labels):
            raise InputError('A task with contexts must name them: labels={"context": [...]}.')
        return arrays


def _form(state: Any) -> Any:
    return jax.tree.map(lambda array: f"{array.dtype}{list(array.shape)}", state)
