"""One network for each fold, with its weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from stackstudy.families.neural.layers import TorchLayers
from stackstudy.serving.networks import apply_in_chunks, outputs, stable_embedding
from stackstudy.serving.networks.inputs import Layout
from stackstudy.serving.networks.layers import Design
from stackstudy.serving.stored import Stored


@contextmanager
def one_thread() -> Iterator[None]:
    """Workers already fill the cores, and sums that are split between threads would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True, eq=False)
class Networks:
    design: Design
    layouts: Sequence[Layout]
    weights: dict[str, Tensor]  # each (folds, ...)

    @one_thread()
    @torch.inference_mode()
    def outputs(self, matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
        return apply_in_chunks(outputs, TorchLayers(self.weights), self.design, self.layouts, matrices)

    @one_thread()
    @torch.inference_mode()
    def embeddings(self, matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
        weights = {name: weight.double() for name, weight in self.weights.items()}
        return apply_in_chunks(stable_embedding, TorchLayers(weights), self.design, self.layouts, matrices)

    def export(self) -> list[Stored]:
        arrays = {name: weight.cpu().numpy() for name, weight in self.weights.items()}
        return [
            Stored(
                "network",
                dict(self.design),
                {**layout._asdict(), **{name: array[fold] for name, array in arrays.items()}},
            )
            for fold, layout in enumerate(self.layouts)
        ]
