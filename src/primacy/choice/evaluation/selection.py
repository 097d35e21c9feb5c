"""Random-effects model selection: each participant may follow a different model."""

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy

_GRID = (np.arange(4000) + 0.5) / 4000


def model_counts(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Dirichlet posterior over model frequencies, and each participant's over models.

    Variational Bayes under a flat prior. `log_evidence` has a row a participant.
    """
    counts = np.ones(log_evidence.shape[1])
    for _ in range(1000):
        belief = softmax(log_evidence + digamma(counts), axis=1)
        counts, before = 1 + belief.sum(axis=0), counts
        if np.abs(counts - before).max() < 1e-8:
            break
    return counts, belief


def exceedance(counts: np.ndarray) -> np.ndarray:
    """Each model's probability of being the most frequent.

    Frequencies are gamma variables over their sum, so this is the chance of the largest one.

    >>> exceedance(np.array([2.0, 1.0])).round(3).tolist()
    [0.75, 0.25]
    """
    quantiles = gammaincinv(counts[:, None], _GRID)
    below = gammainc(counts[:, None, None], quantiles)
    below[np.diag_indices(len(counts))] = 1
    chances = below.prod(axis=0).mean(axis=1)
    return chances / chances.sum()


def random_effects(log_evidence: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
    """Each model's expected frequency and exceedance probabilities, and the omnibus risk.

    The risk is the posterior probability that all models are equally frequent. The protected
    exceedance probability allows for it.
    """
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    (counts, belief), models = model_counts(evidence), evidence.shape[1]
    if_equal = (logsumexp(evidence, axis=1) - np.log(models)).sum()
    if_free = (belief * evidence - xlogy(belief, belief)).sum()
    if_free += gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    risk, plain = float(expit(if_equal - if_free)), exceedance(counts)
    protected = (1 - risk) * plain + risk / models
    columns = {"frequency": counts / counts.sum(), "exceedance": plain}
    return columns | {"protected_exceedance": protected}, risk
