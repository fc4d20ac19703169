"""A recurrent network that reads the columns as a sequence."""

import torch
from torch import Tensor

from .inputs import Inputs
from .layers import Design, Layers
from .tokens import tokenize


def embed(layers: Layers, inputs: Inputs, design: Design) -> Tensor:
    width = design["width"]
    cell, gates = (_gru_cell, 3) if design["cell"] == "gru" else (_plain_cell, 1)
    tokens = layers.dropout(tokenize(layers, inputs, design))  # (folds, rows, tokens, width)
    steps = layers.linear("input", tokens, gates * width).unbind(2)  # each (folds, rows, gates * width)

    state = total = torch.zeros_like(tokens[:, :, 0])  # (folds, rows, width)
    for step in steps:
        state = cell(step, layers.linear("state", state, gates * width, gain=0.5), state)
        total = total + state
    # Columns have no order in time, so the first must count as much as the last: every state is read, not the last
    # alone.
    return layers.dropout(torch.cat([state, total * len(steps) ** -0.5], dim=-1))  # (folds, rows, 2 * width)


def _plain_cell(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    return torch.tanh(from_input + from_state)


def _gru_cell(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    width = state.shape[-1]
    input_gates, input_news = from_input.split([2 * width, width], dim=-1)
    state_gates, state_news = from_state.split([2 * width, width], dim=-1)
    reset, keep = torch.sigmoid(input_gates + state_gates).chunk(2, dim=-1)
    return torch.lerp(torch.addcmul(input_news, reset, state_news).tanh(), state, keep)
