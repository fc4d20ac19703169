"""TabTransformer: self-attention over the categories, under an MLP that also reads the numbers."""

from pydantic import Field, PositiveInt

from stackstudy.families.neural.family import network_family
from stackstudy.families.neural.parameters import Attention


class TabTransformer(Attention):
    network = "tab_transformer"

    mlp_width: PositiveInt = 64
    bins: int = Field(default=8, ge=2, le=256)

    def bins_for(self, categories: int) -> int:
        # Attention needs two tokens. With fewer, this would be an MLP under another name.
        return self.bins if categories < 2 else 0

    def seconds_per_row(self, columns: int) -> float:
        return 3e-6 + 1.5e-8 * self.width * columns + self.depth * self.seconds_per_block(columns)


FAMILY = network_family(TabTransformer, "native", claim=1)
