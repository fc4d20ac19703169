"""A multilayer perceptron, with optional periodic embeddings of the continuous numbers."""

from .inputs import Inputs
from .layers import Array, Design, Layers


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    numbers = inputs.numbers  # categories come one-hot
    # One gain per column lets the network turn a useless column down with a single weight.
    x = numbers * layers.weight("columns.gain", 1, numbers.shape[-1], centre=1)  # (folds, rows, numbers)
    if design["frequencies"] and design["continuous"]:
        continuous = numbers[..., : design["continuous"]]
        waves = layers.periodic("waves", continuous, design["frequencies"], design["frequency_scale"])
        waves = waves * layers.weight("waves.gain", 1, design["continuous"], 1, centre=0.5)
        x = layers.join([x, waves.reshape(*x.shape[:2], -1)])  # (folds, rows, numbers + continuous * frequencies)

    for depth in range(design["depth"]):
        x = layers.linear(f"hidden{depth}", x, design["width"], gain=1 if depth else 0.5)
        x = layers.dropout(layers.relu(x) if design["activation"] == "relu" else layers.silu(x))
    return x  # (folds, rows, width)
