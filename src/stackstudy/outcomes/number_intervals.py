"""Fits a number's prediction interval to a model's out-of-fold errors.

It is a normalised conformal interval (Lei et al. 2018): each error is divided by the error that is usual for such a
patient, and the middle 95% of those ratios is kept. Only a few coefficients and the two ends are stored.
"""

from dataclasses import replace

import numpy as np

from stackstudy.serving.predictors.interval import FARTHEST, Interval, on_scale

MISSED = 0.05
MAX_TERMS = 8
MIN_EVIDENCE = 3.0  # standard errors, for a term to join; a wide table needs more
ROWS_PER_TERM = 40
RIDGE = 8.0  # on the summed loss, so that a small cohort's intervals are all of much the same width
_STEPS = 4
# The usual error is kept above this share of the mean one, so that a run of exact predictions makes no ratio huge.
_LEAST_SHARE = 0.02


def fit_interval(
    predicted: np.ndarray,
    observed: np.ndarray,
    columns: np.ndarray,
    patients: int,
    shift: float | None,
    floor: float | None,
) -> Interval:
    """(rows,), (rows,), (rows, columns). With `shift`, errors are differences of logarithms."""
    observed = observed if floor is None else observed.clip(min=floor)  # another cohort's may lie below it
    level = on_scale(predicted, shift)
    interval = Interval(shift, float(level.mean()), float(level.std()) or 1, [], [], 0, [], [], floor)
    terms = np.clip(interval.all_terms(predicted, columns), -FARTHEST, FARTHEST)
    errors = on_scale(observed, shift) - level
    # Where even the highest predictions often meet a value of 0, any low end above 0 would miss it.
    is_one_sided = bool(np.mean(observed[predicted >= np.quantile(predicted, 0.75)] == floor) > MISSED)
    sized = errors > 0 if is_one_sided and errors.max() > 0 else slice(None)
    mean_error = float(np.abs(errors[sized]).mean()) or 1e-30
    sizes = np.abs(errors[sized]) / mean_error + _LEAST_SHARE
    chosen, weights, intercept = _fit_sizes(terms[:, sized], sizes, patients / len(errors))
    logs = weights @ terms[chosen] + intercept
    # A new patient may lie a little beyond those seen, but the fit says nothing of one far beyond.
    limits = np.array([max(np.quantile(logs, 0.01) - 0.25, np.log(_LEAST_SHARE)), np.quantile(logs, 0.99) + 1])
    interval = replace(
        interval,
        terms=chosen,
        weights=weights.tolist(),
        intercept=float(intercept + np.log(mean_error)),
        error_limits=(limits + np.log(mean_error)).round(2).tolist(),
    )
    ends = _ends(errors / interval.usual_error(predicted, columns), 0 if is_one_sided else MISSED / 2, patients)
    return replace(interval, multiples=ends, is_one_sided=is_one_sided)


def _fit_sizes(terms: np.ndarray, sizes: np.ndarray, row_weight: float) -> tuple[list[int], np.ndarray, float]:
    """A gamma regression with a log link, to which terms are added while a score test speaks for one."""
    centres, patients = terms.mean(axis=1), row_weight * len(sizes)
    centred = terms - centres[:, None]
    squares = np.square(centred).sum(axis=1)
    needed = max(MIN_EVIDENCE, np.sqrt(2 * np.log(len(terms))) + 0.5)
    chosen, logs = [0], np.zeros(len(sizes))
    while True:
        design = centred[chosen]
        gram = design @ design.T
        inverse = np.linalg.inv(gram + RIDGE / row_weight * np.eye(len(chosen)))
        for _ in range(_STEPS):
            # Bounded, or one wild error would decide the widths of all.
            excess = np.minimum(sizes / np.exp(logs), 6) - 1
            intercept = (logs + excess).mean()
            weights = inverse @ (design @ (logs + excess))
            logs = weights @ design + intercept
        excess = np.minimum(sizes / np.exp(logs), 6) - 1
        shared = centred @ design.T
        unexplained = np.maximum(squares - ((shared @ inverse) * shared).sum(axis=1), 0) + RIDGE
        evidence = np.abs(centred @ excess) * np.sqrt(row_weight / unexplained) / max(excess.std(), 0.5)
        evidence[chosen] = 0
        if evidence.max() < needed or len(chosen) >= min(MAX_TERMS, patients / ROWS_PER_TERM):
            return chosen, weights, float(intercept - weights @ centres[chosen])
        chosen.append(int(evidence.argmax()))


def _ends(ratios: np.ndarray, missed_below: float, patients: int) -> list[float]:
    # Under Weibull's positions a new ratio falls between the two with the stated chance, however few there are.
    ends = np.quantile(ratios, [missed_below, 1 - MISSED + missed_below], method="weibull")
    # Under 39 patients even their extremes span less than that. This power makes up for it, where errors are normal.
    low, high = ends * max(1, 1 / ((MISSED - missed_below) * (patients + 1))) ** 0.35
    return [float(f"{end:.3g}") for end in (min(low, 0) if missed_below else 0, max(high, 0))]
