"""FT-Transformer: self-attention over the columns and a class token."""

from stackstudy.families.neural.family import network_family
from stackstudy.families.neural.parameters import Attention, NumberTokens


class FtTransformer(Attention, NumberTokens):
    network = "ft_transformer"

    def seconds_per_row(self, columns: int) -> float:
        return self.seconds_to_tokenize(columns) + (self.depth - 0.5) * self.seconds_per_block(columns + 1)


FAMILY = network_family(FtTransformer, "native", claim=1)
