"""Each section's opening sentence, on risks whose faults are known."""

import numpy as np
import pytest
from cohorts import classes_of
from scipy.special import expit

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.bands import Band
from stackstudy.evaluation.estimate import estimate_untouched
from stackstudy.evaluation.thresholds import useful_ranges
from stackstudy.report.contents import Performance, Scored, Subgroups
from stackstudy.report.sections.calibration import calibration
from stackstudy.report.sections.decisions import decisions
from stackstudy.report.sections.discrimination import discrimination
from stackstudy.report.sections.subgroups import subgroups


def performance(distorted, count=1500):
    """The first half of the rows is in ward A."""
    rng, everyone = np.random.default_rng(1), np.arange(count)
    odds = rng.normal(-0.5, 1.3, count)
    rows = Rows(np.empty((count, 0)), (rng.random(count) < expit(odds)).astype(int), everyone, everyone)
    risk = expit(distorted(odds))
    scored = Scored("test", rows.targets, rows.patients, np.column_stack([1 - risk, risk]))

    def estimate(part):
        return estimate_untouched("test", rows.take(part), scored.champion[part], None, classes_of(), 0, 40)

    wards = [(Band(name, part), estimate(part)) for name, part in zip("AB", np.split(everyone, 2), strict=True)]
    return Performance(classes_of(), scored, estimate(everyone), [Subgroups("ward", scored, wards)])


@pytest.mark.parametrize(
    ("distorted", "count", "words"),
    [
        (lambda odds: odds, 1500, "are well calibrated"),
        (lambda odds: odds, 60, "the intervals are wide"),
        (lambda odds: odds + 1, 1500, "run too high:"),
        (lambda odds: odds - 1, 1500, "run too low:"),
        (lambda odds: 2 * odds, 1500, "too extreme"),
        (lambda odds: odds / 2, 1500, "too close to the average"),
    ],
)
def test_the_fault_in_calibration_is_named(distorted, count, words):
    assert words in calibration(performance(distorted, count)).blocks[0]


def test_a_model_that_knows_nothing_is_of_no_use_and_one_that_does_is():
    blind, true = performance(lambda odds: 0 * odds - 0.4), performance(lambda odds: odds)
    assert "is not shown to tell patients apart" in discrimination(blind).blocks[0]
    assert "no better than treating all or treating none" in decisions(blind).blocks[0]
    assert "tells patients apart better than chance" in discrimination(true).blocks[0]
    assert "beats both treating all and treating none at thresholds from" in decisions(true).blocks[0]


def test_a_useful_range_beats_both_rivals():
    benefit, treating_all = np.array([3, 2, 1, -1, 1]), np.array([3, 1, -1, -2, -3])
    assert useful_ranges(np.arange(1, 6) / 10, benefit, treating_all) == [(0.2, 0.3), (0.5, 0.5)]


def test_subgroups_are_said_to_differ_only_where_they_do():
    def finding(distorted):
        return subgroups(performance(distorted)).blocks[0]

    in_a = np.arange(1500) < 750
    assert "do not differ" in finding(lambda odds: odds)
    assert finding(lambda odds: np.where(in_a, odds[::-1], odds)).startswith("The AUC differs by “ward”, from 0.")
    assert finding(lambda odds: odds + in_a).startswith("The calibration intercept differs by “ward”, from -")
