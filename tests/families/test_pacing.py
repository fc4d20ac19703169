from dataclasses import replace

import pytest
from families.toy_folds import fit_request, toy_rows

from stackstudy.families.family import OutOfTime
from stackstudy.families.pacing import paced_splits


@pytest.mark.parametrize(
    ("seconds", "deadline", "fitted"),
    [
        ([10, 10, 10, 10, 10], 51, 5),
        ([10, 10, 10, 10, 10], 49, 1),
        ([5, 20, 5, 5, 5], 41, 5),
        ([5, 30, 5, 5, 5], 41, 2),
        ([1, 1, 1, 1, 1], -1, 0),
    ],
)
def test_a_trial_gives_up_once_its_remaining_folds_cannot_finish(seconds, deadline, fitted, monkeypatch):
    spent = []
    monkeypatch.setattr("time.monotonic", lambda: sum(spent))
    fitting = replace(fit_request(*toy_rows(), folds=5), deadline=deadline)
    try:
        for _ in paced_splits(fitting):
            spent.append(seconds[len(spent)])
    except OutOfTime:
        assert fitted < 5
    assert len(spent) == fitted
