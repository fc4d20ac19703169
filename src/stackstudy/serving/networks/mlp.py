"""A multilayer perceptron, with optional periodic embeddings of the continuous numbers."""

import torch
from torch import Tensor

from .inputs import Inputs
from .layers import ACTIVATIONS, Design, Layers


def embed(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    numbers, codes = inputs
    width, activation = design["width"], ACTIVATIONS[design["activation"]]

    # One gain per column lets the network turn a useless column down with a single weight.
    x = numbers * layers.weight("columns.gain", 1, numbers.shape[-1], centre=1)  # (folds, rows, numbers)
    if design["frequencies"] and design["continuous"]:
        continuous = numbers[..., : design["continuous"]]
        waves = layers.periodic("waves", continuous, design["frequencies"], design["frequency_scale"])
        waves = waves * layers.weight("waves.gain", 1, design["continuous"], 1, centre=0.5)
        x = torch.cat([x, waves.flatten(2)], dim=-1)  # (folds, rows, numbers + continuous * frequencies)

    x = layers.linear("hidden0", x, width, gain=0.5)  # (folds, rows, width)
    if codes.shape[-1]:
        # The same as one-hot columns under that layer.
        x = x + layers.lookup("categories", codes, design["vocabulary"], width, design["vocabulary"] ** -0.5).sum(2)
    x = layers.dropout(activation(x))
    for depth in range(1, design["depth"]):
        x = layers.dropout(activation(layers.linear(f"hidden{depth}", x, width)))
    return x
