"""Reading `PARAMETER ~ FORMULA`.

formulaic runs parts of a formula as Python, so it never sees a user's text. Each variable is
first replaced with a placeholder, and nothing but operators may stand between them.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from primacy.errors import InputError

Effects: TypeAlias = str | Iterable[str]
Term: TypeAlias = tuple[str, ...]
"""The variables that are multiplied. The intercept is implied."""

EVERY_PARAMETER = "*"
MOST_VARIABLES, _LONGEST, _MOST_BRACKETS = 10, 1000, 40

_NAME = r"`[^`]+`|[^\s`'\"+*:/()~|^,={}\[\]-]+"
_TREATMENT = r"""(?:Treatment|contr\.treatment)
    (?:\(\s*(?:(?:reference|base)\s*=\s*)?(?P<baseline>'[^']*'|"[^"]*"|[\w.-]+)?\s*\))?"""
_PIECE = re.compile(
    rf"""\s*(?:(?:C|factor)\(\s*(?P<factor>{_NAME})\s*(?:,\s*{_TREATMENT}\s*)?\)
    |(?P<operator>[+:/()]|\*(?!\*)|1(?![^\s+)]))
    |(?P<name>(?>{_NAME}))(?!\s*\())\s*""",
    re.VERBOSE,
)
_GRAMMAR = (
    "A formula holds columns, joined by +, *, : or /, and C(COLUMN) or "
    "C(COLUMN, Treatment('BASELINE')) for levels. An odd name may stand between backticks. For a "
    "logarithm or a square, add a column to your file. The intercept and each person's own "
    "deviations are always included."
)


@dataclass(frozen=True)
class Formula:
    """The right side of an effect.

    Attributes:
        factors: The variables that were written as `C(...)`, with any baseline that was named.
    """

    text: str
    terms: tuple[Term, ...]
    factors: Mapping[str, str | None]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term))


def as_list(effects: Effects) -> list[str]:
    return [effects] if isinstance(effects, str) else list(effects)


def split_effects(effects: Effects, every: Sequence[str] = ()) -> dict[str, str]:
    """Each parameter's right side. Those that are given for one parameter add up.

    On the left, `*` stands for `every` parameter.

    >>> split_effects(["a + b ~ group", "a ~ age"])
    {'a': 'group + age', 'b': 'group'}
    """
    sides: dict[str, list[str]] = {}
    for effect in as_list(effects):
        left, _, right = str(effect).partition("~")
        names = [name.strip().replace("-", "_") for name in re.split("[+,]", left)]
        if not (all(names) and right.strip()):
            raise InputError(
                f"Write an effect as 'PARAMETER ~ FORMULA', such as 'learning_rate ~ group', in "
                f"quotes; got {str(effect)[:80]!r}."
            )
        for name in every if EVERY_PARAMETER in names else names:
            sides.setdefault(name, []).append(right.strip())
    return {name: " + ".join(dict.fromkeys(each)) for name, each in sides.items()}


def with_backticks(text: str, columns: Iterable[str]) -> str:
    """Names such as BDI-II, typed bare, are quoted. One that could be read as a formula is not.

    >>> with_backticks("BDI-II + `a b` + a b:a+b", ["BDI-II", "a b", "a+b", "a"])
    '`BDI-II` + `a b` + `a b`:a+b'
    """
    odd = [name for name in columns if re.search(r"[-^,=\[]|\w[\s(]+\w", name) and "`" not in name]
    bare = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    pattern = rf"""`[^`]*`|'[^']*'|"[^"]*"|(?<![\w.])({bare})(?![\w.])"""
    return re.sub(pattern, lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def parse_formula(text: str, column_of: Callable[[str], str] = str) -> Formula:
    """`column_of` gives the column that a written name stands for, or refuses it.

    >>> formula = parse_formula("C(group, Treatment('well')) * `age (years)`")
    >>> formula.terms, formula.factors
    ((('group',), ('age (years)',), ('group', 'age (years)')), {'group': 'well'})
    """
    columns: dict[str, str] = {}
    factors: dict[str, str | None] = {}
    safe = []
    for piece in _pieces(text):
        if piece["operator"]:
            safe.append(piece["operator"])
            continue
        column = column_of((piece["factor"] or piece["name"]).strip("`"))
        safe.append(columns.setdefault(column, f"v{len(columns)}"))
        if piece["factor"]:
            factors[column] = _baseline(piece, factors.get(column))
    if len(columns) > MOST_VARIABLES:
        raise InputError(f"A formula may hold at most {MOST_VARIABLES} columns. Leave some out.")
    return Formula(
        text, _expanded(" ".join(safe), {v: c for c, v in columns.items()}, text), factors
    )


def _pieces(text: str) -> list[re.Match[str]]:
    if len(text) > _LONGEST or text.count("(") > _MOST_BRACKETS:
        raise InputError(
            f"A formula may have at most {_LONGEST:,} characters and {_MOST_BRACKETS} brackets."
        )
    if re.search(r"\|(?=[^`'\"]*$)", text):
        raise InputError(
            f"Leave the part with | out of {text[:80]!r}. Each person's own intercept, and their "
            "own slopes for terms within people, are always included."
        )
    pieces, place = [], 0
    while place < len(text):
        if not (piece := _PIECE.match(text, place)) or piece["name"] == "0":
            raise InputError(f"Cannot read {text[place:][:40]!r} in {text[:80]!r}. {_GRAMMAR}")
        pieces.append(piece)
        place = piece.end()
    return pieces


def _baseline(piece: re.Match[str], earlier: str | None) -> str | None:
    written = piece["baseline"]
    level = written[1:-1] if written and written[0] in "'\"" else written
    if level and earlier and level != earlier:
        raise InputError(f"{piece['factor']} has two baselines, {earlier} and {level}. Keep one.")
    return level or earlier


def _expanded(safe: str, columns: Mapping[str, str], text: str) -> tuple[Term, ...]:
    import formulaic

    try:
        terms = [[factor.expr for factor in term.factors] for term in formulaic.Formula(safe)]
    except formulaic.errors.FormulaicError:
        raise InputError(f"Cannot read the formula {text[:80]!r}. {_GRAMMAR}") from None
    named = (tuple(columns[name] for name in term if name in columns) for term in terms)
    return tuple(term for term in named if term)
