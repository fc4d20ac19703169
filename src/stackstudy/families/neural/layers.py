"""The layers as they are when first drawn and in training. All chance comes from a generator of their own."""

import numpy as np
import torch
from torch import Tensor

from stackstudy.serving.networks.layers import Layers


class NewLayers(Layers):
    """Creates each weight that a forward pass asks for."""

    def __init__(self, folds: int, rng: np.random.Generator) -> None:
        super().__init__({})
        self._folds, self._rng = folds, rng

    def weight(self, name: str, *shape: int, spread: float = 0, centre: float = 0) -> Tensor:
        if name not in self.weights:
            draws = self._rng.standard_normal((self._folds, *shape), dtype=np.float32)
            self.weights[name] = torch.from_numpy(draws) * spread + centre
        return self.weights[name]


class TrainingLayers(Layers):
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
