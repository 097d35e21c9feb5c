"""`primacy fetch`."""

import importlib

from primacy.errors import unknown_name

_FETCHED_BY = {
    "tournament": "primacy.choice.tournament",
    "labs": "primacy.studies.first_outcomes.sources",
    "scores": "primacy.stats.published",
}


def main(dataset: str, /) -> None:
    """Download public data into the cache, and check each file's hash.

    The cache is the folder that PRIMACY_DATA names, or else the system's standard one. A sound
    file is kept, and any other set aside. No other command touches the network.

    Example: primacy fetch tournament

    Args:
        dataset: tournament (choices by 200 people), labs (four more data sets of choices, for the
            study first-outcomes) or scores (published deep RL learning curves).
    """
    if dataset not in _FETCHED_BY:
        raise unknown_name("dataset", dataset, _FETCHED_BY)
    fetch = getattr(importlib.import_module(_FETCHED_BY[dataset]), f"fetch_{dataset}")
    print(*fetch(), sep="\n")
