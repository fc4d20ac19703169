"""Which of the user's columns a model relies on, found from its predictions alone.

Each method has a budget of predictions. No clock is read, so the same model and seed give the same result.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from shap import KernelExplainer

from stackstudy.outcomes.outcome import Outcome

BATCH_CELLS = 2**22
MOST_PERMUTED = 20
SCREENING_PREDICTIONS, SCREENED_GROUPS = (1_500, 4_000), 250  # in each round: the fewest and the most
PERMUTED_ROWS, MAX_PERMUTATIONS = 150, 20
MOST_EXPLAINED = 12
BLOCK_ROWS, BACKGROUND_ROWS, COALITIONS_PER_PLAYER = 40, 2, 6


@dataclass(frozen=True, eq=False)
class Probe:
    """A model and the rows on which it is questioned."""

    outcome: Outcome
    predict: Callable[[np.ndarray], np.ndarray]  # (rows, features) -> (rows, width)
    features: np.ndarray
    sources: np.ndarray  # (features,): the user's column that each comes from

    def mask(self, columns: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.isin(self.sources, columns)

    def masks(self, groups: Iterable[np.ndarray]) -> np.ndarray:
        """One that masks nothing, then one for each group of columns."""
        return np.array([self.mask([]), *map(self.mask, groups)])

    def mixed(self, masks: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """(masks, features) -> (masks, rows, width): predictions when the masked features are those of the donors."""
        own, given = self.features[rows], self.features[donors]
        step = max(BATCH_CELLS // own.size, 1)
        batches = (np.where(masks[start : start + step, None], given, own) for start in range(0, len(masks), step))
        predictions = np.concatenate([self.predict(batch.reshape(-1, own.shape[1])) for batch in batches])
        return predictions.reshape(len(masks), len(rows), -1)


@dataclass(frozen=True, eq=False)
class Importance:
    columns: np.ndarray  # the most important first
    rises: np.ndarray  # (columns, permutations): the rise in loss


@dataclass(frozen=True, eq=False)
class Contributions:
    rows: np.ndarray  # an index into the probe's rows
    # (rows, columns, width), on the outcome's link scale.
    # If some columns were not asked for, a last one stands for them together.
    values: np.ndarray


def screen(probe: Probe, seed: int, predictions: int) -> np.ndarray:
    """The columns that move predictions most. A wide table's are tried in groups, which shrink with each round."""
    rng, candidates = np.random.default_rng(seed), np.unique(probe.sources)
    predictions = int(np.clip(predictions, *SCREENING_PREDICTIONS))
    while len(candidates) > MOST_PERMUTED:
        groups = np.array_split(candidates, min(len(candidates), SCREENED_GROUPS))
        rows, donors = rng.integers(len(probe.features), size=(2, predictions // len(groups)))
        links = probe.outcome.link(probe.mixed(probe.masks(groups), rows, donors))
        order = np.argsort(-np.abs(links[1:] - links[0]).mean(axis=(1, 2)), kind="stable")
        kept = MOST_PERMUTED if len(groups) == len(candidates) else 2 * MOST_PERMUTED
        candidates = np.sort(np.concatenate([groups[index] for index in order[:kept]]))
    return candidates


def permutation_importance(probe: Probe, targets: np.ndarray, seed: int, predictions: int) -> Importance:
    """Each permutation takes a new sample of rows. There are never under two, whatever `predictions` allows."""
    columns, rng = screen(probe, seed, predictions), np.random.default_rng(seed)
    masks = probe.masks(columns[:, None])
    size = min(len(targets), PERMUTED_ROWS)
    rises = []
    for _ in range(np.clip(predictions // (size * len(masks)), 2, MAX_PERMUTATIONS)):
        rows = rng.choice(len(targets), size, replace=False)
        by_row = probe.outcome.row_losses(targets[rows], probe.mixed(masks, rows, rng.permutation(rows)))
        losses = probe.outcome.mean_loss(by_row)
        rises.append(losses[1:] - losses[0])
    order = np.argsort(-np.mean(rises, axis=0), kind="stable")
    return Importance(columns[order], np.transpose(rises)[order])


def shap_values(probe: Probe, columns: np.ndarray, seed: int, predictions: int) -> Contributions:
    """Kernel SHAP, for blocks of rows that each have background rows of their own. There is always one block."""
    players = [probe.mask([column]) for column in columns]
    if (rest := ~probe.mask(columns)).any():
        players.append(rest)
    rng, coalitions = np.random.default_rng(seed), COALITIONS_PER_PLAYER * len(players)
    rows = rng.permutation(len(probe.features))[: max(predictions // (coalitions * BACKGROUND_ROWS), BLOCK_ROWS)]
    blocks = np.array_split(rows, max(len(rows) // BLOCK_ROWS, 1))
    values = []
    with _seeded_globally(seed):
        for block in blocks:
            background = rng.integers(len(probe.features), size=BACKGROUND_ROWS)
            found = _explain_block(probe, np.array(players), block, background, coalitions)
            # Against the whole cohort as background, each column's values would average zero. Taking out the block's
            # mean so removes the error of a small background: all of it, where the columns' effects add up.
            values.append(found - found.mean(axis=0))
    return Contributions(rows, np.concatenate(values))


def _explain_block(
    probe: Probe, players: np.ndarray, rows: np.ndarray, background: np.ndarray, coalitions: int
) -> np.ndarray:
    """shap is shown one game, whose players are the columns and whose outputs are every row's link.

    Row by row it would call the model twice for each, and an ensemble's calls cost far more than its rows. Its
    other model-agnostic explainers take several seconds to compile.
    """

    def game(is_present: np.ndarray) -> np.ndarray:
        absent = (is_present == 0) @ players
        predictions = probe.mixed(absent, np.tile(rows, len(background)), np.repeat(background, len(rows)))
        return probe.outcome.link(predictions).reshape(len(absent), len(background), -1).mean(axis=1)

    explainer = KernelExplainer(game, np.zeros((1, len(players))))
    values = explainer.shap_values(np.ones(len(players)), nsamples=coalitions, l1_reg=False)
    return values.reshape(len(players), len(rows), -1).transpose(1, 0, 2)


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """shap draws from NumPy's global generator, which is the caller's."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
