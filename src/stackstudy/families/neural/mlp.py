"""A multilayer perceptron."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from stackstudy.families.neural.family import network_family
from stackstudy.families.neural.parameters import Training


class Mlp(Training):
    network = "mlp"

    width: PositiveInt = 64
    depth: PositiveInt = 2
    activation: Literal["relu", "silu"] = "relu"
    frequencies: NonNegativeInt = 0  # of each continuous number's periodic embedding; 0 for none
    frequency_scale: PositiveFloat = 1.0

    def seconds_per_row(self, columns: int) -> float:
        weights = self.width * (columns * (1 + self.frequencies) + (self.depth - 1) * self.width)
        return 1e-6 + 2.5e-10 * weights


FAMILY = network_family(Mlp, "one_hot", claim=8)
