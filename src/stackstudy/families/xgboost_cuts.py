"""XGBoost cuts a column at some patient's own value. This moves each cut into the gap below that value."""

import re

import numpy as np

from stackstudy.preprocessing.blurring import between

BEYOND_ALL = np.finfo(np.float32).max
# A tree's arrays in UBJSON: the key, `[$`, the type of its items, `#L`, their count, and then the items.
_TYPES = {"split_conditions": ">f4", "split_indices": ">i4", "left_children": ">i4"}
_ARRAY = re.compile(rb"(%s)\[\$[dl]#L(.{8})" % "|".join(_TYPES).encode(), re.DOTALL)


def move_cuts(model: bytearray, rows: np.ndarray, levels: tuple[int, ...]) -> None:
    """Changes a UBJSON model in place, so that each of `rows` still goes the way that it went.

    XGBoost's own JSON would be the plainer way in, but takes longer to write and read than the model took to fit.
    """
    trees: dict[str, list[np.ndarray]] = {name: [] for name in _TYPES}
    for found in _ARRAY.finditer(model):
        name = found[1].decode()
        trees[name].append(np.frombuffer(model, _TYPES[name], int.from_bytes(found[2]), found.end()))
    cuts, columns, children = (np.concatenate(trees[name]) for name in _TYPES)
    for column in np.unique(columns[children >= 0]):
        if not levels[column]:
            nodes = (columns == column) & (children >= 0)
            cuts[nodes] = _moved(cuts[nodes], rows[:, column].astype(np.float32))
    start = 0
    for tree in trees["split_conditions"]:
        tree[:] = cuts[start : start + len(tree)]
        start += len(tree)


def _moved(cuts: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """A cell goes left if it is below the cut. One that only parts the gaps from the rest is made from an extreme."""
    known = np.unique(cells[~np.isnan(cells)]).astype(float)
    middles = between(known[:-1], known[1:]).astype(np.float32)
    middles = np.where(middles > known[:-1], middles, known[1:])  # no float32 lies between adjacent ones
    return np.concatenate([[-BEYOND_ALL], middles, [BEYOND_ALL]])[np.searchsorted(known, cuts)]
