"""Who and what each parameter depends on, as matrices.

A *cell* is one participant under one combination of the design's variables. In a cell, a
parameter's linear predictor is `fixed @ coefficients + random @ that participant's deviations`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.choice.trials import Trials


@dataclass(frozen=True, eq=False)
class Terms:
    """One parameter's part of a design.

    Attributes:
        fixed: (cells, K). The first column is ones. The others are centred, and scaled so that
            one prior suits them all. Within a participant they lie in the span of `random`.
        fixed_names: A name for each of the K columns.
        random: (cells, R). The first column is ones, and the others vary within people.
        random_names: The term of each of the R columns. Columns of one term share a spread.
        reported: The terms that were asked for, as `effects.csv` names them.
        contrasts: (reported, K). It turns coefficients into those terms, in the columns' own units.
    """

    fixed: np.ndarray
    fixed_names: tuple[str, ...]
    random: np.ndarray
    random_names: tuple[str, ...]
    reported: tuple[str, ...]
    contrasts: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """The cells of a data set, and every free parameter's terms.

    Attributes:
        cells: A row a cell, in the order of the participants: `participant`, and the variables.
        cell_of_row: For each row of the trials' frame, its cell.
        participant_of_cell: Positions in `Trials.participants`.
    """

    cells: pd.DataFrame
    cell_of_row: np.ndarray
    participant_of_cell: np.ndarray
    terms: Mapping[str, Terms]

    @classmethod
    def of(cls, trials: Trials, parameters: Sequence[str], effects: Sequence[str] = ()) -> "Design":
        people = len(trials.participants)
        ones, name = np.ones((people, 1)), ("Intercept",)
        plain = Terms(ones, name, ones, name, (), np.zeros((0, 1)))
        return cls(
            pd.DataFrame({"participant": trials.participants}),
            pd.factorize(trials.frame["participant"])[0],
            np.arange(people),
            dict.fromkeys(parameters, plain),
        )
