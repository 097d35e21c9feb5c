"""A reset as a value: when, which parameters, and how far. It knows no framework."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any, Literal

from primacy.errors import InputError

# A network is the names of its layers, from input to output.
Network = Sequence[str]
# Patterns, or a predicate on the name.
Parameters = str | Sequence[str] | Callable[[str], bool]


@dataclass(frozen=True, kw_only=True)
class Reset:
    """Redraw some parameters, together with their targets and their optimiser state.

    Parameters have dotted names, such as `critic.layers.2.weight`. A pattern is a glob, and
    matches a whole name or any part of it that ends before a dot. With neither `last_layers`
    nor `parameters`, everything is selected; with both, what satisfies both.

    Attributes:
        every: The period, counted from zero.
        at: Single moments, beside or instead of a period.
        unit: Whether `every` and `at` count environment steps or gradient updates.
        limit: Stop after this many resets.
        last_layers: Select this many layers at the output end of each network. A normalisation
            belongs to the weights before it.
        parameters: Select by patterns, or by a predicate on the name.
        strength: How far to move, θ ← (1 - strength) θ + strength θ_fresh. Below 1 this is
            shrink and perturb, and 0 restarts only the optimiser. A mapping gives parts their
            own strength: the first pattern that matches decides, and other selected ones get 1.
        keep_optimizer: Leave the optimiser state as it is. This is for ablations.

    >>> reset = Reset(every=200_000, last_layers=1)
    >>> reset.count(450_000)
    2
    """

    every: int | None = None
    at: Sequence[int] = ()
    unit: Literal["steps", "updates"] = "steps"
    limit: int | None = None
    last_layers: int | None = None
    parameters: Parameters | None = None
    strength: float | Mapping[str, float] = 1.0
    keep_optimizer: bool = False

    def __post_init__(self) -> None:
        moments = tuple(self.at) if isinstance(self.at, Iterable) else (self.at,)
        object.__setattr__(self, "at", moments)
        counts = [("every", self.every), ("limit", self.limit), ("last_layers", self.last_layers)]
        for name, count in [*counts, *(("at", moment) for moment in self.at)]:
            if count is not None and not (_is_number(count) and count >= 1 and count % 1 == 0):
                raise InputError(
                    f"A reset's `{name}` must be a whole number above 0, not {count!r}."
                )
        if self.unit not in ("steps", "updates"):
            raise InputError(f"A reset's `unit` is 'steps' or 'updates', not {self.unit!r}.")
        for strength in self._strengths().values():
            if not (_is_number(strength) and 0 <= strength <= 1):
                raise InputError(f"A reset's `strength` must lie in [0, 1], not {strength!r}.")

    def count(self, now: Any) -> Any:
        """How many resets have fallen due by `now`, which is in `unit`. It may be a JAX tracer."""
        extra = {int(at) for at in self.at if not self.every or at % self.every}
        periodic = now // int(self.every) if self.every else 0
        due = periodic * (now > 0) + sum(1 * (now >= at) for at in extra)
        return due if self.limit is None else due - (due > self.limit) * (due - int(self.limit))

    def is_due(self, now: Any, since: Any = None) -> Any:
        """Whether a reset falls after `since` and by `now`. By default: exactly at `now`."""
        if not self.every and not self.at:
            raise InputError("This reset has no schedule. Give it `every` or `at`.")
        return self.count(now) > self.count(now - 1 if since is None else since)

    def select(
        self, names: Iterable[str], networks: Sequence[Network] | None = None
    ) -> dict[str, float]:
        """The strength for each selected name. Selecting nothing is an error.

        Without `networks`, the names are one network whose layers come in the order given.
        """
        names = list(names)
        return self.select_by_depth(names, lambda: _depths(names, networks))

    def select_by_depth(
        self, names: Iterable[str], depths: Callable[[], Mapping[str, int]]
    ) -> dict[str, float]:
        """`select`, where `depths()` is 1 for the last layers, 2 for those before, and so on."""
        names = list(names)
        chosen = self._by_name(names)
        if self.last_layers is not None:
            last = {name for name, depth in depths().items() if depth <= self.last_layers}
            chosen = [name for name in chosen if name in last]
        if not chosen:
            raise InputError(f"This selects nothing. {_listing(names)}")
        strengths = self._strengths()
        _require_matches(strengths, chosen)
        return {
            name: next((float(s) for part, s in strengths.items() if matches(name, part)), 1.0)
            for name in chosen
        }

    def _by_name(self, names: list[str]) -> list[str]:
        if self.parameters is None:
            return names
        if callable(self.parameters):
            return list(filter(self.parameters, names))
        patterns = [self.parameters] if isinstance(self.parameters, str) else self.parameters
        _require_matches(patterns, names)
        return [name for name in names if any(matches(name, pattern) for pattern in patterns)]

    def _strengths(self) -> Mapping[str, float]:
        return self.strength if isinstance(self.strength, Mapping) else {"*": self.strength}


def require_reset(given: object) -> None:
    if not isinstance(given, Reset):
        raise InputError(
            "The first argument must be a primacy.resets.Reset, such as Reset(every=200_000); "
            f"got {type(given).__name__}."
        )


def require_rate(rate: object) -> None:
    if not (isinstance(rate, Real) and 0 < float(rate) < 1):
        raise InputError(f"The `rate` towards the start must lie in (0, 1), not {rate!r}.")


def require_threshold(threshold: float) -> None:
    if not 0 <= threshold < 1:
        raise InputError(f"ReDo's `threshold` must lie in [0, 1), not {threshold!r}.")


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")


def layer_of(name: str) -> str:
    return name.rpartition(".")[0] or name


def layers_of(names: Iterable[str]) -> list[str]:
    """The layers that hold these parameters, in order of first appearance."""
    return list(dict.fromkeys(map(layer_of, names)))


def within(name: str, layer: str) -> bool:
    return name == layer or name.startswith(f"{layer}.")


def _depths(names: list[str], networks: Sequence[Network] | None) -> dict[str, int]:
    if networks is None:
        backwards = layers_of(names)[::-1]
        return {name: backwards.index(layer_of(name)) + 1 for name in names}
    places = [place for network in networks for place in enumerate(reversed(network), 1)]
    # A layer that several networks share takes its place nearest to an output.
    places.sort(reverse=True)
    return {name: depth for depth, layer in places for name in names if within(name, layer)}


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _require_matches(patterns: Iterable[str], names: list[str]) -> None:
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise InputError(f"The pattern {pattern!r} matches no parameter. {_listing(names)}")


def _listing(names: list[str]) -> str:
    return f"The layers are: {', '.join(layers_of(names))}."
