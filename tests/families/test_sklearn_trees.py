import numpy as np
from families.toy_folds import reloaded
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from stackstudy.families.sklearn_trees import round_down_to_float32, store_forest

# Neighbouring float32 values, between which a threshold has no float32 of its own.
CELLS = st.sampled_from([np.nan, -3.5, 0.0, 0.1, 1000.0, 1000.00006, 1000.00012]) | st.floats(-10, 10)


@given(st.floats(-1e30, 1e30))
def test_a_rounded_threshold_is_the_largest_float32_not_above_it(threshold):
    (rounded,) = round_down_to_float32(np.array([threshold]))
    assert float(rounded) <= threshold < float(np.nextafter(rounded, np.float32(np.inf)))


@given(
    arrays(np.float64, (40, 3), elements=CELLS),
    arrays(np.int64, 25, elements=st.integers(0, 2)),
    st.sampled_from([RandomForestClassifier, ExtraTreesClassifier]),
)
def test_stored_trees_predict_as_the_forest_on_seen_and_unseen_rows(features, labels, forest_class):
    forest = forest_class(4, random_state=0).fit(features[: len(labels)], labels)
    predict = reloaded(store_forest([estimator.tree_ for estimator in forest.estimators_], "log_loss"))
    assert_allclose(predict(features), forest.predict_proba(features), atol=1e-6)
