"""Finding which blocks shared a schedule, where a few versions were run and none was recorded."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.sparse import csr_array

_MOST_BLOCKS = 3000  # Every pair of blocks is compared.
_MOST_VERSIONS, _FEWEST_BLOCKS = 8, 5
_PASSES = 3


def guess_versions(
    block: np.ndarray, cell: np.ndarray, payoff: np.ndarray, blocks: int
) -> list[np.ndarray]:
    """Ever finer ways to give each block a version, so that like versions paid alike in a cell.

    Blocks are clustered by the leading patterns in their payoffs, and then each moves to the
    version whose other blocks predict it best.
    """
    most = min(_MOST_VERSIONS, blocks // _FEWEST_BLOCKS)
    if most < 2 or blocks > _MOST_BLOCKS:
        return []
    surprise = payoff - (np.bincount(cell, payoff) / np.bincount(cell))[cell]
    by_block = csr_array((surprise, (block, cell)), (blocks, cell.max() + 1))
    agreement = (by_block @ by_block.T).toarray()
    np.fill_diagonal(agreement, 0)
    strengths, patterns = np.linalg.eigh(agreement)
    guesses = []
    for count in range(2, most + 1):
        leading = (patterns * np.sqrt(strengths.clip(0)))[:, 1 - count :]
        version = cut_tree(ward(leading), count).ravel()
        for _ in range(_PASSES):
            errors = [_errors(version == each, block, cell, surprise) for each in range(count)]
            version = np.argmin(errors, axis=0)
        guesses.append(version)
    return guesses


def _errors(
    member: np.ndarray, block: np.ndarray, cell: np.ndarray, surprise: np.ndarray
) -> np.ndarray:
    """Each block's squared error, when the other members predict it."""
    own = member[block]
    others = np.bincount(cell, own * surprise)[cell] - own * surprise
    count = np.bincount(cell, own)[cell] - own
    return np.bincount(block, (surprise - others / (count + 1)) ** 2, len(member))
