"""What the families of scikit-learn's trees share: their parameters, their cost and their stored form."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from stackstudy.families.family import Size
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

Tree = Any  # the `tree_` of a fitted estimator

TREE_PARAMETERS = (
    *("max_depth", "max_features", "max_leaf_nodes", "min_samples_leaf", "min_samples_split"),
    *("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha", "random_state"),
)


def store_trees(
    trees: Sequence[Tree],
    values: Iterable[np.ndarray],
    link: Literal["share", "softmax", "identity", "median"],
    baseline: np.ndarray | None = None,
) -> Stored:
    """`values` has one (nodes, outputs) array for each tree. Counts of rows and impurities are left behind."""

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees])

    sizes = np.array([tree.node_count for tree in trees])
    starts = sizes.cumsum() - sizes
    children = np.column_stack([joined("children_left"), joined("children_right")])
    is_split = children[:, 0] >= 0
    number = (np.where(is_split, is_split.cumsum(), is_split.sum() + (~is_split).cumsum()) - 1).astype(np.int32)
    leaf_values = np.concatenate(list(values))[~is_split]
    arrays = {
        "roots": number[starts],
        "children": number[(children + starts.repeat(sizes)[:, None])[is_split]],
        "column": joined("feature")[is_split].astype(np.min_scalar_type(trees[0].n_features)),
        "threshold": round_down_to_float32(joined("threshold")[is_split]),
        "missing_goes_right": joined("missing_go_to_left")[is_split] == 0,
        "values": np.ascontiguousarray(leaf_values.T, dtype=np.float32),
        "baseline": np.zeros(leaf_values.shape[1]) if baseline is None else baseline,
    }
    return Stored("trees", {"link": link}, arrays)


def store_forest(trees: Sequence[Tree], loss: Loss) -> Stored:
    """Trees whose leaves are averaged."""
    if loss == "squared_error":
        return store_trees(trees, (tree.value[:, 0] / len(trees) for tree in trees), "identity")
    return store_trees(trees, (tree.value[:, 0] for tree in trees), "share")


def round_down_to_float32(thresholds: np.ndarray) -> np.ndarray:
    """Trees compare float32 cells, so the largest float32 at or below a threshold splits them the same way."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def as_rows(count_or_share: float, rows: int) -> int:
    return math.ceil(count_or_share * rows) if isinstance(count_or_share, float) else int(count_or_share)


def cells_visited(params: Params, size: Size, *, max_features: str | None, max_depth: int | None = None) -> float:
    """About how many cells one tree reads while it grows, given its estimator's defaults."""
    tried = params.get("max_features", max_features) or size.columns
    if isinstance(tried, str):
        tried = math.sqrt(size.columns) if tried == "sqrt" else math.log2(size.columns)
    elif isinstance(tried, float):
        tried *= size.columns
    leaves = size.rows / max(1, as_rows(params.get("min_samples_leaf", 1), size.rows))
    leaves = min(leaves, 4 * (params.get("max_leaf_nodes") or math.inf))
    depth = min(math.log2(max(2, leaves)), params.get("max_depth", max_depth) or math.inf)
    return size.rows * min(max(1, tried), size.columns) * depth
