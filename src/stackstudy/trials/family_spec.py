"""A family as one study has it."""

from dataclasses import dataclass

from stackstudy.families import find_family
from stackstudy.families.family import Family
from stackstudy.families.space import Space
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

    def trainer(self, device: str) -> Trainer:
        return Trainer(self.name, self.space.estimator, device)
