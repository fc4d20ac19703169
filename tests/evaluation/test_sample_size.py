from stackstudy.outcomes.sample_size import minimum_patients


def test_each_criterion_can_be_the_one_that_binds():
    assert minimum_patients(20, 0.2, cox_snell=0.15) == 1097  # shrinkage
    assert minimum_patients(2, 0.2, cox_snell=0.15) == 246  # the overall risk
    # Optimism: the best fit is 0.75, so the shrinkage is 0.5 / 0.5375, and 30 / (0.069767 * 0.771109) = 557.6.
    assert minimum_patients(30, 0.5, cox_snell=0.5) == 558
