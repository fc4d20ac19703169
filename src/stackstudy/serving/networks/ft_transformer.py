"""FT-Transformer: a token for each column, and a class token that gathers from them.

Unlike the published network it gates with SiLU, has a gated MLP as its head, and drops what attention returns rather
than the attention weights.
"""

from .attention import block, gated_mlp
from .inputs import Inputs
from .layers import Array, Design, Layers
from .tokens import tokenize


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    x = tokenize(layers, inputs, design)  # (folds, rows, tokens, width)
    class_token = layers.weight("class.token", 1, 1, design["width"], spread=0.02)
    class_tokens = layers.library.broadcast_to(class_token, x[:, :, :1].shape)
    x = layers.join([class_tokens, x], axis=2)  # (folds, rows, 1 + tokens, width)
    for depth in range(design["depth"]):
        x = block(layers, f"block{depth}", x, design, first_only=depth == design["depth"] - 1)
    x = layers.normalise(x[:, :, 0])  # (folds, rows, width)
    return x + layers.dropout(gated_mlp(layers, "head", x))
