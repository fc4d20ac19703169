"""A recurrent network that reads the columns as a sequence."""

from typing import Literal

from stackstudy.families.neural.family import network_family
from stackstudy.families.neural.parameters import NumberTokens


class Rnn(NumberTokens):
    network = "rnn"

    cell: Literal["plain", "gru"] = "gru"

    def seconds_per_row(self, columns: int) -> float:
        gates = 3 if self.cell == "gru" else 1
        per_token = 4e-7 + gates * self.width * (1.4e-8 + 2e-10 * self.width)
        return self.seconds_to_tokenize(columns) + min(columns, self.max_tokens) * per_token


FAMILY = network_family(Rnn, "native", claim=1)
