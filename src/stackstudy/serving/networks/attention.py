"""The pre-norm Transformer block that the attention networks share."""

import math

from .layers import Array, Design, Layers

# Below the usual 1: attention that begins nearly even adds all columns up, and on few rows that is hard to beat.
_SHARPNESS = 0.2


def block(layers: Layers, name: str, x: Array, design: Design, *, first_only: bool = False) -> Array:
    """(folds, rows, tokens, width) -> the same, or with `first_only` just the first token, which costs far less."""
    context = asking = layers.normalise(x)
    if first_only:
        x, asking = x[:, :, :1], context[:, :, :1]
    x = x + layers.dropout(_attend(layers, name, asking, context, design["heads"]))
    return x + layers.dropout(gated_mlp(layers, f"{name}.mlp", layers.normalise(x)))


def gated_mlp(layers: Layers, name: str, x: Array) -> Array:
    """(folds, ..., width) -> the same, through a SiLU-gated linear unit."""
    width = x.shape[-1]
    gate = layers.silu(layers.linear(f"{name}.gate", x, width))
    return layers.linear(f"{name}.out", gate * layers.linear(f"{name}.value", x, width), width, gain=0.3)


def _attend(layers: Layers, name: str, asking: Array, context: Array, heads: int) -> Array:
    width = context.shape[-1]
    head_width = math.ceil(width / heads)

    def project(role: str, x: Array) -> Array:
        """(folds, rows, heads, tokens, head_width)."""
        return layers.linear(f"{name}.{role}", x, heads * head_width).reshape(*x.shape[:3], heads, -1).swapaxes(2, 3)

    # Written out: on so few tokens torch's fused kernel is no quicker on a CPU, and on a GPU it is not repeatable.
    queries = project("query", asking) * (_SHARPNESS / head_width**0.5)
    scores = queries @ project("key", context).mT  # (..., asking, context)
    mixed = layers.softmax(scores) @ project("value", context)  # (folds, rows, heads, asking, head_width)
    return layers.linear(f"{name}.out", mixed.swapaxes(2, 3).reshape(*asking.shape[:3], -1), width, gain=0.3)
