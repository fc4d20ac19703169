"""One fold's neural network, on the CPU wherever it was trained."""

from collections.abc import Callable

import numpy as np

from ..networks import Forward, apply_in_chunks, outputs
from ..networks.inputs import Layout
from ..networks.layers import Layers
from ..stored import Stored
from . import Predictor


def load(stored: Stored) -> Predictor:
    return load_forward(stored, outputs, np.float32)


def load_forward(stored: Stored, forward: Forward, precision: type) -> Callable[[np.ndarray], np.ndarray]:
    arrays = dict(stored.arrays)
    layout = Layout(*(arrays.pop(name) for name in Layout._fields))
    layers = Layers({name: array[None].astype(precision) for name, array in arrays.items()})
    return lambda matrix: apply_in_chunks(forward, layers, stored.settings, [layout], [matrix])[0]
