"""Multi-head self-attention over linearly projected columns, pooled by the mean."""

from .attention import block
from .inputs import Inputs
from .layers import Array, Design, Layers
from .tokens import tokenize


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    x = tokenize(layers, inputs, design)  # (folds, rows, tokens, width); a token's bias is its position
    for depth in range(design["depth"]):
        x = block(layers, f"block{depth}", x, design)
    return layers.normalise(x.mean(2))  # (folds, rows, width)
