"""The parameters that the networks share, with their defaults and limits."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from stackstudy.errors import InputError
from stackstudy.settings import Params, Section


class Parameters(Section):
    @classmethod
    def of(cls, params: Params) -> Self:
        try:
            return cls(**params)
        except ValidationError as error:
            faults = "; ".join(f"{fault['loc'][0]} is {fault['input']!r} ({fault['msg']})" for fault in error.errors())
            raise InputError(f"{faults}. Correct the family's search space.") from None


class Training(Parameters):
    """How to train. A subclass names a network and adds the parameters of its shape."""

    network: ClassVar[str]  # a module of `serving.networks`

    loss: Literal["cross_entropy", "squared_error"] = "cross_entropy"  # for classes; a number has only the second
    optimizer: Literal["adamw", "adam"] = "adamw"  # under `adam`, weight decay is an L2 penalty
    learning_rate: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 0.01
    dropout: float = Field(default=0.1, ge=0, lt=1)
    batch_size: PositiveInt | None = None  # by default it grows with the rows
    max_grad_norm: PositiveFloat = 1.0
    # Both begin with a warm-up, and `cosine` ends at `max_epochs`. Averaged weights gain from `constant` much of what
    # a decay would give, wherever training stops.
    schedule: Literal["constant", "cosine"] = "constant"
    averaging: float = Field(default=0.2, ge=0, le=1)  # about this share of the latest steps is averaged; 0 for none
    epochs: PositiveFloat | None = None  # train exactly this long, with no early stopping
    max_epochs: PositiveFloat | None = None  # by default `epochs`, or else 200
    patience: PositiveInt = 6  # checks of the validation loss without a gain, at least, before stopping

    @property
    def horizon(self) -> float:
        """The epoch at which the schedule ends."""
        return max(self.max_epochs or 0, self.epochs or 0) or 200

    def rows_per_batch(self, rows: int) -> int:
        return min(rows, self.batch_size or (64 if rows < 1500 else 128 if rows < 5000 else 256))

    def shape(self) -> Params:
        """The parameters that the forward pass reads."""
        return self.model_dump(exclude=set(Training.model_fields))

    def bins_for(self, categories: int) -> int:
        """Into how many bins each number is cut to give a code as well; 0 for none."""
        return 0

    @abstractmethod
    def seconds_per_row(self, columns: int) -> float:
        """What one row adds to a training step, on one core."""


class Tokens(Training):
    """A network that reads a row as a sequence of tokens."""

    width: PositiveInt = 16
    max_tokens: int = Field(default=16, ge=2)


class NumberTokens(Tokens):
    frequencies: int = Field(default=0, ge=0)  # of each number's periodic embedding; 0 for none
    frequency_scale: PositiveFloat = 1.0

    def seconds_to_tokenize(self, columns: int) -> float:
        return 1e-6 + 1.5e-8 * columns * (1 + self.frequencies)


class Attention(Tokens):
    depth: PositiveInt = 1
    heads: PositiveInt = 2

    def seconds_per_block(self, columns: int) -> float:
        tokens = min(columns, self.max_tokens)
        return tokens * (self.width * (3e-8 + 7e-10 * self.width) + self.heads * (2e-7 + 1.5e-8 * tokens))
