"""Tables that no starting point was chosen with."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification


def made_up(rows: int, columns: int, *, is_number: bool = False) -> pd.DataFrame:
    """Numbers with a few gaps, every fifth column a category, and an outcome that depends on the first ten."""
    rng = np.random.default_rng(rows)
    values = rng.normal(size=(rows, columns))
    logit = values[:, :10] @ np.linspace(1, 0.1, 10) + values[:, 1] * values[:, 2] + np.sin(2 * values[:, 3]) - 1
    frame = pd.DataFrame(np.where(rng.random(values.shape) < 0.02, np.nan, values.round(3))).add_prefix("x")
    for index in range(0, columns, 5):
        frame[f"x{index}"] = np.array(list("abcdef"))[np.digitize(values[:, index], [-1, -0.5, 0, 0.5, 1])]
    liability = logit + rng.logistic(size=rows)
    return frame.copy().assign(target=np.exp(liability / 3).round(3) if is_number else (liability > 0).astype(int))


def followed(rows: int, columns: int) -> pd.DataFrame:
    """The same columns, with `days` until an event that about half the patients are seen to have."""
    frame = made_up(rows, columns, is_number=True)
    days, lost = 1500 / frame["target"], np.random.default_rng(0).uniform(0, 4500, rows)
    return frame.assign(days=np.ceil(np.minimum(days, lost)), target=(days <= lost).astype(int))


def clusters() -> pd.DataFrame:
    """Four classes of two clusters each, with some wrong labels."""
    values, labels = make_classification(1500, 25, n_informative=8, n_classes=4, flip_y=0.05, random_state=0)
    return pd.DataFrame(values.round(3)).add_prefix("x").assign(target=labels)


def cut_offs() -> pd.DataFrame:
    """Skewed laboratory values, and a rare outcome that follows rules on them."""
    rng = np.random.default_rng(0)
    lab = rng.lognormal(size=(4000, 16)).round(2)
    high = lab > 2
    logit = (
        3 * (high[:, 0] & high[:, 1]) + 2 * (high[:, 2] & ~high[:, 3]) + 1.5 * (lab[:, 4] < 0.3) + np.log1p(lab[:, 5])
    )
    return pd.DataFrame(lab).add_prefix("x").assign(target=(logit - 4 + rng.logistic(size=len(lab)) > 0).astype(int))


GENERATED: dict[str, Callable[[], pd.DataFrame]] = {
    "made_up": lambda: made_up(2400, 30),
    "clusters": clusters,
    "cut_offs": cut_offs,
}
