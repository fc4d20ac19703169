"""Rows that are copies of each other, as opposed to different patients who happen to look alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

MAX_CHANCE_MATCHES = 0.05
ALWAYS_PLAUSIBLE_COPIES = 20


def find_copies(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """(rows,): equal for copies of a row.

    Labels play no part: holding together only the look-alikes that agree would leave each fold to be predicted from
    those that disagree. On a few yes/no columns thousands of patients are identical, and keeping them together
    would hide whole kinds of patient from training. So identical rows count as copies only where chance would not
    explain them, going by how common each of their values is.
    """
    suspects, pattern = np.arange(rows), np.zeros(rows, dtype=np.int64)
    for values in columns:
        codes, known = pd.factorize(values[suspects] + 0.0, use_na_sentinel=False)
        pattern = pd.factorize(pattern * len(known) + codes)[0]
        repeats = np.bincount(pattern)[pattern] > 1
        suspects, pattern = suspects[repeats], pattern[repeats]
        if not len(suspects):
            return np.arange(rows)
    _, first, pattern, sizes = np.unique(pattern, return_index=True, return_inverse=True, return_counts=True)
    log_matches = np.full(len(first), np.log(rows))
    for values in columns:
        codes = pd.factorize(values + 0.0, use_na_sentinel=False)[0]
        log_matches += np.log(np.bincount(codes)[codes[suspects[first]]] / rows)
    # Columns that go together make a pattern likelier than its values suggest, so a crowd is never taken for copies.
    is_copy = (log_matches < np.log(MAX_CHANCE_MATCHES)) & (sizes <= max(ALWAYS_PLAUSIBLE_COPIES, rows // 1000))
    groups = np.arange(rows)
    groups[suspects[is_copy[pattern]]] = suspects[first][pattern][is_copy[pattern]]
    return groups


def join_groups(patients: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """(rows,): equal for rows that a patient or a copy links, however indirectly."""
    if np.array_equal(copies, np.arange(len(copies))):
        return patients
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = patients.max() + 1
    links = coo_array((np.ones(len(patients)), (patients, patients[copies])), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1][patients].astype(np.int64)
