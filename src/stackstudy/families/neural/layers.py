"""The layers in torch: as first drawn, in training, and at rest. All chance comes from a generator of their own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stackstudy.serving.networks.layers import NORM_EPSILON, Layers


class TorchLayers(Layers):
    library = torch

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__(weights)
        self._like = weights.get("output.bias", torch.empty(0))
        if self._like.is_cuda:
            self.chunk_cells = 2**21

    def from_numpy(self, array: np.ndarray) -> Tensor:
        """On the device of the weights and, if it holds fractions, in their precision."""
        return torch.from_numpy(array).to(self._like.device, self._like.dtype if array.dtype.kind == "f" else None)

    def to_numpy(self, x: Tensor) -> np.ndarray:
        return x.cpu().numpy()

    def affine(self, bias: Tensor, x: Tensor, matrix: Tensor) -> Tensor:
        return torch.baddbmm(bias, x, matrix)

    def add_product(self, x: Tensor, one: Tensor, other: Tensor) -> Tensor:
        return torch.addcmul(x, one, other)

    def rows_of(self, indices: Tensor, table: Tensor) -> Tensor:
        return functional.embedding(indices, table)

    def halves(self, x: Tensor, first: int) -> Sequence[Tensor]:
        return x.split([first, x.shape[-1] - first], dim=-1)

    def steps(self, x: Tensor) -> Sequence[Tensor]:
        return x.unbind(2)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def sigmoid(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def silu(self, x: Tensor) -> Tensor:
        return functional.silu(x)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def normalise(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)


class NewLayers(TorchLayers):
    """Creates each weight that a forward pass asks for."""

    def __init__(self, folds: int, rng: np.random.Generator) -> None:
        super().__init__({})
        self._folds, self._rng = folds, rng

    def weight(self, name: str, *shape: int, spread: float = 0, centre: float = 0) -> Tensor:
        if name not in self.weights:
            draws = self._rng.standard_normal((self._folds, *shape), dtype=np.float32)
            self.weights[name] = torch.from_numpy(draws) * spread + centre
        return self.weights[name]


class TrainingLayers(TorchLayers):
    def __init__(self, weights: dict[str, Tensor], dropout: float, rng: np.random.Generator) -> None:
        super().__init__(weights)
        self._rate, self._rng = dropout, rng
        self._masks = torch.empty(0)

    def dropout(self, x: Tensor) -> Tensor:
        if not self._rate:
            return x
        # Drawing a mask costs as much as the layer before it, so each is a random stretch of one long draw.
        size = x.numel()
        if len(self._masks) < 2 * size:
            kept = self._rng.random(2 * size + 2**16, dtype=np.float32) >= self._rate
            self._masks = torch.from_numpy(kept).to(x) / (1 - self._rate)
        start = int(self._rng.integers(len(self._masks) - size))
        return x * self._masks[start : start + size].view(x.shape)
