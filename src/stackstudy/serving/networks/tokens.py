"""Columns as a sequence of tokens.

Attention costs the square of the tokens and a recurrent cell takes a step for each. So beyond `max_tokens`,
neighbouring columns share a token, as pixels share a patch; none is dropped.
"""

import math

from .inputs import Inputs
from .layers import Array, Design, Layers

_SPREAD = 0.3  # of a token's values before training


def tokenize(layers: Layers, inputs: Inputs, design: Design) -> Array:
    """(folds, rows, tokens, width): the numbers in order, then the categories."""
    numbers, codes, most = inputs.numbers.shape[-1], inputs.codes.shape[-1], design["max_tokens"]
    if not codes:
        return _number_tokens(layers, inputs.numbers, design, most)
    if not numbers:
        return code_tokens(layers, inputs.codes, design, most)
    for_codes = min(max(round(most * codes / (numbers + codes)), 1), most - 1)
    return layers.join(
        [
            _number_tokens(layers, inputs.numbers, design, most - for_codes),
            code_tokens(layers, inputs.codes, design, for_codes),
        ],
        axis=2,
    )


def code_tokens(layers: Layers, codes: Array, design: Design, most: int) -> Array:
    """(folds, rows, codes) -> (folds, rows, tokens, width)."""
    sharing = math.ceil(codes.shape[-1] / most)
    x = layers.lookup("codes", codes, design["vocabulary"], design["width"], spread=_SPREAD / sharing**0.5)
    return x if sharing == 1 else _group(layers, x, sharing).sum(3)


def _number_tokens(layers: Layers, numbers: Array, design: Design, most: int) -> Array:
    """(folds, rows, numbers) -> (folds, rows, tokens, width). Each token has a projection and a bias of its own."""
    x = numbers[..., None]  # (folds, rows, numbers, 1)
    if design["frequencies"]:
        waves = layers.periodic("waves", numbers, design["frequencies"], design["frequency_scale"])
        x = layers.join([x, waves])  # (folds, rows, numbers, 1 + frequencies)
    x = _group(layers, x, math.ceil(numbers.shape[-1] / most))
    x = x.reshape(*x.shape[:3], -1)  # (folds, rows, tokens, inputs)
    tokens, inputs = x.shape[2:]
    matrix = layers.weight("numbers.matrix", tokens, inputs, design["width"], spread=_SPREAD / inputs**0.5)
    bias = layers.weight("numbers.bias", 1, tokens, design["width"], spread=_SPREAD)
    projected = x * matrix.swapaxes(1, 2) if inputs == 1 else (x.swapaxes(1, 2) @ matrix).swapaxes(1, 2)
    return projected + bias


def _group(layers: Layers, x: Array, sharing: int) -> Array:
    """(folds, rows, columns, features) -> (folds, rows, tokens, sharing, features), the last token filled with 0."""
    if filling := -x.shape[2] % sharing:
        x = layers.join([x, layers.library.zeros_like(x[:, :, :filling])], axis=2)
    return x.reshape(*x.shape[:2], -1, sharing, x.shape[3])
