"""Each network's forward pass, for training and for serving.

Every tensor has a leading axis of folds, so that one step trains them all; a served model has one fold. A network is
a module with `embed(layers, inputs, design) -> (folds, rows, features)`, and one linear layer turns that into logits.
"""

from collections.abc import Callable, Sequence
from importlib import import_module

import numpy as np
import torch
from torch import Tensor

from .inputs import Inputs, Layout, stack_inputs
from .layers import Design, Layers

Forward = Callable[[Layers, Inputs, Design], Tensor]


def embed(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    return import_module(f".{design['network']}", __name__).embed(layers, inputs, design)


def logits(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    """(folds, rows, classes). The last layer starts at zero, so an untrained network gives each class its share."""
    return layers.linear("output", embed(layers, inputs, design), design["classes"], gain=0)


def probabilities(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    return logits(layers, inputs, design).double().softmax(-1)


def stable_embedding(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    """Embeddings for trees to split on. Give it float64 weights.

    The last bits of a matrix product depend on the batch and the machine, and could carry a row across a threshold.
    Rounding to float32 removes them.
    """
    return embed(layers, inputs, design).float()


@torch.inference_mode()
def apply_in_chunks(
    forward: Forward,
    weights: dict[str, Tensor],
    design: Design,
    layouts: Sequence[Layout],
    matrices: Sequence[np.ndarray],
) -> list[np.ndarray]:
    """Each fold's (rows, columns) -> (rows, outputs), in memory that does not grow with the rows."""
    layers, like = Layers(weights), weights["output.bias"]
    # On a CPU, chunks that fit the cache are the quickest.
    cells = 2**21 if like.is_cuda else 2**16
    chunk = max(1, cells // (len(matrices) * max(32, matrices[0].shape[1])))
    outputs: list[np.ndarray] = []
    for start in range(0, max(1, *map(len, matrices)), chunk):
        pieces = [matrix[start : start + chunk] for matrix in matrices]
        result = forward(layers, stack_inputs(layouts, pieces, like), design).cpu().numpy()
        outputs = outputs or [np.empty((len(matrix), result.shape[-1]), result.dtype) for matrix in matrices]
        for output, piece, padded in zip(outputs, pieces, result, strict=True):
            output[start : start + chunk] = padded[: len(piece)]
    return outputs
