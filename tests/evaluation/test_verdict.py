from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.verdict import with_interval


def test_a_difference_that_rounds_to_zero_has_no_minus_but_an_end_keeps_its_own():
    assert with_interval(Interval(-0.0002, -0.025, 0.025), "+") == "+0.000 (95% interval -0.025 to +0.025)"
    assert with_interval(Interval(-0.012, -0.025, -0.0002), "+") == "-0.012 (95% interval -0.025 to -0.000)"
