"""How many patients a regression model needs: for two classes (Riley et al. 2020), and for a number (2019)."""

import bisect
import math

SHRINKAGE = 0.9
MARGIN = 0.05
# The authors' advice when no earlier study says how well a model will fit.
ASSUMED_SHARE_OF_BEST_FIT = 0.15
FOR_RESIDUAL_SPREAD = 234  # degrees of freedom, to know it within 10%


def minimum_patients(parameters: int, prevalence: float, cox_snell: float | None = None) -> int:
    """The most that any of three criteria asks: little shrinkage, little optimism, and a precise overall risk."""
    best_fit = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    fit = ASSUMED_SHARE_OF_BEST_FIT * best_fit if cox_snell is None else cox_snell

    def needed(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log(1 - fit / shrinkage))

    for_overall_risk = (1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)
    return math.ceil(max(needed(SHRINKAGE), needed(fit / (fit + MARGIN * best_fit)), for_overall_risk))


def minimum_patients_for_number(parameters: int, r2: float = ASSUMED_SHARE_OF_BEST_FIT) -> int:
    """The most that any of three criteria asks: little shrinkage, little optimism, and a precise residual spread."""

    def shrinkage(patients: int) -> float:
        apparent = (r2 * (patients - parameters - 1) + parameters) / (patients - 1)
        return 1 + (parameters - 2) / (patients * math.log(1 - apparent))

    least = max(FOR_RESIDUAL_SPREAD + parameters, math.ceil(1 + parameters * (1 - r2) / MARGIN))
    return least + bisect.bisect_left(range(least, 1000 * least), SHRINKAGE, key=shrinkage)
