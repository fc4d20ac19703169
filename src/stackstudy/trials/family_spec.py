"""A family as one study has it."""

from dataclasses import dataclass, replace
from typing import Self

from stackstudy.data.cohort import Cohort
from stackstudy.families import find_family
from stackstudy.families.family import Family
from stackstudy.families.space import Space
from stackstudy.preprocessing.screening import is_wide
from stackstudy.trials.training import Trainer


@dataclass(frozen=True)
class FamilySpec:
    name: str
    space: Space
    is_own: bool  # the user wrote the space
    is_named: bool  # --families or a recipe asked for it

    @property
    def family(self) -> Family:
        return find_family(self.name, self.space.estimator)

    @property
    def may_store(self) -> bool:
        return self.is_named or not self.family.holds_rows

    def for_cohort(self, cohort: Cohort) -> Self:
        return replace(self, space=self.space.for_width(is_wide(cohort), len(cohort.train)))

    def trainer(self, device: str) -> Trainer:
        return Trainer(self.name, self.space.estimator, device)
