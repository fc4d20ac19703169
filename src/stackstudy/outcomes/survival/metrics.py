"""Scores of predicted risks against censored times, in O(n log n). NaN means undefined on these rows.

`weights` are a life table's for the horizon. With competing events, a patient who had another event first is a known
non-case (Blanche et al. 2013; Wolbers et al. 2014).
"""

import numpy as np


def brier(is_case: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ np.square(is_case - risk) / len(risk))


def integrated(scores: np.ndarray, times: np.ndarray) -> float:
    """The mean of a score over time, by the trapezoidal rule."""
    return float(np.trapezoid(scores, times) / (times[-1] - times[0]))


def concordance(
    times: np.ndarray, statuses: np.ndarray, is_case: np.ndarray, risk: np.ndarray, leaving_weights: np.ndarray
) -> float:
    """Uno's C: the chance that a case outranks a patient who has the event later or never, ties counting half."""
    if not is_case.any():
        return np.nan
    event = statuses[is_case][0]
    ranks = np.unique(risk, return_inverse=True)[1]
    # At one time, this event comes before censoring and before the other events.
    moments = 2 * np.unique(times, return_inverse=True)[1] + (statuses != event)
    case_moments, case_ranks, case_weights = moments[is_case], ranks[is_case], leaving_weights[is_case]

    outranked, compared = _outranked(-moments, ranks, np.ones(len(ranks)), -case_moments, case_ranks)
    concordant, pairs = outranked @ case_weights**2, compared @ case_weights**2
    if (competed := (statuses > 0) & (statuses != event)).any():
        rivals = moments[competed], ranks[competed], leaving_weights[competed]
        outranked, compared = _outranked(*rivals, case_moments, case_ranks)
        concordant, pairs = concordant + outranked @ case_weights, pairs + compared @ case_weights
    return float(concordant / pairs) if pairs else np.nan


def _outranked(
    keys: np.ndarray, ranks: np.ndarray, weights: np.ndarray, case_keys: np.ndarray, case_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows whose key is below each case's: the weight that the case outranks, ties by half, and all the weight.

    A wavelet matrix answers for all cases at once. It sorts the rows by one bit of their rank at a time, the highest
    first, while each case follows the stretch of its own rows that have agreed with its rank so far.
    """
    order = np.argsort(keys)
    ranks, weights = ranks[order], weights[order]
    stretches = np.zeros((2, len(case_keys)), dtype=np.intp)
    stretches[1] = np.searchsorted(keys[order], case_keys)
    zeros_before, weight_before = np.zeros(len(ranks) + 1, dtype=np.intp), np.zeros(len(ranks) + 1)

    def weight_inside(weights: np.ndarray) -> np.ndarray:
        weights.cumsum(out=weight_before[1:])
        return weight_before[stretches[1]] - weight_before[stretches[0]]

    compared, below = weight_inside(weights), np.zeros(len(case_keys))
    for bit in reversed(range(int(max(ranks.max(), case_ranks.max())).bit_length())):
        is_zero, case_is_one = (ranks & (1 << bit)) == 0, (case_ranks & (1 << bit)) > 0
        below += case_is_one * weight_inside(weights * is_zero)
        is_zero.cumsum(out=zeros_before[1:])
        among_zeros = zeros_before[stretches]
        stretches = np.where(case_is_one, zeros_before[-1] + stretches - among_zeros, among_zeros)
        order = np.argsort(~is_zero, kind="stable")
        ranks, weights = ranks[order], weights[order]
    return below + weight_inside(weights) / 2, compared
