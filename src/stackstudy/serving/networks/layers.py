"""The layers that the networks are made of, each with one set of weights per fold."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# A network's name and parameters, with the table's `classes`, `continuous` numbers and `vocabulary` size.
Design = Mapping[str, Any]

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": torch.relu, "silu": functional.silu}


class Layers:
    """Looks weights up by name. A call also says how its weight starts, so the forward pass alone defines a network:
    the trainer runs it once with a subclass that creates whatever is asked for.
    """

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.weights = weights

    def weight(self, name: str, *shape: int, spread: float = 0, centre: float = 0) -> Tensor:
        """(folds, *shape), first drawn from a normal distribution."""
        return self.weights[name]

    def dropout(self, x: Tensor) -> Tensor:
        """Only the trainer's subclass drops anything."""
        return x

    def linear(self, name: str, x: Tensor, width: int, gain: float = 1) -> Tensor:
        """(folds, ..., inputs) -> (folds, ..., width)."""
        inputs = x.shape[-1]
        matrix = self.weight(f"{name}.matrix", inputs, width, spread=gain / max(inputs, 1) ** 0.5)
        bias = self.weight(f"{name}.bias", 1, width)
        if x.ndim == 3:
            return torch.baddbmm(bias, x, matrix)
        return torch.baddbmm(bias, x.flatten(1, -2), matrix).unflatten(1, x.shape[1:-1])

    def lookup(self, name: str, codes: Tensor, vocabulary: int, width: int, spread: float) -> Tensor:
        """(folds, rows, codes) -> (folds, rows, codes, width)."""
        table = self.weight(f"{name}.table", vocabulary, width, spread=spread)
        first_of_fold = vocabulary * torch.arange(len(table), device=codes.device)
        return functional.embedding(codes + first_of_fold[:, None, None], table.flatten(0, 1))

    def periodic(self, name: str, numbers: Tensor, frequencies: int, scale: float) -> Tensor:
        """(folds, rows, numbers) -> (folds, rows, numbers, frequencies): waves that let a layer bend each number.

        A learned phase takes the place of the usual pair of sine and cosine, at half the cost.
        """
        shape = (1, numbers.shape[-1], frequencies)
        frequency = self.weight(f"{name}.frequency", *shape, spread=scale)
        phase = self.weight(f"{name}.phase", *shape, spread=torch.pi)
        return torch.addcmul(phase, numbers[..., None], frequency).cos()


def normalise(x: Tensor) -> Tensor:
    """Layer norm with no gain or shift of its own: a linear layer always follows, and can learn both."""
    return functional.layer_norm(x, x.shape[-1:])
