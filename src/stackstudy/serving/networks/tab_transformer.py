"""TabTransformer: attention over the categories' embeddings, joined with the numbers under an MLP.

Where there are too few categories to attend to one another, the layout supplies binned numbers as codes. Unlike the
published network its blocks are pre-norm, and the numbers come scaled by column: a layer norm across a few of them
would erase how high a row is overall.
"""

from .attention import block
from .inputs import Inputs
from .layers import Array, Design, Layers
from .tokens import code_tokens


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    x = code_tokens(layers, inputs.codes, design, design["max_tokens"])  # (folds, rows, tokens, width)
    for depth in range(design["depth"]):
        x = block(layers, f"block{depth}", x, design)
    # A token is `width` values and a number is one. Shrinking the tokens keeps them from drowning the numbers.
    context = layers.dropout(layers.normalise(x).reshape(*x.shape[:2], -1)) / design["width"]
    x = layers.join([context, inputs.numbers])  # (folds, rows, tokens * width + numbers)
    for depth in range(2):
        x = layers.dropout(layers.silu(layers.linear(f"hidden{depth}", x, design["mlp_width"])))
    return x  # (folds, rows, mlp_width)
