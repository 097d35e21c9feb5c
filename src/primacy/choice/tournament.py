"""The Technion Prediction Tournament's repeated-choice data (Erev et al. 2010, E-Repeated)."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

from primacy.cache import PinnedFile
from primacy.choice.trials import Source, Trials, as_labels
from primacy.progress import log

_ADDRESS = (
    "https://raw.githubusercontent.com/chanansh/llm_learning_from_experience/"
    "0e35fa1c933f6dee91b13521534caec027c704f5/artifacts/2008"
)
_HASHES = {
    "estimation": "0799a5d472d56724a135b6a41d70e6b20896cad3e1752d51c4f5e317309fecef",
    "competition": "10598b7890fd87cc269fa19d5275ac7f8e266246c24f1f8a551e441d998a47b5",
}
FILES = {
    name: PinnedFile("tournament", f"{name}_data.mat", f"{_ADDRESS}/{name}_data.mat", sha256)
    for name, sha256 in _HASHES.items()
}
_PAYOFFS = ["high", "p_high", "low", "medium"]
_COLUMNS = ["id", "problem", "trial", "order", *_PAYOFFS, "choice", "payoff"]
_ROLES = {
    "participant": "set, id",
    "block": "order",
    "problem": "set, problem",
    "trial": "trial",
    "choice": "choice",
    "reward": "payoff",
}


def fetch_tournament() -> list[Path]:
    """Download the two data files into the cache, check their hashes, and return their paths."""
    return [file.download() for file in FILES.values()]


def read_tournament(*, mask_zero_filled: bool = False) -> Trials:
    """Both sets: 200 participants, 120 problems, 240,000 trials.

    635 rows have a safe choice that paid 0 where the safe payoff is not 0. They count as safe
    choices, as in Shteingart et al. (2013), unless `mask_zero_filled` makes them missed trials.
    """
    raw = _raw_table()
    zero_filled = (raw["choice"] == 0) & (raw["payoff"] == 0) & (raw["medium"] != 0)
    codes = np.where(zero_filled & mask_zero_filled, -1, raw["choice"]).astype(int)
    frame = pd.DataFrame(
        {
            "participant": raw["set"] + "/" + as_labels(raw["id"]),
            "block": raw["order"],
            "trial": raw["trial"],
            "choice": pd.Categorical.from_codes(codes, ["safe", "risky"]),
            "reward": raw["payoff"],
            "problem": raw["set"] + "/" + as_labels(raw["problem"]),
            "set": raw["set"],
            "p_high": raw["p_high"],
        }
    )
    notice = _zero_filled_notice(int(zero_filled.sum()), mask_zero_filled)
    log.info("%s", notice)
    files = tuple(file.name for file in FILES.values())
    source = Source(files, _ROLES, {"safe": ("0",), "risky": ("1",)}, (notice,))
    return Trials(frame, options=("safe", "risky"), risky="risky", source=source)


def tournament_problems() -> pd.DataFrame:
    """The 120 problems. Risky pays `high` with chance `p_high`, or else `low`; safe, `medium`."""
    problems = _raw_table().groupby(["set", "problem"])[_PAYOFFS].first().loc[list(FILES)]
    problems = problems.reset_index()
    problems["problem"] = problems["set"] + "/" + as_labels(problems["problem"])
    return problems[["problem", "set", *_PAYOFFS]]


def _raw_table() -> pd.DataFrame:
    """The rows of both files in playing order, indexed by their position in the files."""
    sets = [
        pd.DataFrame(scipy.io.loadmat(file.checked())["data"], columns=_COLUMNS).assign(set=name)
        for name, file in FILES.items()
    ]
    raw = pd.concat(sets, ignore_index=True)
    position = np.repeat(np.arange(len(sets)), [len(each) for each in sets])
    return raw.iloc[np.lexsort((raw["trial"], raw["order"], raw["id"], position))]


def _zero_filled_notice(count: int, masked: bool) -> str:
    found = f"{count} rows of the tournament look like missing trials that were filled with zeros."
    if masked:
        return f"{found} They count as missed trials here; the paper counts them as safe choices."
    return f"{found} They count as safe choices, as in the paper; --mask-zero-filled masks them."
