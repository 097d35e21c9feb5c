"""What a reset would change, in one form for every framework."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import TYPE_CHECKING

from primacy.resets.depth import Shapes

if TYPE_CHECKING:
    import pandas as pd


def preview_table(
    strengths: Mapping[str, float],
    shapes: Shapes,
    with_target: Container[str],
    with_optimizer: Container[str],
) -> pd.DataFrame:
    """One row for each array. `target` and `optimizer` say whether those change with it."""
    import pandas as pd

    return pd.DataFrame(
        {
            "parameter": name,
            "shape": shapes[name],
            "strength": strength,
            "target": name in with_target and strength > 0,
            "optimizer": name in with_optimizer,
        }
        for name, strength in strengths.items()
    )
