from dataclasses import replace

import numpy as np
import pytest
import torch
from families.toy_folds import fit_request, reloaded, toy_rows, train_one
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stackstudy.families import find_family
from stackstudy.families.family import FitRequest
from stackstudy.families.neural.layers import NewLayers, TorchLayers
from stackstudy.outcomes.split import Split
from stackstudy.serving.networks import attention, rnn

TOKEN_NETWORKS = ["rnn", "transformer", "tab_transformer", "ft_transformer"]
every_network = pytest.mark.parametrize("name", ["mlp", *TOKEN_NETWORKS, "transformer_gbdt"])


def random_split(levels, rows, valid_rows):
    random = np.random.default_rng(rows)
    total = rows + valid_rows
    matrix = np.column_stack([random.integers(0, n, total) if n else random.normal(size=total) for n in levels])
    matrix, labels = matrix.astype(float), np.arange(total) % 2
    return Split(matrix[:rows], labels[:rows], matrix[rows:], labels[rows:], tuple(levels))


splits = st.builds(
    random_split,
    st.lists(st.sampled_from([0, 0, 1, 2, 7]), min_size=1, max_size=9),
    st.integers(2, 30),
    st.integers(0, 9),
)


@pytest.mark.parametrize("name", TOKEN_NETWORKS)
@settings(max_examples=20)
@given(st.lists(splits, min_size=1, max_size=3), st.integers(2, 6), st.integers(1, 7))
def test_folds_of_any_shapes_train_together_and_serve_apart(name, splits, max_tokens, width):
    params = {"epochs": 3, "learning_rate": 0.1, "max_tokens": max_tokens, "width": width}
    trained = train_one(find_family(name), params, FitRequest(splits, outputs=2, seed=0))
    for split, proba, stored in zip(splits, trained.valid_predictions, trained.export(), strict=True):
        assert proba.shape == (len(split.valid), 2)
        assert_allclose(reloaded(stored)(split.valid), proba, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("name", TOKEN_NETWORKS)
def test_capping_the_tokens_drops_no_column(name):
    split = random_split([0] * 11 + [3] * 7, rows=60, valid_rows=1)
    trained = train_one(find_family(name), {"epochs": 10, "max_tokens": 4}, FitRequest([split], outputs=2, seed=0))
    changed = np.vstack([np.zeros(18), np.eye(18)])
    risks = reloaded(trained.export()[0])(changed)[:, 1]
    assert (abs(risks[1:] - risks[0]) > 1e-6).all()


def test_tab_transformer_attends_over_bins_where_there_are_no_categories():
    fitting = fit_request(*toy_rows())
    stored = train_one(find_family("tab_transformer"), {"epochs": 5, "bins": 4}, fitting).export()[0]
    assert stored.arrays["bin_edges"].shape == (6, 3)
    no_attention = replace(stored, arrays=stored.arrays | {"block0.out.matrix": np.zeros((16, 16), np.float32)})
    rows = fitting.splits[0].valid
    assert not np.allclose(reloaded(no_attention)(rows), reloaded(stored)(rows), atol=1e-4)


@every_network
def test_a_wild_value_still_gets_a_probability(name):
    stored = train_one(find_family(name), {"epochs": 1}, fit_request(*toy_rows())).export()[0]
    assert_allclose(reloaded(stored)(1e30 * np.eye(6)).sum(axis=1), 1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@every_network
def test_a_network_trained_on_cuda_predicts_the_same_on_the_cpu(name):
    family = find_family(name)
    fitting = replace(fit_request(*toy_rows(category=family.encoding == "native")), device="cuda")
    trained = train_one(family, {}, fitting)
    assert_allclose(reloaded(trained.export()[0])(fitting.splits[0].valid), trained.valid_predictions[0], atol=1e-4)


def test_the_gru_cell_is_torchs():
    reference, x, state = torch.nn.GRUCell(3, 5), torch.randn(4, 3), torch.randn(4, 5)
    from_input = x @ reference.weight_ih.T + reference.bias_ih
    from_state = state @ reference.weight_hh.T + reference.bias_hh
    torch.testing.assert_close(rnn._gru_cell(TorchLayers({}), from_input, from_state, state), reference(x, state))


def test_a_block_for_the_first_token_equals_that_token_of_the_whole_block():
    layers, x = NewLayers(2, np.random.default_rng(0)), torch.randn(2, 3, 5, 8)
    whole = attention.block(layers, "block", x, {"heads": 2})
    torch.testing.assert_close(attention.block(layers, "block", x, {"heads": 2}, first_only=True), whole[:, :, :1])
