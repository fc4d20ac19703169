import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stackstudy.outcomes.class_metrics import row_losses
from stackstudy.outcomes.pooling import fit_blend
from stackstudy.serving.combining import blend_risks, softmax


def made_up(rows, classes, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes))
    return rng, logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@given(classes=st.integers(2, 4), members=st.integers(0, 6), seed=st.integers(0, 1000))
def test_a_row_drawn_twice_counts_as_two_rows(classes, members, seed):
    rng, logits, labels = made_up(60, classes, seed)
    risks = softmax(logits + rng.normal(size=(members, *logits.shape)))
    counts = rng.integers(0, 3, size=60)
    drawn = np.repeat(np.arange(60), counts)

    weights, intercepts, _ = fit_blend(risks, labels, counts.astype(float), 15)
    expected = fit_blend(risks[:, drawn], labels[drawn], np.ones(len(drawn)), 15)

    assert (weights >= 0).all()
    assert_allclose(blend_risks(risks, weights, intercepts), blend_risks(risks, *expected[:2]), atol=1e-6)


def test_an_overconfident_and_shifted_member_is_calibrated_and_a_contrary_one_ignored():
    _, logits, labels = made_up(20_000, 3, 0)
    risks = np.array([softmax(1.5 * logits + [1, 0, 0]), softmax(-logits)])
    weights, intercepts, _ = fit_blend(risks[:1], labels, np.ones(len(labels)), 15)
    loss = row_losses(labels, blend_risks(risks[:1], weights, intercepts)).mean()

    assert weights[0] == pytest.approx(1 / 1.5, abs=0.03)
    assert loss == pytest.approx(row_losses(labels, softmax(logits)).mean(), abs=0.002)
    assert fit_blend(risks, labels, np.ones(len(labels)), 15)[0][1] == 0


def test_members_that_say_exactly_zero_do_no_harm():
    _, logits, labels = made_up(200, 2, 0)
    risks = np.array([np.eye(2)[logits.argmax(axis=1)], softmax(logits)])
    assert row_losses(labels, blend_risks(risks, *fit_blend(risks, labels, np.ones(200), 15)[:2])).mean() < np.log(2)


def test_a_members_worth_is_the_loss_that_leaving_it_out_would_add():
    rng, logits, labels = made_up(20_000, 2, 0)
    risks = softmax(logits + rng.normal(size=(3, *logits.shape)) * np.array([0.5, 1, 2])[:, None, None])

    def loss(members):
        return row_losses(labels, blend_risks(members, *fit_blend(members, labels, np.ones(len(labels)), 1)[:2])).mean()

    rises = [loss(np.delete(risks, member, axis=0)) / loss(risks) - 1 for member in range(3)]
    assert_allclose(fit_blend(risks, labels, np.ones(len(labels)), 1).worth, rises, rtol=0.15)
