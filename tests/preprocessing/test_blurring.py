import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stackstudy.preprocessing.blurring import blurred_quantiles
from stackstudy.preprocessing.fitting import fit_transform
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.serving.stored import pack

SHARES = np.linspace(0.01, 0.99, 33)


def fitted(column, patients=None, **choices):
    labels = np.arange(len(column)) % 2
    return fit_transform(column[:, None], labels, (0,), Preparation(**choices), 0, "float64", patients)


def landmarks(transform):
    """What its fill, quantiles, centre and knots are in the column's own unit."""
    found = np.concatenate(
        [transform.arrays.get(name, np.zeros(0)).ravel() for name in ("fill", "points", "centre", "knots")]
    )
    return found * transform.arrays["spread"] + transform.arrays["mean"]


@pytest.mark.parametrize("choices", [{"scale": "quantile"}, {"scale": "robust"}, {"splines": 3}], ids=str)
@pytest.mark.parametrize(("patients", "visits"), [(41, 1), (101, 1), (41, 7)])
def test_no_landmark_is_a_value_of_one_patient(choices, patients, visits):
    values = np.random.default_rng(0).lognormal(3, 1, patients)
    transform = fitted(values.repeat(visits), np.arange(patients).repeat(visits), **choices)
    assert not np.isclose(landmarks(transform)[:, None], values, rtol=1e-7).any()


@pytest.mark.parametrize("visits", [1, 10])
@pytest.mark.parametrize("scale", ["quantile", "robust", "standard"])
def test_nothing_fitted_depends_on_the_exact_values_of_a_few_patients(scale, visits):
    def fit(recorded):
        column = np.r_[recorded, np.full(95, np.nan)].repeat(visits)
        transform = fitted(column, np.arange(100).repeat(visits), scale=scale)
        return pack(transform.stored()), transform(column[:, None]).tobytes()

    assert fit([13.37, 47.11, 29.53, 81.19, 62.83]) == fit([12.05, 45.4, 31.2, 83.6, 65.01])


@given(arrays(float, (60, 2), elements=st.sampled_from([0, 0.3, 1, np.nan]) | st.floats(-1e6, 1e6, width=32)))
def test_a_blurred_quantile_stays_among_its_neighbours(values):
    for column, found in zip(values.T, blurred_quantiles(values, np.array([0.5])), strict=True):
        known = np.sort(column[~np.isnan(column)])
        if len(known) > 5:
            rank = round((len(known) - 1) / 2)
            assert abs(found[0] - known[rank]) <= (known[rank + 2] - known[rank - 2]) / 2


def test_a_value_that_many_share_stays_exact():
    grades = np.repeat([0.3, 1.7, 2.1], [50, 44, 6])[:, None]
    assert set(blurred_quantiles(grades, SHARES)[0]) == {0.3, 1.7, 2.1}
