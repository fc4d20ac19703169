"""Self-attention over the columns, pooled."""

from stackstudy.families.neural.family import network_family
from stackstudy.families.neural.parameters import Attention, NumberTokens


class Transformer(Attention, NumberTokens):
    network = "transformer"

    def seconds_per_row(self, columns: int) -> float:
        return self.seconds_to_tokenize(columns) + self.depth * self.seconds_per_block(columns)


FAMILY = network_family(Transformer, "native", claim=1)
