"""What one tensor shows of the distribution that it was drawn from."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import stats
from torch import Tensor, nn

Sampler = Callable[[torch.Generator], Tensor]

_COMPARED_ENTRIES = 8_192
_COMPARED_SIDE = 128
_SHUFFLES = 30
_STRUCTURED_Z = 8
_UNLIKE = 1e-4
_LEAST_FOR_A_SHAPE = 1_024
_EDGE_ROOM = 12  # The largest of n uniform entries is 12 / n short with a chance of e⁻¹².


def entries(tensor: Tensor) -> np.ndarray:
    """Enough entries to compare distributions by, always from the same places."""
    flat = tensor.detach().flatten().cpu()
    if len(flat) > _COMPARED_ENTRIES:
        flat = flat[np.random.default_rng(0).choice(len(flat), _COMPARED_ENTRIES, replace=False)]
    return flat.double().numpy()


def agreement(tensor: Tensor, draws: Sequence[np.ndarray]) -> float:
    """The p-value of `tensor` having been drawn like those whose `entries` are given."""
    own, pooled = entries(tensor), np.concatenate(draws)
    if not is_random(draws):
        return float(np.allclose(own, draws[0], rtol=1e-6, atol=0))
    if not np.abs(own).max() <= 4 * np.abs(pooled).max():
        return 0.0
    method = "exact" if len(own) <= 64 else "asymp"
    # Sizes show a change of scale in a few entries, which signed values do not.
    pairs = (own, pooled), (np.abs(own), np.abs(pooled))
    return min(stats.ks_2samp(*pair, method=method).pvalue for pair in pairs)


def fits(tensor: Tensor, pooled: np.ndarray) -> bool:
    """Whether it may come from the distribution of `pooled`, including that one's bounds.

    A few updates move hardly any entry far, but they do push some over a uniform draw's edge.
    """
    own, edge = np.abs(entries(tensor)), np.abs(pooled).max()
    uniform = edge < 2 * np.sqrt(np.mean(pooled**2))  # It is √3 for a uniform draw.
    room = 1 + _EDGE_ROOM / len(pooled) if uniform else 4
    return bool(own.max() <= room * edge and stats.ks_2samp(own, np.abs(pooled)).pvalue > _UNLIKE)


def is_frayed(tensor: Tensor) -> bool:
    """Whether it is flat like a uniform draw, but has lost that one's sharp edge."""
    own = tensor.detach().flatten().double().numpy()
    if len(own) < _LEAST_FOR_A_SHAPE:
        return False
    own = own / np.sqrt(np.mean(own**2))
    # The kurtosis is 1.8 for a uniform draw, and 2.4 for a normal one cut at two deviations.
    flat = np.mean(own**4) < 2.1
    return bool(flat and np.abs(own).max() > 3**0.5 * (1 + 2 / len(own) ** 0.5))  # 4.5 errors.


def is_random(draws: Sequence[np.ndarray]) -> bool:
    return any(not np.array_equal(draw, draws[0]) for draw in draws[1:])


def recognized(first: Tensor) -> Sampler | None:
    """A sampler, if `first` is a constant, a pattern such as the identity, or orthogonal."""
    if not first.is_floating_point():  # A counter or a mask.
        return repeated(first)
    if first.numel() == 1:
        chosen = _is_round(first.item()) or _is_round(first.double().clamp(-50, 50).exp().item())
        return repeated(first) if chosen else None  # Such as a temperature, or its logarithm.
    if len(first.unique()) <= min(4, first.numel() / 2):
        return repeated(first)
    return _orthogonal(first) if first.ndim > 1 else None


def repeated(first: Tensor) -> Sampler:
    return lambda _: first


def shuffled(first: Tensor) -> Sampler:
    """Independent entries in another order are as likely a draw, whatever their distribution."""
    rows = first.flatten(1)
    lengths = rows.float().norm(dim=1)
    normalized = len(rows) > 1 and torch.allclose(lengths, lengths[0], rtol=1e-4, atol=0)

    def sample(generator: torch.Generator) -> Tensor:
        groups = rows if normalized else rows.reshape(1, -1)  # Unit rows stay so.
        order = torch.rand(groups.shape, generator=generator, dtype=torch.float64).argsort(dim=1)
        mixed = groups.gather(1, order)[torch.randperm(len(groups), generator=generator)]
        return mixed.reshape(first.shape)

    return sample


def is_unstructured(matrix: Tensor) -> bool:
    """Whether it looks like its own shuffles. Trained weights and designed ones do not."""
    rows = matrix.flatten(1)
    steps = [-(-size // _COMPARED_SIDE) for size in rows.shape]
    part = rows[:: steps[0], : _COMPARED_SIDE * 4].double().numpy()
    if not np.isfinite(part).all():
        return False
    part, generator = part - part.mean(), np.random.default_rng(0)
    shuffles = [generator.permutation(part.ravel()).reshape(part.shape) for _ in range(_SHUFFLES)]
    own, *others = map(_structure, [part, *shuffles])
    margin = _STRUCTURED_Z * np.std(others, axis=0) + 1e-6 * np.abs(own)
    excess = own - np.mean(others, axis=0)
    # A matrix that was orthogonal a few updates ago still lacks a strongest direction.
    return bool((excess <= margin).all() and excess[0] >= -margin[0])


def _structure(matrix: np.ndarray) -> np.ndarray:
    """The strongest direction, unevenness of rows and of columns, and likeness of neighbours."""
    squares, flat = matrix**2, matrix.ravel()
    strongest = np.linalg.eigvalsh(matrix @ matrix.T)[-1] ** 0.5
    return np.array([strongest, squares.mean(0).std(), squares.mean(1).std(), flat[1:] @ flat[:-1]])


def _orthogonal(first: Tensor) -> Sampler | None:
    """Columns of zeros stay so: a delta-orthogonal convolution has only its centre set."""
    used = first.flatten(1).ne(0).any(dim=0)
    matrix = first.flatten(1)[:, used].double()
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    square = gram.diagonal().mean().item()
    tolerance = max(1e-4, 2 * torch.finfo(first.dtype).eps)
    if len(gram) == 1:  # Any vector is orthogonal. Only a chosen length tells.
        found = _is_round(square) or _is_round(square**0.5)
    else:
        found = bool((gram / square - torch.eye(len(gram))).abs().max() < tolerance)

    gain = float(f"{square:.4g}") ** 0.5  # Rounded, so that replicas find the very same.

    def sample(generator: torch.Generator) -> Tensor:
        new = torch.zeros(len(matrix), len(used))
        new[:, used] = nn.init.orthogonal_(torch.empty(matrix.shape), gain, generator)  # type: ignore[arg-type]
        return new.reshape(first.shape).to(first.dtype)

    return sample if found else None


def _is_round(number: float) -> bool:
    return abs(float(f"{number:.2g}") - number) <= 1e-6 * abs(number)
