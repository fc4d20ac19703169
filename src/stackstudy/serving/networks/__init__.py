"""Each network's forward pass, for training and for serving.

Every array has a leading axis of folds, so that one step trains them all; a served model has one fold. A network is
a module with `embed(layers, inputs, design) -> (folds, rows, features)`, and one linear layer turns that into scores:
the logits of the design's `classes`, or a number if it has none.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..combining import softmax
from . import ft_transformer, mlp, rnn, tab_transformer, transformer
from .inputs import Inputs, Layout, stack_inputs
from .layers import Array, Design, Layers

Forward = Callable[[Layers, Inputs, Design], np.ndarray]

# Imported at once: by a model's first prediction, the folder with its code may have gone.
_NETWORKS = {one.__name__.rpartition(".")[2]: one for one in (ft_transformer, mlp, rnn, tab_transformer, transformer)}


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    return _NETWORKS[design["network"]].embed(layers, inputs, design)


def scores(layers: Layers, inputs: Inputs, design: Design) -> Array:
    """(folds, rows, outputs). The last layer starts at zero, so an untrained network gives every row the average."""
    return layers.linear("output", embed(layers, inputs, design), design.get("classes", 1), gain=0)


def outputs(layers: Layers, inputs: Inputs, design: Design) -> np.ndarray:
    scored = layers.to_numpy(scores(layers, inputs, design)).astype(np.float64)
    return softmax(scored) if "classes" in design else scored


def stable_embedding(layers: Layers, inputs: Inputs, design: Design) -> np.ndarray:
    """Embeddings for trees to split on. Give it float64 weights.

    The last bits of a matrix product depend on the library, the batch and the machine, and could carry a row across
    a threshold. Rounding to float32 removes them.
    """
    return layers.to_numpy(embed(layers, inputs, design)).astype(np.float32)


def apply_in_chunks(
    forward: Forward, layers: Layers, design: Design, layouts: Sequence[Layout], matrices: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each fold's (rows, columns) -> (rows, outputs), in memory that does not grow with the rows."""
    chunk = max(1, layers.chunk_cells // (len(matrices) * max(32, matrices[0].shape[1])))
    results: list[np.ndarray] = []
    for start in range(0, max(1, *map(len, matrices)), chunk):
        pieces = [matrix[start : start + chunk] for matrix in matrices]
        result = forward(layers, stack_inputs(layouts, pieces, layers), design)
        results = results or [np.empty((len(matrix), result.shape[-1]), result.dtype) for matrix in matrices]
        for output, piece, padded in zip(results, pieces, result, strict=True):
            output[start : start + chunk] = padded[: len(piece)]
    return results
