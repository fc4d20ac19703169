"""A recurrent network that reads the columns as a sequence."""

from .inputs import Inputs
from .layers import Array, Design, Layers
from .tokens import tokenize


def embed(layers: Layers, inputs: Inputs, design: Design) -> Array:
    width = design["width"]
    cell, gates = (_gru_cell, 3) if design["cell"] == "gru" else (_plain_cell, 1)
    tokens = layers.dropout(tokenize(layers, inputs, design))  # (folds, rows, tokens, width)
    steps = layers.steps(layers.linear("input", tokens, gates * width))  # each (folds, rows, gates * width)

    state = total = layers.library.zeros_like(tokens[:, :, 0])  # (folds, rows, width)
    for step in steps:
        state = cell(layers, step, layers.linear("state", state, gates * width, gain=0.5), state)
        total = total + state
    # Columns have no order in time, so the first must count as much as the last: every state is read, not the last
    # alone.
    return layers.dropout(layers.join([state, total * len(steps) ** -0.5]))  # (folds, rows, 2 * width)


def _plain_cell(layers: Layers, from_input: Array, from_state: Array, state: Array) -> Array:
    return layers.library.tanh(from_input + from_state)


def _gru_cell(layers: Layers, from_input: Array, from_state: Array, state: Array) -> Array:
    width = state.shape[-1]
    input_gates, input_news = layers.halves(from_input, 2 * width)
    state_gates, state_news = layers.halves(from_state, 2 * width)
    reset, keep = layers.halves(layers.sigmoid(input_gates + state_gates), width)
    news = layers.library.tanh(layers.add_product(input_news, reset, state_news))
    return layers.add_product(news, keep, state - news)
