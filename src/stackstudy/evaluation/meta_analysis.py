"""Pools one figure over sites by random effects, and says what to expect at a new site (Debray et al. 2017)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.class_metrics import Z_95

EDGE = 0.005  # how near a bound a figure may come before it is transformed
MIN_VARIANCE = 1e-10


@dataclass(frozen=True)
class Pooled:
    mean: Interval
    new_site: Interval | None  # the 95% prediction interval, which needs three sites
    sites: int


def pool(figures: Sequence[Interval], bounds: tuple[float, float]) -> Pooled:
    """A proportion is pooled as a logit, a ratio as a logarithm, R² as that of 1 - R², and anything else as it is.

    Each site's standard error is read from the width of its interval on that scale.
    """
    from scipy.special import expit, logit, stdtrit

    if len(figures) == 1:
        return Pooled(figures[0], None, 1)
    values = np.array([(one.value, one.low, one.high) for one in figures]).T
    back: Callable[[Any], np.ndarray] = np.asarray
    if bounds == (0, 1):
        values, back = logit(values.clip(EDGE, 1 - EDGE)), expit
    elif bounds == (0, np.inf):
        values, back = np.log(values.clip(EDGE)), np.exp
    elif bounds == (-np.inf, 1):
        values, back = -np.log((1 - values).clip(EDGE**2)), lambda pooled: -np.expm1(-np.asarray(pooled))
    effects, variances = values[0], np.maximum(((values[2] - values[1]) / (2 * Z_95)) ** 2, MIN_VARIANCE)

    between = paule_mandel(effects, variances)
    weights = 1 / (variances + between)
    mean = float(weights @ effects / weights.sum())

    def around(variance: float, freedom: int) -> Interval:
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
        return Interval(*map(float, back([mean, mean - margin, mean + margin])))

    # Under Paule and Mandel's variance, Hartung and Knapp's factor is 1 wherever sites differ. Where they seem not to,
    # it is below 1, and is left out so that a chance agreement of two sites does not pass for precision.
    of_mean, sites = 1 / weights.sum(), len(figures)
    return Pooled(around(of_mean, sites - 1), around(of_mean + between, sites - 2) if sites > 2 else None, sites)


def paule_mandel(effects: np.ndarray, variances: np.ndarray) -> float:
    """The variance between sites at which their weighted scatter is what chance would give."""
    from scipy.optimize import brentq

    def excess(between: float) -> float:
        weights = 1 / (variances + between)
        return float(weights @ (effects - weights @ effects / weights.sum()) ** 2) - (len(effects) - 1)

    return 0.0 if excess(0) <= 0 else float(brentq(excess, 0, 2 * effects.var(ddof=1)))
