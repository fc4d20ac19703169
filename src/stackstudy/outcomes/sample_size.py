"""How many patients a regression model for a binary outcome needs (Riley et al. 2020)."""

import math

SHRINKAGE = 0.9
MARGIN = 0.05
# The authors' advice when no earlier study says how well a model will fit.
ASSUMED_SHARE_OF_BEST_FIT = 0.15


def minimum_patients(parameters: int, prevalence: float, cox_snell: float | None = None) -> int:
    """The most that any of three criteria asks: little shrinkage, little optimism, and a precise overall risk."""
    best_fit = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    fit = ASSUMED_SHARE_OF_BEST_FIT * best_fit if cox_snell is None else cox_snell

    def needed(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log(1 - fit / shrinkage))

    for_overall_risk = (1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)
    return math.ceil(max(needed(SHRINKAGE), needed(fit / (fit + MARGIN * best_fit)), for_overall_risk))
